// A node's sums by feature and bin. Only occupied bins are listed, so the work on a node shrinks with its rows.
#pragma once

#include <vector>

#include "grow/rows/sums.hpp"

namespace weald {

// Takes bins with their running sums, a vector at a time, and writes those that are occupied.
struct ListWriter {
  u32* codes;
  i64 *gradients, *hessians;
  u32 size = 0;
  Longs last{};

  void add(Vector<u32, kLanes<i64>> code, Longs gradient, Longs hessian, size_t count) {
    Longs before = shuffle<[](size_t k) { return k + kLanes<i64> - 1; }>(std::exchange(last, hessian), hessian);
    u32 occupied = lane_bits(hessian != before) & low_bits(count);
    store_chosen(codes + size, code, occupied);
    store_chosen(gradients + size, gradient, occupied);
    store_chosen(hessians + size, hessian, occupied);
    size += std::popcount(occupied);
  }
};

// One feature's occupied bins in ascending order, each with the sums of itself and all before it.
struct BinList {
  u32* codes;
  i64 *gradients, *hessians;
  u32 size;

  Sums up_to(u32 i) const { return Sums{gradients[i], hessians[i]}; }
  Sums only(u32 i) const { return i ? up_to(i) - up_to(i - 1) : up_to(0); }
  void write(u32 i, u32 code, i64 gradient, i64 hessian) {
    codes[i] = code, gradients[i] = gradient, hessians[i] = hessian;
  }

  // Takes the occupied ones of `bins`, and leaves them zero.
  void take(Sums* bins, u32 n_codes) {
    BinList own = *this;
    i64 gradient = 0, hessian = 0;
    u32 n = 0;
    for (u32 code = 0; code < n_codes; code++) {
      gradient += bins[code][0], hessian += bins[code][1];
      own.write(n, code, gradient, hessian);
      n += bins[code][1] != 0;
      bins[code] = Sums{};
    }
    size = n;
  }

  // Histogram subtraction: turns a parent's list into one child's, given the other child's `bins`, and leaves those
  // zero. Unless `sibling` is null, the other child is listed there.
  void subtract(Sums* bins, BinList* sibling) {
    constexpr size_t kWidth = kLanes<i64>, kBatch = 256, kAhead = 256 + kWidth;
    const BinList parent = *this;
    ListWriter kept{codes, gradients, hessians}, removed{};
    if (sibling) removed = {sibling->codes, sibling->gradients, sibling->hessians};
    Sums running{};
    for (size_t first = 0; first < parent.size; first += kBatch) {
      size_t count = std::min(kBatch, parent.size - first);
      Sums so_far[kBatch];
      for (size_t i = 0; i < count; i++) so_far[i] = running += std::exchange(bins[parent.codes[first + i]], Sums{});
      for (size_t i = 0; i < count; i += kWidth) {
        auto [gradient, hessian] = gather_pairs(reinterpret_cast<const i64*>(so_far + i), count - i);
        size_t at = first + i;
        // The next feature's list follows, and a wide table's lists are far from the cache.
        prefetch(parent.codes + at + kAhead), prefetch(parent.gradients + at + kAhead),
            prefetch(parent.hessians + at + kAhead);
        if (sibling)
          prefetch(removed.gradients + removed.size + kAhead), prefetch(removed.hessians + removed.size + kAhead);
        auto some_codes = load<u32, kWidth>(parent.codes + at);
        if (sibling) removed.add(some_codes, gradient, hessian, count - i);
        kept.add(some_codes, load(parent.gradients + at) - gradient, load(parent.hessians + at) - hessian, count - i);
      }
    }
    size = kept.size;
    if (sibling) sibling->size = removed.size;
  }
};

struct Histogram {
  Buffer<u32> codes;
  Buffer<i64> gradients, hessians;
  std::vector<BinList> lists;

  size_t n_entries() const {
    size_t n = 0;
    for (const BinList& list : lists) n += list.size;
    return n;
  }
};

// Histograms are reused, because fresh pages would cost more than filling them.
class HistogramPool {
 public:
  struct Return {
    HistogramPool* pool;
    void operator()(Histogram* histogram) const {
      pool->spare_.emplace(pool->first_with_room(histogram->codes.size()), histogram);
    }
  };
  using Lease = std::unique_ptr<Histogram, Return>;

  // With room for most_bins(feature) in each list.
  template <class MostBins>
  Lease lease(u32 n_features, MostBins most_bins) {
    constexpr size_t kOverrun = kLanes<i64>;
    size_t size = 0;
    for (u32 feature = 0; feature < n_features; feature++) size += most_bins(feature) + kOverrun;
    std::unique_ptr<Histogram> found = std::make_unique<Histogram>();
    if (!spare_.empty()) {
      auto nearest = std::min(first_with_room(size), spare_.end() - 1);
      found = std::move(*nearest);
      spare_.erase(nearest);
    }
    BinList next{found->codes.at_least(size), found->gradients.at_least(size), found->hessians.at_least(size), 0};
    found->lists.resize(n_features);
    for (u32 feature = 0; feature < n_features; feature++) {
      found->lists[feature] = next;
      size_t room = most_bins(feature) + kOverrun;
      next.codes += room, next.gradients += room, next.hessians += room;
    }
    return Lease(found.release(), Return{this});
  }

 private:
  using Spares = std::vector<std::unique_ptr<Histogram>>;
  Spares::iterator first_with_room(size_t size) {
    return std::ranges::partition_point(spare_, [=](const auto& spare) { return spare->codes.size() < size; });
  }
  Spares spare_;  // by ascending room
};

}  // namespace weald
