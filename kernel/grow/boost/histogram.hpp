// A node's sums by feature and bin. Only occupied bins are listed, so the work on a node shrinks with its rows.
#pragma once

#include <vector>

#include "grow/boost/sums.hpp"

namespace weald {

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

  // Removes some rows, whose sums are `bins`, and leaves those zero. Unless `part` is null, they are listed there.
  template <class Part>
  void give_up(Sums* bins, Part part) {
    constexpr bool kListed = !std::is_null_pointer_v<Part>;
    BinList own = *this, other{};
    if constexpr (kListed) other = *part;
    i64 gradient = 0, hessian = 0, before = 0;
    size_t n_kept = 0, n_given = 0;
    for (size_t i = 0; i < own.size; i++) {
      u32 code = own.codes[i];
      i64 bin_hessian = bins[code][1];
      gradient += bins[code][0], hessian += bin_hessian;
      bins[code] = Sums{};
      i64 rest = own.hessians[i] - hessian;
      own.write(n_kept, code, own.gradients[i] - gradient, rest);
      n_kept += rest != before;
      before = rest;
      if constexpr (kListed) other.write(n_given, code, gradient, hessian), n_given += bin_hessian != 0;
    }
    size = n_kept;
    if constexpr (kListed) part->size = n_given;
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
