// The rows that a tree learns from, kept in order of the node that they have reached.
#pragma once

#include "support/simd.hpp"

namespace weald {

// Real is float where that is exact, which is for class labels under bootstrap counts; otherwise it is double.
template <class Real>
struct Samples {
  u32* rows;
  Real *weights, *targets;

  Samples from(size_t first) const { return {rows + first, weights + first, targets + first}; }

  // Puts those of the first n whose key is at most `cut` before the others, in their order, and counts them.
  u32 partition(u32 n, const i32* keys, i32 cut, Samples spare) const {
    const Samples own = *this;
    // Whole vectors are written, which runs into the next node.
    u32 next_rows[kStep];
    Real next_weights[kStep], next_targets[kStep];
    const Samples next{next_rows, next_weights, next_targets};
    own.from(n).copy_step(next);
    size_t n_left = 0, n_right = 0;
    for (u32 i = 0; i < n; i += kStep) {
      u32 inside = low_bits(std::min<u32>(n - i, kStep)), left = lane_bits(load(keys + i) <= cut) & inside;
      own.from(i).copy_chosen(inside ^ left, spare.from(n_right));
      own.from(i).copy_chosen(left, own.from(n_left));
      n_left += std::popcount(left), n_right += std::popcount(inside ^ left);
    }
    for (u32 i = 0; i < n_right; i += kStep) spare.from(i).copy_step(own.from(n_left + i));
    next.copy_step(own.from(n));
    return n_left;
  }

 private:
  static constexpr u32 kStep = kLanes<u32>;

  void copy_step(Samples to) const {
    store(to.rows, load(rows));
    for (u32 i = 0; i < kStep; i += kLanes<Real>)
      store(to.weights + i, load(weights + i)), store(to.targets + i, load(targets + i));
  }

  void copy_chosen(u32 bits, Samples to) const {
    store_chosen(to.rows, load(rows), bits);
    for (u32 i = 0; i < kStep; i += kLanes<Real>) {
      u32 some = bits >> i & low_bits(kLanes<Real>), before = std::popcount(bits & low_bits(i));
      store_chosen(to.weights + before, load(weights + i), some);
      store_chosen(to.targets + before, load(targets + i), some);
    }
  }
};

template <class Real>
class SampleRoom {
 public:
  Samples<Real> at_least(size_t n) { return {rows_.at_least(n), weights_.at_least(n), targets_.at_least(n)}; }

 private:
  Buffer<u32> rows_;
  Buffer<Real> weights_, targets_;
};

}  // namespace weald
