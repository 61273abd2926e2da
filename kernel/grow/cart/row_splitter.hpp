// Finds a node's split from its own rows, for a few features at a time. This suits deep trees, where most nodes are
// tiny and a histogram of every feature would go unused.
#pragma once

#include <stdexcept>

#include "grow/cart/feature_trials.hpp"
#include "grow/frontier.hpp"
#include "support/pool.hpp"

namespace weald {

template <class Real>
class RowSplitter {
 public:
  struct Leaf {
    Place place;
    u32 begin = 0, middle = 0, end = 0;  // its samples, already divided by its split
    double gain = 0;
    Split split{};
  };

  RowSplitter(const BinnedTable& table, const CartTask& task, const Limits& limits, Tree& tree, u32 n_threads)
      : table_(table),
        task_(task),
        limits_(limits),
        tree_(tree),
        node_(task.criterion, task.n_classes, task.targets, task.n_targets) {
    // Each scout has a few numbers for every row, which must not add up to more than the table.
    u32 n_scouts = std::min(n_threads, table.n_features() / kFeaturesPerScout);
    bool draws_few = limits.max_features && limits.max_features < table.n_features();
    // Floats round more than `scout` allows for.
    bool scouts_dense = n_scouts >= 2 && !limits.random_thresholds && !std::is_same_v<Real, float>;
    if (draws_few || !(table.sparse() || scouts_dense)) return;
    for (u32 i = 0; i < std::max(1u, n_scouts); i++) scouts_.emplace_back(table, task, limits, node_, random_);
    gain_of_.resize(table.n_features());
  }

  // Takes the rows and features of the next tree.
  void reset(const Bag& bag, u64 seed) {
    u32 n_rows = table_.n_rows();
    u32* counts = trials_.scratch(n_rows);
    bag.draw(seed, {counts, n_rows});
    samples_ = sample_room_.at_least(n_rows), spare_ = spare_room_.at_least(n_rows);
    n_samples_ = 0;
    for (u32 row = 0; row < n_rows; row++) {
      Real weight = task_.weights ? counts[row] * task_.weights[row] : counts[row];
      samples_.rows[n_samples_] = row;
      samples_.weights[n_samples_] = weight;
      samples_.targets[n_samples_] = task_.targets[row];
      n_samples_ += weight > 0;
    }
    if (n_samples_ == 0) throw std::invalid_argument("no row of a tree has a positive weight");

    random_ = Random(~seed);
    features_.resize(table_.n_features());
    std::iota(features_.begin(), features_.end(), 0);
    constant_in_.assign(table_.n_features(), {0, 0});
    for (u32 i = 0; i < task_.features_per_tree; i++) draw_feature(i);
    if (task_.features_per_tree) features_.resize(task_.features_per_tree);
  }

  Leaf root(Place place) {
    Leaf leaf{place};
    ranges_.clear();
    set_up(leaf, 0, n_samples_);
    return leaf;
  }

  void expand(std::span<Expansion<Leaf>> batch) {
    for (auto& [parent, children] : batch) {
      set_up(children[0], parent->begin, parent->middle);
      set_up(children[1], parent->middle, parent->end);
      tree_.write_split(parent->place.node, parent->split);
    }
  }

  // Of the tree that has been grown.
  void write_sparse_values() {
    auto& [starts, columns, entries] = tree_.sparse = {{0}, {}, {}};
    for (size_t at = 0; at < tree_.nodes.size(); at++) {
      if (tree_.nodes[at].is_leaf()) {
        node_.summarise(samples_.from(ranges_[at].begin), ranges_[at].size(), tree_.values.data());
        for (u32 k = 0; k < tree_.width; k++)
          if (tree_.values[k] > 0) columns.push_back(k), entries.push_back(tree_.values[k]);
      }
      starts.push_back(columns.size());
    }
    tree_.values.clear();
  }

 private:
  static constexpr u32 kRowsPerCheckpoint = 4096, kFeaturesPerScout = 8, kCellsWorthScouting = 8192;

  void set_up(Leaf& leaf, u32 begin, u32 end) {
    const Place place = leaf.place;
    leaf.begin = begin, leaf.end = end;
    // Sparse values wait until the leaves are known, so there all the nodes share one row of values.
    if (task_.sparse_values) ranges_.push_back({begin, end});
    size_t first_value = task_.sparse_values ? 0 : size_t(place.node) * tree_.width;
    tree_.values.resize(first_value + tree_.width);
    bool impure = node_.summarise(samples_.from(begin), end - begin, &tree_.values[first_value]);
    tree_.nodes[place.node].weight = node_.weight;
    tree_.nodes[place.node].n_rows = node_.n;
    if (task_.leaves)
      for (u32 row : std::span(samples_.rows + begin, end - begin)) task_.leaves[row] = place.node;
    if (task_.n_classes == 0) tree_.impurities.push_back(node_.impurity);
    if (!impure || !place.may_split || !limits_.enough_rows(node_.n)) return;

    if (place.node == 0) node_.mark_root();
    if (place.node % 512 == 1) checkpoint();
    node_.lay_out();
    search(leaf);
    if (trials_.feature() < 0) return;
    leaf.gain = std::max(0.0, trials_.cut().gain) * node_.cost_unit;
    if (limits_.min_gain > 0 && leaf.gain < node_.in_root_units(limits_.min_gain) * (1 - 1e-12)) return;
    trials_.describe(leaf.split);
    leaf.middle = begin + node_.samples.partition(node_.n, trials_.keys(), trials_.cut().key, spare_);
  }

  u32 draw_feature(u32 n_drawn) {
    std::swap(features_[n_drawn], features_[n_drawn + random_.below(features_.size() - n_drawn)]);
    return features_[n_drawn];
  }

  // Tries `max_features` features, and more for as long as none of them can split.
  void search(const Leaf& leaf) {
    trials_.forget();
    u32 quota = limits_.max_features ? limits_.max_features : features_.size();
    auto found = [&] { return trials_.cut().gain >= -trials_.tolerance(); };
    auto draw_while_needed = [&](auto try_feature) {
      for (u32 n_drawn = 0; n_drawn < features_.size() && (n_drawn < quota || !found()); n_drawn++)
        if (u32 feature = draw_feature(n_drawn); !is_known_constant(feature, leaf)) try_feature(feature);
    };
    auto attempt = [&](u32 feature) {
      if (node_.n >= kRowsPerCheckpoint) checkpoint();
      if (!trials_.attempt(feature)) constant_in_[feature] = {leaf.begin, leaf.end};
    };
    if (table_.sparse()) {
      checkpoint();
      trials_.enter_sparse_node();
      bool is_screened = !scouts_.empty() && !task_.features_per_tree;
      double hopeless = is_screened ? screen_all(leaf) : -kInfinity;
      draw_while_needed([&](u32 feature) {
        double most_gain = is_screened ? gain_of_[feature] : trials_.screen(feature);
        if (std::isnan(most_gain))
          constant_in_[feature] = {leaf.begin, leaf.end};
        else if (!trials_.passes_over(most_gain) && most_gain >= hopeless)
          attempt(feature);
      });
    } else if (!scouts_.empty() && u64(node_.n) * features_.size() >= kCellsWorthScouting) {
      draw_while_needed([&, hopeless = scout()](u32 feature) {
        if (gain_of_[feature] >= hopeless) attempt(feature);
      });
    } else {
      draw_while_needed(attempt);
    }
    bool last_resort = task_.fit_every_row || leaf.place.depth == 0;
    if (!found() && !last_resort && trials_.feature() >= 0 && table_.bins(trials_.feature()).is_categorical())
      trials_.forget();
  }

  // Nodes' ranges of samples nest, so a range says in which subtree a feature is known to be constant.
  bool is_known_constant(u32 feature, const Leaf& leaf) const {
    return constant_in_[feature].first <= leaf.begin && leaf.end <= constant_in_[feature].second;
  }

  // In the order in which the columns are stored, which is far quicker than the order of the draws. It returns a
  // hopeless gain as `scout` does, by trying the likeliest feature.
  double screen_all(const Leaf& leaf) {
    parallel_for(scouts_.size(), scouts_.size(), [&](size_t i, int) { scouts_[i].enter_sparse_node(); });
    parallel_blocks(table_.n_features(), 512, scouts_.size(), [&](size_t first, size_t last, int thread) {
      for (size_t f = first; f < last; f++)
        if (!is_known_constant(f, leaf)) gain_of_[f] = scouts_[thread].screen(f);
    });
    i32 likeliest = -1;
    double most = 0;
    for (u32 f = 0; f < gain_of_.size(); f++)
      if (gain_of_[f] > most && gain_of_[f] < kInfinity && !is_known_constant(f, leaf))
        likeliest = f, most = gain_of_[f];
    if (likeliest < 0 || limits_.random_thresholds) return -kInfinity;
    scouts_[0].forget();
    scouts_[0].attempt(likeliest);
    return far_below(scouts_[0].cut().gain);
  }

  // Finds each feature's own gain on several threads, and returns one so low that no chain of ties leads from it to the
  // best. The features above it are then tried in the usual order, so the split is that of one thread.
  double scout() {
    parallel_for(features_.size(), scouts_.size(), [&](size_t i, int thread) {
      if (node_.n >= kRowsPerCheckpoint) checkpoint();
      scouts_[thread].forget();
      scouts_[thread].attempt(features_[i]);
      gain_of_[features_[i]] = scouts_[thread].cut().gain;
    });
    double most = -kInfinity;
    for (u32 feature : features_) most = std::max(most, gain_of_[feature]);
    return far_below(most);
  }

  double far_below(double gain) const { return gain - 4 * (features_.size() + 1) * trials_.tolerance(); }

  const BinnedTable& table_;
  const CartTask& task_;
  const Limits& limits_;
  Tree& tree_;
  NodeTargets<Real> node_;
  Random random_{0};
  FeatureTrials<Real> trials_{table_, task_, limits_, node_, random_};
  std::vector<FeatureTrials<Real>> scouts_;  // one a thread, if there are several
  std::vector<double> gain_of_;
  SampleRoom<Real> sample_room_, spare_room_;
  Samples<Real> samples_{}, spare_{};
  u32 n_samples_ = 0;
  std::vector<Interval> ranges_;  // of each node's samples
  std::vector<u32> features_;
  std::vector<std::pair<u32, u32>> constant_in_;
};

}  // namespace weald
