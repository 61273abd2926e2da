// The best cut of a node's rows by a whole-number key: rows with key <= cut go left.
//
// Numbers, missing values, categories and random thresholds all come down to this. Sorting serves every case; for
// Gini and squared error, tiny nodes and short ranges of keys have quicker ways to the same answer.
#pragma once

#include <numeric>
#include <utility>

#include "grow/cart/running_costs.hpp"
#include "grow/limits.hpp"
#include "support/radix_sort.hpp"

namespace weald {

struct Cut {
  double gain = -kInfinity;
  i32 key = -1;

  explicit operator bool() const { return key >= 0; }
};

template <class Real>
class CutSearch {
 public:
  static constexpr u32 kTinyRows = 16, kMaxSlots = 4096 + 64;

  CutSearch(const NodeTargets<Real>& node, const Limits& limits, u32 n_classes)
      : node_(node), limits_(limits), width_(std::clamp<size_t>(std::bit_ceil(n_classes), kMoments, kMaxWidth)) {}

  // Gains closer than this are tied, and the first wins. Rounding would otherwise pick by the order of the rows.
  double tolerance() const { return node_.cost * 1e-12; }

  // The best cut, if it gains more than `floor`. Keys are in [lowest, n_keys), and some row has the lowest.
  // With a `direction` of 1 the mean on the right must be the higher, and with -1 the lower.
  Cut best(const i32* keys, i32 lowest, u32 n_keys, double floor, int direction = 0) {
    bool few_rows = node_.n <= kTinyRows;
    if (!direction && (few_rows || n_keys <= kMaxSlots)) {
      auto quickly = [&]<int Width>() {
        return few_rows ? by_lanes<Width>(keys, floor) : by_histogram<Width>(keys, lowest, n_keys, floor);
      };
      if (node_.criterion == Criterion::squared_error) return quickly.template operator()<kMoments>();
      if (size_t n_channels = node_.channel_totals.size(); node_.criterion == Criterion::gini) {
        if (n_channels <= 4) return quickly.template operator()<4>();
        if (n_channels <= 8) return quickly.template operator()<8>();
        if (n_channels <= kMaxWidth) return quickly.template operator()<kMaxWidth>();
      }
    }
    sort_rows(keys);
    direction_ = direction;
    switch (node_.criterion) {
      case Criterion::gini:
        return by_sweep<GiniCost<Real>>(floor);
      case Criterion::entropy:
        return by_sweep<EntropyCost<Real>>(floor);
      case Criterion::squared_error:
        return by_sweep<SquaredCost<Real>>(floor);
      case Criterion::poisson:
        return by_sweep<PoissonCost<Real>>(floor);
      case Criterion::several_targets:
        return by_sweep_of_several(floor);
      default:
        return by_sweep<AbsoluteCost<Real>>(floor);
    }
  }

 private:
  using Reals = Vector<Real>;
  using Moments = typename NodeTargets<Real>::Moments;
  // How many sums describe a set of rows: its two moments, or the weight of each class with room to spare.
  static constexpr int kMoments = 2, kMaxWidth = 16;
  static constexpr Real kNoGain = -std::numeric_limits<Real>::infinity();

  template <int Width>
  int n_sums() const {
    return Width == kMoments ? kMoments : node_.channel_totals.size();
  }

  // The gains of several cuts, where side(k) gives sum k of their left sides, or of their right ones.
  template <int Width, class Side>
  Reals gains(Side side) const {
    Real weight = node_.total[0];
    Reals side_weight{}, spread{};
    auto add_spread = [&](Reals side_sum, Real sum) {
      Reals excess = side_sum * weight - side_weight * sum;
      spread += excess * excess;
    };
    if constexpr (Width == kMoments) {
      side_weight = side(0);
      add_spread(side(1), node_.total[1]);
    } else {
      for (int k = 0; k < n_sums<Width>(); k++) side_weight += side(k);
      for (int k = 0; k < n_sums<Width>(); k++) add_spread(side(k), node_.channel_totals[k]);
    }
    // A side that is lighter than the rounding error of the whole must not divide that error by zero.
    Reals lighter = smaller(side_weight, weight - side_weight), safe = larger(lighter, broadcast(weight * Real(1e-14)));
    Reals gain = spread / (safe * (weight - safe) * weight);
    Real least = limits_.min_weight_leaf * node_.weight_scale;
    return least > 0 ? (lighter >= least ? gain : kNoGain) : gain;
  }

  // Each lane tries one row's key as the cut: no histogram, and no branch that depends on the data.
  template <int Width>
  Cut by_lanes(const i32* keys, double floor) {
    Real cuts[kTinyRows];
    for (u32 i = 0; i < kTinyRows; i++) cuts[i] = keys[i];
    int n = node_.n;
    Real least_rows = limits_.min_rows_leaf, *scores = scores_.data();
    int best = first_best<Real>(0, n, floor, tolerance(), scores, [&](int first) {
      Reals left[Width] = {}, n_left{};
      for (int i = 0; i < n; i++) {
        auto goes_left = load(cuts + first) >= cuts[i];
        auto add = [&](Reals& sum, Real term) { sum += goes_left ? broadcast(term) : 0; };
        add(n_left, 1);
        add(left[Width == kMoments ? 0 : node_.channels[i]], node_.moments[i][0]);
        if constexpr (Width == kMoments) add(left[1], node_.moments[i][1]);
      }
      return smaller(n_left, Real(n) - n_left) >= least_rows ? gains<Width>([&](int k) { return left[k]; }) : kNoGain;
    });
    if (best < 0) return {};
    Cut cut{scores[best], keys[best]};
    // Among tied cuts the lowest key wins, as in the other searches.
    Real enough = scores[best] - tolerance();
    for (int i = best; i < n; i++) cut.key = std::min(cut.key, scores[i] >= enough ? keys[i] : cut.key);
    return cut;
  }

  // A cut is judged by its right side, so the lowest key's sums are never read. In a sparse column most rows have that
  // key, and adding them would be slow as well as idle, since each addition waits for the last.
  template <int Width>
  void fill_histogram(const i32* keys, i32 lowest) {
    auto add = [histogram = histogram_.data(), occupied = occupied_.data(), moments = node_.moments.data(),
                channels = node_.channels.data()](size_t i, size_t key) {
      occupied[key] = -1;
      if constexpr (Width == kMoments) {
        store(histogram + key * Width, load<Real, Width>(histogram + key * Width) + moments[i]);
      } else {
        histogram[key * Width + channels[i]] += moments[i][0];
      }
    };
    const u32 n = node_.n;
    u32 n_lowest = 0;  // in a sample from all over the node, since tables often come sorted
    for (size_t j = 0; j < kTinyRows; j++) n_lowest += keys[j * (n / kTinyRows)] == lowest;
    if (n_lowest < kTinyRows / 4) {
#pragma GCC unroll 2
      for (size_t i = 0; i < n; i++) add(i, u32(keys[i]));
      return;
    }
    constexpr u32 kBatch = 1024;
    i32 others[kBatch + kLanes<i32>];
    for (u32 first = 0; first < n; first += kBatch) {
      size_t n_others = 0;
      Vector<i32> positions = lane_numbers<i32>() + i32(first);
      for (size_t i = first, end = std::min(n, first + kBatch); i < end; i += kLanes<i32>, positions += kLanes<i32>) {
        u32 bits = lane_bits((load(keys + i) > lowest) & (positions < i32(n)));
        store_chosen(others + n_others, positions, bits);
        n_others += std::popcount(bits);
      }
#pragma GCC unroll 4
      for (size_t j = 0; j < n_others; j++) add(u32(others[j]), u32(keys[others[j]]));
    }
    occupied_[lowest] = -1;
  }

  // Only the occupied slots are scanned and cleared, since most nodes leave most slots empty.
  template <int Width>
  Cut by_histogram(const i32* keys, i32 lowest, u32 n_keys, double floor) {
    using Sums = Vector<Real, Width>;
    fill_histogram<Width>(keys, lowest);
    Real *histogram = histogram_.data(), *running = running_.data();
    i8* occupied = occupied_.data();
    i32* slots = slots_.data();
    int n_slots = 0;
    for (u32 first = 0; first < n_keys; first += 64) {
      u64 bits = 0;
      for (int k = 0; k < 64; k += kVectorBytes) bits |= byte_bits(load(occupied + first + k)) << k;
      std::memset(occupied + first, 0, 64);
      // Eight at a time, needed or not: a loop of exact length would end on a mispredicted branch.
      i32* out = slots + n_slots;
      n_slots += std::popcount(bits);
      for (; bits; out += 8)
        for (int k = 0; k < 8; k++, bits &= bits - 1) out[k] = first + std::countr_zero(bits);
    }

    Sums sums{};
    for (int j = n_slots; j-- > 0;) {
      for (int k = 0; k < Width; k++) running[k * kRunningStride + j] = sums[k];
      Real* slot = histogram + size_t(slots[j]) * Width;
      sums += load<Real, Width>(slot);
      store(slot, Sums{});
    }

    auto [begin, end] = allowed_slots(keys, n_slots);
    int best = first_best<Real>(begin, end, floor, tolerance(), scores_.data(), [&](int first) {
      return gains<Width>([&](int k) { return load(running + k * kRunningStride + first); });
    });
    return best < 0 ? Cut{} : Cut{scores_[best], slots[best]};
  }

  // The occupied slots after which a cut leaves enough rows on both sides.
  std::pair<int, int> allowed_slots(const i32* keys, int n_slots) {
    u32 least = limits_.min_rows_leaf;
    if (least == 1) return {0, n_slots - 1};
    for (u32 i = 0; i < node_.n; i++) counts_[keys[i]]++;
    int begin = 0, end = 0;
    u32 n_left = 0;
    for (int j = 0; j < n_slots; j++) {
      n_left += std::exchange(counts_[slots_[j]], 0);
      begin += n_left < least;
      end += node_.n - n_left >= least;
    }
    return {begin, end};
  }

  // Leaves key << 32 | position in `sorted_`, ascending.
  void sort_rows(const i32* keys) {
    u32 n = node_.n;
    u64* order = order_.at_least(n);
    for (u32 i = 0; i < n; i++) order[i] = u64(keys[i]) << 32 | i;
    sorted_ = radix_sort<u64>({order, n}, spare_order_.at_least(n), [](u64 both) { return both >> 32; }).data();
  }

  // One sweep from the right finds the cost of every right side, and one from the left that of every left side.
  template <class Cost>
  Cut by_sweep(double floor) {
    u32 n = node_.n, least = limits_.min_rows_leaf;
    double least_weight = limits_.min_weight_leaf * node_.weight_scale;
    const u64* order = sorted_;
    auto key = [&](u32 i) { return i32(order[i] >> 32); };
    double* right_costs = right_costs_.at_least(n);
    Cost right{node_}, left{node_};
    for (u32 i = n - 1; i > 0; i--) {
      right.add(u32(order[i]));
      right_costs[i] = key(i) != key(i - 1) && right.weight >= least_weight ? right.cost() : kInfinity;
    }
    right.add(u32(order[0]));
    double whole = right.cost(), tied = tolerance();
    Cut cut;
    double left_excess = 0, mean = node_.total[1] / node_.total[0];
    for (u32 i = 1; i + least <= n; i++) {
      left.add(u32(order[i - 1]));
      if (direction_) left_excess += node_.moments[u32(order[i - 1])][1] - mean * node_.moments[u32(order[i - 1])][0];
      if (i < least || right_costs[i] == kInfinity || left.weight < least_weight) continue;
      if (direction_ * left_excess > 0) continue;
      double gain = whole - left.cost() - right_costs[i];
      if (gain > floor) cut = {gain, key(i - 1)}, floor = gain + tied;
    }
    return cut;
  }

  // The deviations add up to 0, so the left side's sums tell the gain.
  Cut by_sweep_of_several(double floor) {
    const SeveralTargets& targets = node_.several;
    const u32 n = node_.n, least = limits_.min_rows_leaf;
    const double whole = node_.total[0], least_weight = limits_.min_weight_leaf * node_.weight_scale;
    double *sums = right_costs_.at_least(targets.width()), weight = 0;
    std::fill_n(sums, targets.width(), 0);
    Cut cut;
    for (u32 i = 1; i + least <= n; i++) {
      u32 last = u32(sorted_[i - 1]), key = sorted_[i - 1] >> 32;
      weight += node_.moments[last][0];
      targets.add(sums, last, node_.moments[last][0]);
      double lighter = std::max(std::min(weight, whole - weight), whole * 1e-14);
      if (i < least || key == sorted_[i] >> 32 || lighter < least_weight) continue;
      double gain = targets.sum_of_squares(sums) * whole / (lighter * (whole - lighter));
      if (gain > floor) cut = {gain, i32(key)}, floor = gain + tolerance();
    }
    return cut;
  }

  static constexpr size_t kRunningStride = kMaxSlots + 16;
  const NodeTargets<Real>& node_;
  const Limits& limits_;
  size_t width_;  // the widest that these classes need
  Buffer<Real> histogram_{kMaxSlots * width_}, running_{kRunningStride * width_}, scores_{kMaxSlots};
  Buffer<i8> occupied_{kMaxSlots};
  Buffer<i32> slots_{kMaxSlots};
  Buffer<u32> counts_{kMaxSlots};
  Buffer<u64> order_, spare_order_;
  const u64* sorted_ = nullptr;  // one of those two
  Buffer<double> right_costs_;
  int direction_ = 0;
};

}  // namespace weald
