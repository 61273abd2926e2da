// The best cut of a node's rows by a whole-number key: rows with key <= cut go left.
//
// Numbers, missing values, categories and random thresholds all come down to this. Sorting serves every case; for
// Gini and squared error, tiny nodes and short ranges of keys have quicker ways to the same answer.
#pragma once

#include <numeric>
#include <utility>

#include "grow/cart/running_costs.hpp"
#include "grow/grower.hpp"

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

  CutSearch(const NodeTargets<Real>& node, const Limits& limits) : node_(node), limits_(limits) {}

  // Gains closer than this are tied, and the first wins. Rounding would otherwise pick by the order of the rows.
  double tolerance() const { return node_.cost * 1e-12; }

  // The best cut, if it gains more than `floor`. Keys are in [0, n_keys).
  Cut best(const i32* keys, u32 n_keys, double floor) {
    bool few_rows = node_.n <= kTinyRows;
    if (few_rows || n_keys <= kMaxSlots) {
      auto quickly = [&]<int Width>() {
        return few_rows ? by_lanes<Width>(keys, floor) : by_histogram<Width>(keys, n_keys, floor);
      };
      if (node_.criterion == Criterion::squared_error) return quickly.template operator()<kMoments>();
      if (size_t n_channels = node_.channel_totals.size(); node_.criterion == Criterion::gini) {
        if (n_channels <= 4) return quickly.template operator()<4>();
        if (n_channels <= 8) return quickly.template operator()<8>();
        if (n_channels <= kMaxWidth) return quickly.template operator()<kMaxWidth>();
      }
    }
    sort_rows(keys, n_keys);
    switch (node_.criterion) {
      case Criterion::gini:
        return by_sweep<GiniCost<Real>>(floor);
      case Criterion::entropy:
        return by_sweep<EntropyCost<Real>>(floor);
      case Criterion::squared_error:
        return by_sweep<SquaredCost<Real>>(floor);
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

  // The gains of several cuts, where left(k) gives sum k of their left sides.
  template <int Width, class Left>
  Reals gains(Left left) const {
    Real weight = node_.total[0];
    Reals left_weight{}, spread{};
    auto add_spread = [&](Reals left_sum, Real sum) {
      Reals excess = left_sum * weight - left_weight * sum;
      spread += excess * excess;
    };
    if constexpr (Width == kMoments) {
      left_weight = left(0);
      add_spread(left(1), node_.total[1]);
    } else {
      for (int k = 0; k < n_sums<Width>(); k++) left_weight += left(k);
      for (int k = 0; k < n_sums<Width>(); k++) add_spread(left(k), node_.channel_totals[k]);
    }
    // A side that is lighter than the rounding error of the whole must not divide that error by zero.
    Reals lighter = smaller(left_weight, weight - left_weight), safe = larger(lighter, broadcast(weight * Real(1e-14)));
    Reals gain = spread / (safe * (weight - safe) * weight);
    Real least = limits_.min_weight_leaf * node_.weight_scale;
    return least > 0 ? (lighter >= least ? gain : kNoGain) : gain;
  }

  // Each lane tries one row's key as the cut: no histogram, and no branch that depends on the data.
  template <int Width>
  Cut by_lanes(const i32* keys, double floor) {
    using Keys = Vector<i32, kLanes<Real>>;
    int n = node_.n;
    Real least_rows = limits_.min_rows_leaf, *scores = scores_.data();
    int best = first_best<Real>(0, n, floor, tolerance(), scores, [&](int first) {
      Keys cuts = load<i32, kLanes<Real>>(keys + first);
      Reals left[Width] = {}, n_left{};
      for (int i = 0; i < n; i++) {
        Reals goes_left = __builtin_convertvector((cuts >= keys[i]) & 1, Reals);
        n_left += goes_left;
        if constexpr (Width == kMoments) {
          left[0] += goes_left * node_.moments[i][0];
          left[1] += goes_left * node_.moments[i][1];
        } else {
          left[node_.channels[i]] += goes_left * node_.moments[i][0];
        }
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

  // Only the occupied slots are scanned and cleared, since most nodes leave most slots empty.
  template <int Width>
  Cut by_histogram(const i32* keys, u32 n_keys, double floor) {
    using Sums = Vector<Real, Width>;
    Real *histogram = histogram_.data(), *running = running_.data();
    i8* occupied = occupied_.data();
    const Moments* moments = node_.moments.data();
    const u32* channels = node_.channels.data();
    for (u32 i = 0, n = node_.n; i < n; i++) {
      size_t key = keys[i];
      occupied[key] = -1;
      if constexpr (Width == kMoments) {
        store(histogram + key * Width, load<Real, Width>(histogram + key * Width) + moments[i]);
      } else {
        histogram[key * Width + channels[i]] += moments[i][0];
      }
    }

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
    for (int j = 0; j < n_slots; j++) {
      Real* slot = histogram + size_t(slots[j]) * Width;
      sums += load<Real, Width>(slot);
      store(slot, Sums{});
      for (int k = 0; k < Width; k++) running[k * kRunningStride + j] = sums[k];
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

  // Leaves key << 32 | position in `order_`, ascending.
  void sort_rows(const i32* keys, u32 n_keys) {
    u32 n = node_.n;
    u64* order = order_.at_least(n);
    for (u32 i = 0; i < n; i++) order[i] = u64(keys[i]) << 32 | i;
    if (n < 48) return std::sort(order, order + n);
    int key_bits = std::bit_width(n_keys), n_passes = ceil_div(key_bits, n < 2048 ? 8 : 11);
    int digit_bits = ceil_div(key_bits, n_passes);
    u32 starts[(1 << 11) + 1], mask = (1 << digit_bits) - 1;
    for (int pass = 0, shift = 32; pass < n_passes; pass++, shift += digit_bits) {
      u64 *from = order_.data(), *to = spare_order_.at_least(n);
      std::fill_n(starts, mask + 2, 0);
      for (u32 i = 0; i < n; i++) starts[(from[i] >> shift & mask) + 1]++;
      std::partial_sum(starts, starts + mask + 1, starts);
      for (u32 i = 0; i < n; i++) to[starts[from[i] >> shift & mask]++] = from[i];
      std::swap(order_, spare_order_);
    }
  }

  // One sweep from the right prices every right side, and one from the left prices every left side.
  template <class Cost>
  Cut by_sweep(double floor) {
    u32 n = node_.n, least = limits_.min_rows_leaf;
    double least_weight = limits_.min_weight_leaf * node_.weight_scale;
    const u64* order = order_.data();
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
    for (u32 i = 1; i + least <= n; i++) {
      left.add(u32(order[i - 1]));
      if (i < least || right_costs[i] == kInfinity || left.weight < least_weight) continue;
      double gain = whole - left.cost() - right_costs[i];
      if (gain > floor) cut = {gain, key(i - 1)}, floor = gain + tied;
    }
    return cut;
  }

  static constexpr size_t kRunningStride = kMaxSlots + 16;
  const NodeTargets<Real>& node_;
  const Limits& limits_;
  Buffer<Real> histogram_{kMaxSlots * kMaxWidth}, running_{kRunningStride * kMaxWidth}, scores_{kMaxSlots};
  Buffer<i8> occupied_{kMaxSlots};
  Buffer<i32> slots_{kMaxSlots};
  Buffer<u32> counts_{kMaxSlots};
  Buffer<u64> order_, spare_order_;
  Buffer<double> right_costs_;
};

}  // namespace weald
