#include "grow/search/histogram_splitter.hpp"

#include <numeric>

#include "support/pool.hpp"

namespace weald {

HistogramSplitter::HistogramSplitter(std::span<const FeatureBins> bins, RowStore& source, const Limits& limits,
                                     const Penalties& penalties, Tree& tree, int n_threads)
    : bins_(bins), source_(source), limits_(limits), penalties_(penalties), tree_(tree), features_(bins.size()) {
  for (int thread = 0; thread < n_threads; thread++) scans_.emplace_back(bins, limits, penalties, units_, newton_);
  for (Search& search : searches_) search.is_drawn.assign(bins.size(), true), search.best_of_thread.resize(n_threads);
}

void HistogramSplitter::reset(const Units& units, Sums total, u64 seed) {
  units_ = units;
  newton_ = Newton(penalties_, units);
  total_ = total;
  seed_ = Random(~seed).next();
  splits_.clear();
  scores_.clear();
}

HistogramSplitter::Leaf HistogramSplitter::root(Place place) {
  Leaf leaf = make_leaf(place, total_, {}, seed_);
  if (!may_split(leaf) || units_.all_zero) return leaf;
  size_t n_entries = 0;
  for (const FeatureBins& bins : bins_) n_entries += bins.n_codes();
  leaf.histogram = pool_.lease(bins_.size(), [&](u32 feature) { return bins_[feature].n_codes(); });
  begin(searches_[0], leaf);
  source_.build_histograms(place.node, n_entries, [&](u32 first, u32 last, Sums* const* sums, int thread) {
    for (u32 feature = first; feature < last; feature++) {
      leaf.histogram->lists[feature].take(sums[feature - first], bins_[feature].n_codes());
      try_feature(searches_[0], feature, thread);
    }
  });
  conclude(searches_[0]);
  return leaf;
}

std::array<HistogramSplitter::Leaf, 2> HistogramSplitter::divide(Leaf&& parent, Place left, Place right) {
  if (left.node % 16 == 15) checkpoint();
  Bounds bounds = parent.task.bounds;
  // A node's seed follows from its path alone, so that a cluster may split the leaves in another order.
  Random random(~parent.task.seed);
  std::array children{make_leaf(left, parent.left, bounds, random.at(0)),
                      make_leaf(right, parent.task.total - parent.left, bounds, random.at(1))};
  separate(children[0].task.bounds, children[1].task.bounds, penalties_.direction(parent.split.feature),
           (children[0].step + children[1].step) / 2);
  tree_.write_split(parent.place.node, parent.split);
  source_.divide(tree_.view(), parent.place.node);
  Leaf &small = children[!sums_left(parent)], &large = children[sums_left(parent)];
  splits_.emplace_back(parent.place.node, std::move(parent.split));
  if (!may_split(large)) return children;

  large.histogram = std::move(parent.histogram);
  std::vector<BinList>& lists = large.histogram->lists;
  if (size_t n_rows = units_.n_rows(small.task.total); may_split(small))
    small.histogram = pool_.lease(bins_.size(), [&](u32 f) { return std::min<size_t>(lists[f].size, n_rows); });
  begin(searches_[0], small);
  begin(searches_[1], large);
  auto read = [&](u32 first, u32 last, Sums* const* sums, int thread) {
    for (u32 feature = first; feature < last; feature++) {
      lists[feature].subtract(sums[feature - first], small.histogram ? &small.histogram->lists[feature] : nullptr);
      if (small.histogram) try_feature(searches_[0], feature, thread);
      try_feature(searches_[1], feature, thread);
    }
  };
  source_.build_histograms(small.place.node, large.histogram->n_entries(), std::ref(read));
  for (Search& search : searches_) conclude(search);
  return children;
}

HistogramSplitter::Leaf HistogramSplitter::make_leaf(Place place, Sums total, Bounds bounds, u64 seed) {
  // A sample of very few rows can be empty.
  Doubles gradient = broadcast<double>(total[0]), hessian = broadcast(std::max(1.0, units_.hessian(total)));
  Doubles step = newton_.step(gradient, hessian, bounds);
  double score = newton_.score(gradient, hessian, step)[0];
  Node& node = tree_.nodes[place.node];
  node.n_rows = std::min<i64>(units_.n_rows(total), std::numeric_limits<u32>::max());
  node.weight = std::max<i64>(1, units_.n_rows(total));
  tree_.values[place.node] = std::clamp(units_.real_step(step[0]), -penalties_.max_step, penalties_.max_step);
  // Stored so that the usual weighted decrease of impurity is a split's gain.
  scores_.push_back(units_.real_score(score));
  tree_.impurities.push_back(-scores_.back() / node.weight);
  return {place, {total, bounds, score, limits_.category_guard * units_.noise, seed}, step[0]};
}

bool HistogramSplitter::may_split(const Leaf& leaf) const {
  return leaf.place.may_split && limits_.enough_rows(units_.n_rows(leaf.task.total));
}

void HistogramSplitter::begin(Search& search, Leaf& leaf) {
  search.leaf = leaf.histogram ? &leaf : nullptr;
  if (!search.leaf) return;
  // The root takes a split that gains nothing, since only its children can show an interaction like XOR.
  double score = leaf.task.score, rounding = std::abs(score) * 1e-13 + 1e-300;
  double floor = leaf.place.depth == 0 ? score - rounding : score + rounding;
  if (limits_.min_gain > 0) floor += limits_.min_gain / units_.real_score(1);
  for (Candidate& best : search.best_of_thread) best = {floor};

  u32 n_features = features_.size(), quota = limits_.max_features;
  if (quota == 0 || quota >= n_features) return;
  std::ranges::fill(search.is_drawn, false);
  std::iota(features_.begin(), features_.end(), 0);
  Random random(leaf.task.seed - 1);  // the scans take the seeds from there up
  for (u32 i = 0; i < quota; i++) {
    std::swap(features_[i], features_[i + random.below(n_features - i)]);
    search.is_drawn[features_[i]] = true;
  }
}

void HistogramSplitter::try_feature(Search& search, u32 feature, int thread) {
  if (!search.is_drawn[feature]) return;
  const Leaf& leaf = *search.leaf;
  scans_[thread].improve(search.best_of_thread[thread], leaf.task, feature, leaf.histogram->lists[feature]);
}

void HistogramSplitter::conclude(Search& search) {
  if (!search.leaf) return;
  Leaf& leaf = *search.leaf;
  const std::vector<BinList>& lists = leaf.histogram->lists;
  Candidate best = *std::ranges::min_element(search.best_of_thread, &Candidate::beats);
  if (best.feature < 0)
    for (u32 feature = 0; feature < lists.size(); feature++)
      if (!search.is_drawn[feature]) scans_[0].improve(best, leaf.task, feature, lists[feature]);
  // A root that only a category can split is split, even if chance could explain the gain.
  if (best.feature < 0 && leaf.place.depth == 0) {
    leaf.task.penalty_per_level = 0;
    for (u32 feature = 0; feature < lists.size(); feature++)
      scans_[0].improve(best, leaf.task, feature, lists[feature]);
  }
  if (best.feature < 0) return leaf.histogram.reset();
  leaf.gain = best.score - leaf.task.score;
  leaf.left = scans_[0].describe(best, leaf.task, lists[best.feature], leaf.split);
}

void HistogramSplitter::reweigh(std::vector<i64> weights, double scale) {
  for (size_t at = weights.size(); at-- > 0;) {
    Node& node = tree_.nodes[at];
    if (!node.is_leaf()) weights[at] = weights[node.left] + weights[node.left + 1];
    node.weight = std::max<i64>(1, weights[at]) / scale;
    tree_.impurities[at] = -scores_[at] / node.weight;
  }
  tree_.categories.clear();
  for (const auto& [node, split] : splits_) tree_.write_split(node, split);
}

}  // namespace weald
