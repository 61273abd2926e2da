// One feature's sums in a node. Only occupied bins are listed, so the work on a node shrinks with its rows.
#pragma once

#include "grow/rows/sums.hpp"

namespace weald {

// The occupied bins in ascending order, each with the sums of itself and all before it.
template <int Width>
struct BinList {
  u32* codes;
  std::array<i64*, Width> planes;  // one for each number of the sums
  u32 feature = 0, size = 0;
  u32 n_stored = 0;  // in a sparse table, how many of the node's rows do not have the default code

  const i64* hessians() const { return planes.back(); }

  Sums<Width> up_to(u32 i) const {
    Sums<Width> sums;
    for (int k = 0; k < Width; k++) sums[k] = planes[k][i];
    return sums;
  }
  Sums<Width> only(u32 i) const { return i ? up_to(i) - up_to(i - 1) : up_to(0); }
  void write(u32 i, u32 code, Sums<Width> sums) const {
    codes[i] = code;
    for (int k = 0; k < Width; k++) planes[k][i] = sums[k];
  }

  // Takes the occupied ones of `bins`, and leaves them zero.
  void take(Sums<Width>* bins, u32 n_codes) {
    const BinList own = *this;
    Sums<Width> running{};
    u32 n = 0;
    for (u32 code = 0; code < n_codes; code++) {
      own.write(n, code, running += bins[code]);
      n += counted_hessian(bins[code]) != 0;
      bins[code] = Sums<Width>{};
    }
    size = n;
  }

  // Histogram subtraction: turns a parent's list into one child's, given the other child's `bins`, and leaves those
  // zero. Unless `sibling` is null, the other child is listed there.
  void subtract(Sums<Width>* bins, BinList* sibling) {
    constexpr size_t kStep = kLanes<i64>, kBatch = 256, kAhead = 256 + kStep;
    const BinList parent = *this;
    Writer kept{codes, planes}, removed{};
    if (sibling) removed = {sibling->codes, sibling->planes};
    Sums<Width> running{};
    for (size_t first = 0; first < parent.size; first += kBatch) {
      size_t count = std::min(kBatch, parent.size - first);
      Sums<Width> so_far[kBatch];
      for (size_t i = 0; i < count; i++)
        so_far[i] = running += std::exchange(bins[parent.codes[first + i]], Sums<Width>{});
      for (size_t i = 0; i < count; i += kStep) {
        // Whole vectors, though the lanes past the end hold anything: a part of one costs more than the rest of a list.
        std::array some = gather_planes<Width>(reinterpret_cast<const i64*>(so_far + i), kStep);
        size_t at = first + i;
        // The next feature's list follows, and a wide table's lists are far from the cache.
        prefetch(parent.codes + at + kAhead);
        for (i64* plane : parent.planes) prefetch(plane + at + kAhead);
        auto some_codes = load<u32, kStep>(parent.codes + at);
        if (sibling) {
          for (i64* plane : removed.planes) prefetch(plane + removed.size + kAhead);
          removed.add(some_codes, some, count - i);
        }
        for (int k = 0; k < Width; k++)
          some[k] = (Longs)((Vector<u64>)load(parent.planes[k] + at) - (Vector<u64>)some[k]);
        kept.add(some_codes, some, count - i);
      }
    }
    size = kept.size;
    if (sibling) sibling->size = removed.size;
  }

  // The same where all the other child's rows have one code, which this child keeps too.
  void subtract_at(u32 code, Sums<Width> sums) const {
    const BinList own = *this;
    for (size_t i = 0; i < own.size; i += kLanes<i64>) {
      auto is_later = __builtin_convertvector((load<u32, kLanes<i64>>(own.codes + i)), Longs) >= i64(code);
      // Unsigned, because the lanes past the list's end may wrap.
      for (int k = 0; k < Width; k++)
        store(own.planes[k] + i, (Vector<u64>)load(own.planes[k] + i) - (Vector<u64>)(is_later & sums[k]));
    }
  }

 private:
  // Takes bins with their running sums, a vector at a time, and writes those that are occupied.
  struct Writer {
    u32* codes;
    std::array<i64*, Width> planes;
    u32 size = 0;
    Longs last{};

    void add(Vector<u32, kLanes<i64>> code, const std::array<Longs, Width>& sums, size_t count) {
      Longs hessian = sums.back();
      Longs before = shuffle<[](size_t k) { return k + kLanes<i64> - 1; }>(std::exchange(last, hessian), hessian);
      u32 occupied = lane_bits(hessian != before) & low_bits(count);
      store_chosen(codes + size, code, occupied);
      for (int k = 0; k < Width; k++) store_chosen(planes[k] + size, sums[k], occupied);
      size += std::popcount(occupied);
    }
  };
};

}  // namespace weald
