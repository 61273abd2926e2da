#include "grow/search/histogram_splitter.hpp"

#include <numeric>

#include "support/pool.hpp"

namespace weald {

HistogramSplitter::HistogramSplitter(std::span<const FeatureBins> bins, RowStore& rows, const Limits& limits,
                                     const Penalties& penalties, Tree& draft, int n_threads)
    : bins_(bins), rows_(rows), limits_(limits), penalties_(penalties), draft_(draft), features_(bins.size()) {
  for (int thread = 0; thread < n_threads; thread++) scans_.emplace_back(bins, limits, penalties, units_, newton_);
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
  Leaf leaf{place};
  set_up(leaf, total_, {}, seed_);
  if (!may_split(leaf) || units_.all_zero) return leaf;
  size_t n_entries = 0;
  for (const FeatureBins& bins : bins_) n_entries += bins.n_codes();
  leaf.histogram = pool_.lease(bins_.size(), [&](u32 feature) { return bins_[feature].n_codes(); });
  Search& search = searches_[0][0];
  begin(search, leaf);
  rows_.build_histograms({&place.node, 1}, n_entries, [&](size_t, u32 first, u32 last, Sums* const* sums, int thread) {
    for (u32 feature = first; feature < last; feature++) {
      leaf.histogram->lists[feature].take(sums[feature - first], bins_[feature].n_codes());
      try_feature(search, feature, thread);
    }
  });
  conclude(search);
  return leaf;
}

void HistogramSplitter::expand(std::span<Expansion<Leaf>> batch) {
  splits_.resize(draft_.nodes.size());
  searches_.resize(std::max(searches_.size(), batch.size()));
  nodes_.clear();
  for (auto& [parent, children] : batch) {
    set_up_children(*parent, children[0], children[1]);
    nodes_.push_back(parent->place.node);
  }
  rows_.partition(draft_.view(), nodes_);

  nodes_.clear();
  size_t n_entries = 0;
  for (auto& [parent, children] : batch) {
    HistogramPool::Lease histogram = std::move(parent->histogram);
    bool left_is_larger = units_.n_rows(children[0].task.total) > units_.n_rows(children[1].task.total);
    Leaf &small = children[left_is_larger], &large = children[!left_is_larger];
    if (!may_split(large)) continue;
    std::vector<BinList>& lists = histogram->lists;
    if (size_t n_rows = units_.n_rows(small.task.total); may_split(small))
      small.histogram = pool_.lease(bins_.size(), [&](u32 f) { return std::min<size_t>(lists[f].size, n_rows); });
    n_entries += histogram->n_entries();
    large.histogram = std::move(histogram);
    begin(searches_[nodes_.size()][0], small);
    begin(searches_[nodes_.size()][1], large);
    nodes_.push_back(small.place.node);
  }
  if (nodes_.empty()) return;

  rows_.build_histograms(nodes_, n_entries, [this](size_t i, u32 first, u32 last, Sums* const* sums, int thread) {
    auto& [small, large] = searches_[i];
    for (u32 feature = first; feature < last; feature++) {
      BinList* sibling = small.leaf ? &small.leaf->histogram->lists[feature] : nullptr;
      large.leaf->histogram->lists[feature].subtract(sums[feature - first], sibling);
      if (sibling) try_feature(small, feature, thread);
      try_feature(large, feature, thread);
    }
  });
  for (size_t i = 0; i < nodes_.size(); i++)
    for (Search& search : searches_[i]) conclude(search);
}

void HistogramSplitter::set_up_children(Leaf& parent, Leaf& left, Leaf& right) {
  if (left.place.node % 16 == 15) checkpoint();
  // A node's seed follows from its path alone, so that the order in which leaves are split cannot matter.
  Random random(~parent.task.seed);
  set_up(left, parent.left, parent.task.bounds, random.at(0));
  set_up(right, parent.task.total - parent.left, parent.task.bounds, random.at(1));
  int direction = penalties_.direction(parent.split.feature);
  separate(left.task.bounds, right.task.bounds, direction, (left.step + right.step) / 2);
  draft_.write_split(parent.place.node, parent.split);
  splits_[parent.place.node] = std::move(parent.split);
}

void HistogramSplitter::set_up(Leaf& leaf, Sums total, Bounds bounds, u64 seed) {
  // A sample of very few rows can be empty.
  Doubles gradient = broadcast<double>(total[0]), hessian = broadcast(std::max(1.0, units_.hessian(total)));
  Doubles step = newton_.step(gradient, hessian, bounds);
  double score = newton_.score(gradient, hessian, step)[0];
  Node& node = draft_.nodes[leaf.place.node];
  node.n_rows = std::min<i64>(units_.n_rows(total), std::numeric_limits<u32>::max());
  node.weight = std::max<i64>(1, units_.n_rows(total));
  double max_step = penalties_.max_step;
  draft_.values[leaf.place.node] = std::clamp(units_.real_step(step[0]), -max_step, max_step);
  scores_.push_back(units_.real_score(score));
  leaf.task = {total, bounds, score, limits_.category_guard * units_.noise, seed};
  leaf.step = step[0];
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
  search.best_of_thread.assign(scans_.size(), {{floor}});

  u32 n_features = features_.size(), quota = limits_.max_features;
  bool draws_all = quota == 0 || quota >= n_features;
  // Left alone if it cannot change, so that the other threads keep it in their caches.
  if (!draws_all || search.is_drawn.empty()) search.is_drawn.assign(n_features, draws_all);
  if (draws_all) return;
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

std::vector<i32> HistogramSplitter::write_tree(std::span<const i32> taken, Tree& tree) const {
  std::vector<i32> grown_as(2 * taken.size() + 1);
  tree.nodes.clear(), tree.values.clear(), tree.impurities.clear(), tree.categories.clear();
  auto add_node = [&](i32 from) {
    const Node& node = draft_.nodes[from];
    grown_as[tree.nodes.size()] = from;
    tree.nodes.push_back({.weight = node.weight, .n_rows = node.n_rows});
    tree.values.push_back(draft_.values[from]);
    tree.impurities.push_back(-scores_[from] / node.weight);  // so that the usual weighted decrease is a split's gain
  };
  add_node(0);
  for (i32 parent : taken) {
    i32 from = grown_as[parent], left = draft_.nodes[from].left;
    tree.nodes[parent].left = tree.nodes.size();
    add_node(left), add_node(left + 1);
    tree.write_split(parent, splits_[from]);
  }
  return grown_as;
}

}  // namespace weald
