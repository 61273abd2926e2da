// Tries one feature after another on a node, and keeps the best split so far.
#pragma once

#include "grow/cart/cart.hpp"
#include "grow/cart/cut_search.hpp"
#include "grow/cart/level_sums.hpp"
#include "grow/cart/sparse_screen.hpp"
#include "support/random.hpp"

namespace weald {

template <class Real>
class alignas(64) FeatureTrials {
 public:
  FeatureTrials(const BinnedTable& table, const CartTask& task, const Limits& limits, const NodeTargets<Real>& node,
                Random& random)
      : table_(table), task_(task), limits_(limits), node_(node), random_(random) {}

  void forget() { best_.feature = -1, best_.cut = {}; }

  // Comes before each node's features, if the table is sparse.
  void enter_sparse_node() { screen_.enter_node(); }

  // Of a sparse table: no cut of the feature gains more. NaN if it is constant in the node.
  double screen(u32 feature) {
    if (!screen_.is_worth_it(feature)) return gather(feature) ? kInfinity : std::numeric_limits<double>::quiet_NaN();
    return screen_.read(feature) ? screen_.most_gain() : std::numeric_limits<double>::quiet_NaN();
  }

  // If a screened feature cannot be the best, this stands for its attempt.
  bool passes_over(double most_gain) {
    if (!(most_gain <= gain_to_beat())) return false;
    if (limits_.random_thresholds) random_.next();  // as the attempt would have drawn
    return true;
  }

  // False if the feature is constant in the node.
  bool attempt(u32 feature) {
    if (!gather(feature)) return false;
    table_.bins(feature).is_categorical() ? try_categories() : try_numbers();
    return true;
  }

  i32 feature() const { return best_.feature; }  // -1 if none can split the node
  Cut cut() const { return best_.cut; }
  const i32* keys() const { return best_.keys.data(); }
  double tolerance() const { return cuts_.tolerance(); }

  // Room that is free between nodes.
  u32* scratch(u32 size) { return reinterpret_cast<u32*>(trial_.codes.at_least(size)); }

  // Turns the best trial's cut of keys into a split of the feature's values.
  void describe(Split& split) const {
    const FeatureBins& bins = table_.bins(best_.feature);
    const i32 *codes = best_.codes.data(), *keys = best_.keys.data();
    i32 missing = bins.missing_code(), cut = best_.cut.key, n = node_.n;
    split.feature = best_.feature;
    split.is_categorical = bins.is_categorical();
    split.saw_missing = best_.saw_missing;
    if (split.is_categorical) return best_order_.describe(best_last_left_, missing, split);
    split.missing_left = split.saw_missing && keys[std::find(codes, codes + n, missing) - codes] <= cut;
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

 private:
  // One feature tried on the node. Keys are what the search cuts; missing rows have the lowest key or the highest.
  struct Trial {
    i32 feature = -1;
    Cut cut;
    bool saw_missing = false;
    i32 low = 0, high = 0;  // the extreme codes, missing aside
    double random_threshold = std::numeric_limits<double>::quiet_NaN();
    Buffer<i32> codes, keys;
  };

  // Reads the node's codes of one feature into the trial. False if they are all the same.
  bool gather(u32 feature) {
    u32 n = node_.n;
    i32* codes = trial_.codes.at_least(n);
    table_.with_code_type([&]<class Code>(Code) {
      if (const SparseCodes* sparse = table_.sparse())
        return screen_.is_worth_it(feature) ? screen_.write_codes(feature, codes)
                                            : sparse->look_up(feature, {node_.samples.rows, n}, codes);
      if (n == table_.n_rows()) return void(std::copy_n(table_.column<Code>(feature), n, codes));
      // Once a node has about one row in each cache line of a column, whole rows serve its subtree better.
      bool scattered = u64(n) * (32 / sizeof(Code)) < table_.n_rows();
      auto copy = [=, rows = node_.samples.rows](Codes<Code> from) {
#pragma GCC unroll 8
        for (size_t i = 0; i < n; i++) codes[i] = from.first[rows[i] * from.stride];
      };
      scattered ? copy(table_.in_rows<Code>(feature)) : copy({table_.column<Code>(feature), 1});
    });

    using Ints = Vector<i32>;
    Ints low = broadcast(codes[0]), high = low;
    store(codes + n, low);  // which fills the last vector
    for (u32 i = 0; i < n; i += kLanes<i32>) low = smaller(low, load(codes + i)), high = larger(high, load(codes + i));
    i32 missing = table_.bins(feature).missing_code();
    trial_.feature = feature;
    trial_.saw_missing = byte_bits(high == missing);
    if (trial_.saw_missing) {
      high = Ints{};
      for (u32 i = 0; i < n; i += kLanes<i32>) high = larger(high, load(codes + i) & (load(codes + i) != missing));
    }
    trial_.low = smallest_lane<i32>(low);
    trial_.high = largest_lane<i32>(high);
    return trial_.low < trial_.high || (trial_.saw_missing && trial_.low != missing);
  }

  double gain_to_beat() const { return best_.cut.gain + tolerance(); }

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

    const int direction = task_.monotone.empty() ? 0 : task_.monotone[trial_.feature];
    trial_.cut = cuts_.best(keys, 1, missing_key + trial_.saw_missing, gain_to_beat(), direction);
    if (trial_.saw_missing) {
      std::replace(keys, keys + node_.n, missing_key, 0);
      Cut other =
          cuts_.best(keys, 0, missing_key, trial_.cut ? trial_.cut.gain + tolerance() : gain_to_beat(), direction);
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
    levels_.rank(trial_.codes.data(), table_.most_codes(), order_, keys);
    u32 n_keys = levels_.n_levels();
    double penalty = limits_.category_guard * levels_.chance_gain();
    i32 drawn = 0;
    if (limits_.random_thresholds) {
      drawn = random_.below(n_keys - 1);
      // The penalty is what the best cut gains by chance. A random cut pays the same share of its own gain.
      double most = penalty > 0 ? cuts_.best(keys, 0, n_keys, -kInfinity).gain : 0;
      for (u32 i = 0; i < node_.n; i++) keys[i] = keys[i] > drawn;
      n_keys = 2;
      if (most > penalty) penalty *= std::max(0.0, cuts_.best(keys, 0, n_keys, -kInfinity).gain) / most;
    }
    trial_.cut = cuts_.best(keys, 0, n_keys, gain_to_beat() + penalty);
    trial_.cut.gain -= penalty;
    if (!trial_.cut) return;
    best_last_left_ = limits_.random_thresholds ? drawn : trial_.cut.key;
    std::swap(trial_, best_), std::swap(order_, best_order_);
  }

  const BinnedTable& table_;
  const CartTask& task_;
  const Limits& limits_;
  const NodeTargets<Real>& node_;
  Random& random_;
  CutSearch<Real> cuts_{node_, limits_, task_.n_classes};
  LevelSums<Real> levels_{node_, task_.repeats};
  SparseScreen<Real> screen_{table_, limits_, node_};
  Trial trial_, best_;
  LevelOrder order_, best_order_;  // of those two, if they are categorical
  u32 best_last_left_ = 0;
};

}  // namespace weald
