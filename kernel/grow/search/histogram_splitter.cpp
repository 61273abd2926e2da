#include "grow/search/histogram_splitter.hpp"

#include "support/pool.hpp"

namespace weald {

template <int Width>
HistogramSplitter<Width>::HistogramSplitter(std::span<const FeatureBins> bins, RowStore<Width>& rows,
                                            const Limits& limits, const Penalties& penalties, Tree& draft,
                                            int n_threads)
    : bins_(bins),
      rows_(rows),
      limits_(limits),
      penalties_(penalties),
      draft_(draft),
      n_sparse_panels_(rows.n_sparse_panels()) {
  for (const FeatureBins& feature : bins) n_bins_ += feature.n_codes();
  for (int thread = 0; thread < n_threads; thread++) scans_.emplace_back(bins, limits, penalties, units_, newton_);
}

template <int Width>
void HistogramSplitter<Width>::reset(Pool& pool, const Units& units, Sums total, u64 seed) {
  pool_ = &pool;
  units_ = units;
  newton_ = Newton(penalties_, units);
  total_ = total;
  seed_ = Random(~seed).next();
  tree_features_.draw(bins_.size(), std::max(1.0, std::round(limits_.share_of_features * bins_.size())), seed_ - 2);
  splits_.clear();
  scores_.clear();
}

template <int Width>
auto HistogramSplitter<Width>::root(Place place) -> Leaf {
  Leaf leaf{place};
  set_up(leaf, total_, {}, seed_);
  if (!may_split(leaf) || units_.all_zero) return leaf;
  leaf.histograms.resize(std::max<size_t>(1, n_sparse_panels_));
  if (!n_sparse_panels_)
    leaf.histograms[0] = pool_->lease(bins_.size(), [&](u32 f) { return typename Pool::Wish{f, bins_[f].n_codes()}; });
  begin(searches_[0][0], leaf);
  rows_.build_histograms({&place.node, 1}, n_bins_,
                         [this](size_t, auto& sums, int thread) { read_root(sums, thread); });
  conclude(searches_[0][0]);
  return leaf;
}

template <int Width>
void HistogramSplitter<Width>::read_root(const BinSums<Width>& sums, int thread) {
  Search& search = searches_[0][0];
  auto& histogram = search.leaf->histograms[sums.panel];
  auto n_stored = [&](u32 feature) { return units_.n_rows(-sums.of_default(feature)); };
  if (n_sparse_panels_)
    histogram = pool_->lease(sums.features.size(), [&](size_t i) {
      u32 feature = sums.features.begin + i;
      return typename Pool::Wish{feature, n_stored(feature) >= limits_.min_rows_leaf ? bins_[feature].n_codes() : 0};
    });
  std::span lists = histogram->lists;
  for (BinList<Width>& list : n_sparse_panels_ ? lists : lists.subspan(sums.features.begin, sums.features.size())) {
    if (n_sparse_panels_) list.n_stored = n_stored(list.feature), sums.of_default(list.feature) += sums.total;
    list.take(sums.of(list.feature), bins_[list.feature].n_codes());
    try_feature(search, list, thread);
  }
}

template <int Width>
void HistogramSplitter<Width>::expand(std::span<Expansion<Leaf>> batch) {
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
    auto histograms = std::move(parent->histograms);
    bool left_is_larger = units_.n_rows(children[0].task.total) > units_.n_rows(children[1].task.total);
    Leaf &small = children[left_is_larger], &large = children[!left_is_larger];
    if (!may_split(large)) continue;
    if (may_split(small)) small.histograms.resize(histograms.size());
    if (n_sparse_panels_) {
      for (const auto& histogram : histograms) n_entries += 4 * histogram->lists.size();
    } else {
      std::span lists = histograms[0]->lists;
      for (const BinList<Width>& list : lists) n_entries += list.size;
      u32 n_rows = std::min<i64>(units_.n_rows(small.task.total), std::numeric_limits<u32>::max());
      auto wish = [=](u32 f) { return typename Pool::Wish{f, std::min(lists[f].size, n_rows)}; };
      if (may_split(small)) small.histograms[0] = pool_->lease(lists.size(), wish);
    }
    large.histograms = std::move(histograms);
    begin(searches_[nodes_.size()][0], small);
    begin(searches_[nodes_.size()][1], large);
    nodes_.push_back(small.place.node);
  }
  if (nodes_.empty()) return;

  rows_.build_histograms(nodes_, n_entries, [this](size_t i, const BinSums<Width>& sums, int thread) {
    auto& [small, large] = searches_[i];
    n_sparse_panels_ ? read_sparse(small, large, sums, thread) : read_dense(small, large, sums, thread);
  });
  for (size_t i = 0; i < nodes_.size(); i++)
    for (Search& search : searches_[i]) conclude(search);
}

template <int Width>
void HistogramSplitter<Width>::read_dense(Search& small, Search& large, const BinSums<Width>& sums, int thread) {
  BinList<Width>*lists = large.dense_lists, *siblings = small.leaf ? small.dense_lists : nullptr;
  // A list is scanned one feature late, since reading what has only just been written would stall.
  for (size_t feature = sums.features.begin; feature <= sums.features.end; feature++) {
    if (feature < sums.features.end) lists[feature].subtract(sums.of(feature), siblings ? siblings + feature : nullptr);
    if (feature == sums.features.begin) continue;
    if (siblings) try_feature(small, siblings[feature - 1], thread);
    try_feature(large, lists[feature - 1], thread);
  }
}

// One side of a split has no row with the default code. So a feature with too few other rows for a leaf is dropped.
template <int Width>
void HistogramSplitter<Width>::read_sparse(Search& small, Search& large, const BinSums<Width>& sums, int thread) {
  std::vector<BinList<Width>>& lists = large.leaf->histograms[sums.panel]->lists;
  auto n_in_small = [&](const BinList<Width>& list) -> u32 { return units_.n_rows(-sums.of_default(list.feature)); };
  const u32 least = limits_.min_rows_leaf, n_large = units_.n_rows(large.leaf->task.total);
  BinList<Width>* next_sibling = nullptr;
  if (small.leaf) {
    auto& histogram = small.leaf->histograms[sums.panel] = pool_->lease(lists.size(), [&](size_t i) {
      u32 n = n_in_small(lists[i]);
      return typename Pool::Wish{lists[i].feature, n >= least ? std::min(lists[i].size, n + 1) : 0};
    });
    next_sibling = histogram->lists.data();
  }
  size_t n_kept = 0;
  for (BinList<Width>& list : lists) {
    u32 n = n_in_small(list);
    BinList<Width>* sibling = small.leaf && n >= least ? next_sibling++ : nullptr;
    list.n_stored -= n;
    if (!sibling && list.n_stored < least) continue;
    if (n == 0 && list.n_stored < n_large) {
      list.subtract_at(sums.default_codes[list.feature], sums.total);
    } else {
      sums.of_default(list.feature) += sums.total;
      list.subtract(sums.of(list.feature), sibling);
    }
    if (sibling) sibling->n_stored = n, try_feature(small, *sibling, thread);
    if (list.n_stored < least) continue;
    try_feature(large, list, thread);
    lists[n_kept++] = list;
  }
  lists.resize(n_kept);
}

template <int Width>
void HistogramSplitter<Width>::set_up_children(Leaf& parent, Leaf& left, Leaf& right) {
  if (left.place.node % 16 == 15) checkpoint();
  // A node's seed follows from its path alone, so that the order in which leaves are split cannot matter.
  Random random(~parent.task.seed);
  set_up(left, parent.left, parent.task.bounds, random.at(0));
  set_up(right, parent.task.total - parent.left, parent.task.bounds, random.at(1));
  int direction = penalties_.direction(parent.split.feature);
  separate(left.task.bounds, right.task.bounds, direction, (left.step + right.step) / 2);
  left.groups = right.groups = penalties_.interactions.after(parent.groups, parent.split.feature);
  draft_.write_split(parent.place.node, parent.split);
  splits_[parent.place.node] = std::move(parent.split);
}

template <int Width>
void HistogramSplitter<Width>::set_up(Leaf& leaf, Sums total, Bounds bounds, u64 seed) {
  // A sample of very few rows can be empty.
  Doubles hessian = broadcast(std::max(1.0, units_.hessian(total))), step{};
  double score = 0;
  for (int k = Width - 1; k-- > 0;) {
    Doubles gradient = broadcast<double>(total[k]);
    step = newton_.step(gradient, hessian, bounds);
    score += newton_.score(gradient, hessian, step)[0];
  }
  Node& node = draft_.nodes[leaf.place.node];
  node.n_rows = std::min<i64>(units_.n_rows(total), std::numeric_limits<u32>::max());
  node.weight = std::max<i64>(1, units_.n_rows(total));
  double max_step = penalties_.max_step;
  draft_.values.push_back(std::clamp(units_.real_step(step[0]), -max_step, max_step));
  scores_.push_back(units_.real_score(score));
  leaf.task = {total, bounds, score, limits_.category_guard * units_.noise, seed};
  leaf.step = step[0];
}

template <int Width>
bool HistogramSplitter<Width>::may_split(const Leaf& leaf) const {
  return leaf.place.may_split && limits_.enough_rows(units_.n_rows(leaf.task.total));
}

template <int Width>
bool HistogramSplitter<Width>::may_use(const Leaf& leaf, u32 feature) const {
  return tree_features_.has(feature) && penalties_.interactions.allow(leaf.groups, feature);
}

template <int Width>
void HistogramSplitter<Width>::begin(Search& search, Leaf& leaf) {
  search.leaf = leaf.histograms.empty() ? nullptr : &leaf;
  if (!search.leaf) return;
  search.task = leaf.task;
  if (!n_sparse_panels_) search.dense_lists = leaf.histograms[0]->lists.data();
  // The root takes a split that gains nothing, since only its children can show an interaction like XOR.
  double score = leaf.task.score, rounding = std::abs(score) * 1e-13 + 1e-300;
  double floor = leaf.place.depth == 0 ? score - rounding : score + rounding;
  if (limits_.min_gain > 0) floor += limits_.min_gain / units_.real_score(1);
  search.best_of_thread.assign(scans_.size(), {{floor}});
  search.features.draw(bins_.size(), limits_.max_features,
                       leaf.task.seed - 1);  // the scans take the seeds from there up
}

template <int Width>
void HistogramSplitter<Width>::try_feature(Search& search, const BinList<Width>& list, int thread) {
  if (search.features.has(list.feature) && may_use(*search.leaf, list.feature))
    scans_[thread].improve(search.best_of_thread[thread], search.task, list);
}

template <int Width>
void HistogramSplitter<Width>::conclude(Search& search) {
  if (!search.leaf) return;
  Leaf& leaf = *search.leaf;
  Candidate best = *std::ranges::min_element(search.best_of_thread, &Candidate::beats);
  auto try_more = [&](auto is_wanted) {
    for (const auto& histogram : leaf.histograms)
      for (const BinList<Width>& list : histogram->lists)
        if (is_wanted(list.feature) && may_use(leaf, list.feature)) scans_[0].improve(best, leaf.task, list);
  };
  if (best.feature < 0 && limits_.max_features) try_more([&](u32 feature) { return !search.features.has(feature); });
  // A root that only a category can split is split, even if chance could explain the gain.
  if (best.feature < 0 && leaf.place.depth == 0) {
    leaf.task.penalty_per_level = 0;
    try_more([](u32) { return true; });
  }
  if (best.feature < 0) return leaf.histograms.clear();
  leaf.gain = best.score - leaf.task.score;
  for (const auto& histogram : leaf.histograms) {
    auto list = std::ranges::lower_bound(histogram->lists, u32(best.feature), {}, &BinList<Width>::feature);
    if (list != histogram->lists.end()) return void(leaf.left = scans_[0].describe(best, leaf.task, *list, leaf.split));
  }
}

template <int Width>
std::vector<i32> HistogramSplitter<Width>::write_tree(std::span<const i32> taken, Tree& tree) const {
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

template class HistogramSplitter<kScalar>;
template class HistogramSplitter<kSketch>;

}  // namespace weald
