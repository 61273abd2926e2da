// Finds a node's split from its own rows, for a few features at a time. This suits deep trees, where most nodes are
// tiny and a histogram of every feature would go unused.
#pragma once

#include <array>
#include <stdexcept>

#include "grow/cart/cart.hpp"
#include "grow/cart/cut_search.hpp"
#include "grow/cart/level_order.hpp"
#include "support/pool.hpp"
#include "support/random.hpp"

namespace weald {

template <class Real>
class RowSplitter {
 public:
  struct Leaf {
    Place place;
    u32 begin, middle, end;  // its samples, already divided by its split
    double gain = 0;
    Split split{};
  };

  RowSplitter(const BinnedTable& table, const CartTask& task, const Limits& limits, Tree& tree)
      : table_(table), task_(task), limits_(limits), tree_(tree), node_(task.criterion, task.n_classes) {}

  // Takes the rows and features of the next tree.
  void reset(const Bag& bag, u64 seed) {
    u32 n_rows = table_.n_rows();
    u32* counts = reinterpret_cast<u32*>(trial_.codes.at_least(n_rows));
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

  Leaf root(Place place) { return make_leaf(place, 0, n_samples_); }
  bool ready(const Leaf&) const { return true; }

  std::array<Leaf, 2> divide(Leaf&& parent, Place left, Place right) {
    std::array children{make_leaf(left, parent.begin, parent.middle), make_leaf(right, parent.middle, parent.end)};
    tree_.write_split(parent.place.node, parent.split);
    return children;
  }

 private:
  static constexpr u32 kRowsPerCheckpoint = 4096;

  // One feature tried on the node. Keys are what the search cuts; missing rows have the lowest key or the highest.
  struct Trial {
    i32 feature = -1;
    Cut cut;
    bool saw_missing = false;
    i32 low = 0, high = 0;  // the extreme codes, missing aside
    double random_threshold = std::numeric_limits<double>::quiet_NaN();
    Buffer<i32> codes, keys;
  };

  Leaf make_leaf(Place place, u32 begin, u32 end) {
    Leaf leaf{place, begin, begin, end};
    bool impure = node_.summarise(samples_.from(begin), end - begin, &tree_.values[size_t(place.node) * tree_.width]);
    tree_.nodes[place.node].weight = node_.weight;
    tree_.nodes[place.node].n_rows = node_.n;
    if (task_.n_classes == 0) tree_.impurities.push_back(node_.impurity);
    if (!impure || !place.may_split || !limits_.enough_rows(node_.n)) return leaf;

    if (place.node == 0) node_.mark_root();
    if (place.node % 512 == 1) checkpoint();
    node_.lay_out();
    search(leaf);
    if (best_.feature < 0) return leaf;
    leaf.gain = std::max(0.0, best_.cut.gain) * node_.cost_unit;
    if (limits_.min_gain > 0 && leaf.gain < node_.in_root_units(limits_.min_gain) * (1 - 1e-12)) return leaf;
    describe(leaf.split);
    leaf.middle = begin + node_.samples.partition(node_.n, best_.keys.data(), best_.cut.key, spare_);
    return leaf;
  }

  u32 draw_feature(u32 n_drawn) {
    std::swap(features_[n_drawn], features_[n_drawn + random_.below(features_.size() - n_drawn)]);
    return features_[n_drawn];
  }

  // Tries `max_features` features, and more for as long as none of them can split.
  void search(const Leaf& leaf) {
    best_.feature = -1;
    best_.cut = {};
    u32 quota = limits_.max_features ? limits_.max_features : features_.size();
    auto found = [&] { return best_.cut.gain >= -cuts_.tolerance(); };
    for (u32 n_drawn = 0; n_drawn < features_.size() && (n_drawn < quota || !found()); n_drawn++) {
      u32 feature = draw_feature(n_drawn);
      // Nodes' ranges of samples nest, so a range says in which subtree the feature is known to be constant.
      auto& [begin, end] = constant_in_[feature];
      if (begin <= leaf.begin && leaf.end <= end) continue;
      if (node_.n >= kRowsPerCheckpoint) checkpoint();
      if (gather(feature)) {
        table_.bins(feature).is_categorical() ? try_categories() : try_numbers();
      } else {
        begin = leaf.begin, end = leaf.end;
      }
    }
    bool last_resort = task_.fit_every_row || leaf.place.depth == 0;
    if (!found() && !last_resort && best_.feature >= 0 && table_.bins(best_.feature).is_categorical())
      best_.feature = -1;
  }

  // Reads the node's codes of one feature into the trial. False if they are all the same.
  bool gather(u32 feature) {
    u32 n = node_.n;
    i32* codes = trial_.codes.at_least(n);
    table_.with_code_type([&]<class Code>(Code) {
      // Once a node has about one row in each cache line of a column, whole rows serve its subtree better.
      bool scattered = u64(n) * (32 / sizeof(Code)) < table_.n_rows();
      auto [first, stride] = scattered ? table_.in_rows<Code>(feature) : Codes<Code>{table_.column<Code>(feature), 1};
      const u32* rows = node_.samples.rows;
#pragma GCC unroll 4
      for (u32 i = 0; i < n; i++) codes[i] = first[rows[i] * stride];
    });

    using Ints = Vector<i32>;
    i32 missing = table_.bins(feature).missing_code();
    Ints low = broadcast(missing), high{}, missing_rows{};
    for (u32 i = 0; i < n; i += kLanes<i32>) {
      Ints some = lane_numbers<i32>() < i32(n - i) ? load(codes + i) : codes[0];
      missing_rows |= some == missing;
      low = smaller(low, some);
      high = larger(high, some & (some != missing));
    }
    trial_.feature = feature;
    trial_.saw_missing = byte_bits(missing_rows);
    trial_.low = smallest_lane<i32>(low);
    trial_.high = largest_lane<i32>(high);
    return trial_.low < trial_.high || (trial_.saw_missing && trial_.low != missing);
  }

  double gain_to_beat() const { return best_.cut.gain + cuts_.tolerance(); }

  void try_numbers() {
    const i32* codes = trial_.codes.data();
    i32* keys = trial_.keys.at_least(node_.n);
    i32 low = trial_.low, missing = table_.bins(trial_.feature).missing_code(), missing_key;
    auto write_keys = [&](auto key_of) {
      for (u32 i = 0; i < node_.n; i += kLanes<i32>) {
        Vector<i32> some = load(codes + i);
        store(keys + i, some == missing ? missing_key : key_of(some));
      }
    };
    if (limits_.random_thresholds) {
      i32 last_left = draw_threshold();
      missing_key = 3;
      write_keys([&](Vector<i32> some) { return 1 - (some > last_left); });
    } else {
      i32 shift = slot_shift();
      missing_key = ((trial_.high - low) >> shift) + 2;
      write_keys([&](Vector<i32> some) { return ((some - low) >> shift) + 1; });
    }

    trial_.cut = cuts_.best(keys, 1, missing_key + trial_.saw_missing, gain_to_beat());
    if (trial_.saw_missing) {
      std::replace(keys, keys + node_.n, missing_key, 0);
      Cut other = cuts_.best(keys, 0, missing_key, trial_.cut ? trial_.cut.gain + cuts_.tolerance() : gain_to_beat());
      if (other.key > 0) {  // cutting off the missing rows alone has been tried
        trial_.cut = other;
      } else if (trial_.cut) {
        std::replace(keys, keys + node_.n, 0, missing_key);
      }
    }
    if (trial_.cut) std::swap(trial_, best_);
  }

  // Shifting the node's own range of codes into the slots makes the resolution rise as the nodes shrink.
  i32 slot_shift() const {
    if (task_.exact || node_.n <= CutSearch<Real>::kTinyRows) return 0;
    i32 slot_bits = std::clamp(i32(std::bit_width(node_.n)) - 4, 8, 11);
    return std::max(0, i32(std::bit_width(u32(trial_.high - trial_.low))) - slot_bits);
  }

  // Draws a point between the node's extremes, and returns the last code to its left.
  i32 draw_threshold() {
    const FeatureBins& bins = table_.bins(trial_.feature);
    i32 low = trial_.low, high = trial_.high;
    double share = random_.uniform(), point = bins.lowest[low] * (1 - share) + bins.highest[high] * share;
    trial_.random_threshold = std::numeric_limits<double>::quiet_NaN();
    if (low == high || !std::isfinite(point)) return low + i32(share * (high - low));
    const double* lowest = bins.lowest.data();
    i32 last_left = std::upper_bound(lowest + low + 1, lowest + high, point) - lowest - 1;
    bool between_bins = bins.highest[last_left] <= point && point < lowest[last_left + 1];
    trial_.random_threshold = between_bins ? point : bins.threshold_between(last_left, last_left + 1);
    return last_left;
  }

  void try_categories() {
    i32* keys = trial_.keys.at_least(node_.n);
    levels_.rank(trial_.codes.data(), table_.most_codes(), keys);
    u32 n_keys = levels_.n_levels();
    if (limits_.random_thresholds) {
      i32 last_left = random_.below(n_keys - 1);
      for (u32 i = 0; i < node_.n; i++) keys[i] = keys[i] > last_left;
      n_keys = 2;
    }
    double luck = limits_.category_guard * levels_.luck();
    trial_.cut = cuts_.best(keys, 0, n_keys, gain_to_beat() + luck);
    trial_.cut.gain -= luck;
    if (trial_.cut) std::swap(trial_, best_);
  }

  // Turns the best trial's cut of keys into a split of the feature's values.
  void describe(Split& split) const {
    const FeatureBins& bins = table_.bins(best_.feature);
    const i32 *codes = best_.codes.data(), *keys = best_.keys.data();
    i32 missing = bins.missing_code(), cut = best_.cut.key, n = node_.n;
    split.feature = best_.feature;
    split.is_categorical = bins.is_categorical();
    split.saw_missing = best_.saw_missing;
    split.missing_left = split.saw_missing && keys[std::find(codes, codes + n, missing) - codes] <= cut;
    if (split.is_categorical) {
      for (i32 i = 0; i < n; i++)
        if (codes[i] != missing) (keys[i] <= cut ? split.left_levels : split.right_levels).push_back(codes[i]);
      for (std::vector<i32>* levels : {&split.left_levels, &split.right_levels}) {
        std::sort(levels->begin(), levels->end());
        levels->erase(std::unique(levels->begin(), levels->end()), levels->end());
      }
      return;
    }
    Vector<i32> left = broadcast(-1), right = broadcast(missing);
    for (i32 i = 0; i < n; i += kLanes<i32>) {
      Vector<i32> some = lane_numbers<i32>() < n - i ? load(codes + i) : missing, goes_left = load(keys + i) <= cut;
      left = larger(left, (goes_left & (some != missing)) ? some : -1);
      right = smaller(right, goes_left ? missing : some);
    }
    i32 last_left = largest_lane<i32>(left), first_right = smallest_lane<i32>(right);
    if (first_right == missing) {
      split.threshold = kInfinity;  // being missing is the split
    } else if (limits_.random_thresholds && !std::isnan(best_.random_threshold)) {
      split.threshold = best_.random_threshold;
    } else {
      split.threshold = bins.threshold_between(last_left, first_right);
    }
  }

  const BinnedTable& table_;
  const CartTask& task_;
  const Limits& limits_;
  Tree& tree_;
  NodeTargets<Real> node_;
  CutSearch<Real> cuts_{node_, limits_};
  LevelOrder<Real> levels_{node_, task_.repeats};
  Trial trial_, best_;
  SampleRoom<Real> sample_room_, spare_room_;
  Samples<Real> samples_{}, spare_{};
  u32 n_samples_ = 0;
  Random random_{0};
  std::vector<u32> features_;
  std::vector<std::pair<u32, u32>> constant_in_;
};

}  // namespace weald
