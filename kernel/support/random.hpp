// SplitMix64: small, quick, and able to jump to any position, so that a row's draw does not depend on the threads.
#pragma once

#include "support/types.hpp"

namespace weald {

class Random {
 public:
  explicit Random(u64 seed) : state_(mix(seed)) {}

  u64 next() { return mix(state_ += kStep); }
  u64 at(u64 position) const { return mix(state_ + (position + 1) * kStep); }
  u32 below(u32 limit) { return (next() >> 32) * limit >> 32; }
  double uniform() { return (next() >> 11) * 0x1p-53; }

 private:
  static constexpr u64 kStep = 0x9e3779b97f4a7c15;
  static u64 mix(u64 z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  u64 state_;
};

}  // namespace weald
