// What writing and reading must agree on to the bit. It is part of the file format, and can never change.
#pragma once

#include <bit>
#include <cmath>

#include "support/types.hpp"

namespace weald {

enum SplitFlag : u64 {
  kLeftSplits = 1,
  kRightSplits = 2,
  kMissingLeft = 4,
  kCategorical = 8,
  kListsMissingSide = 16,
  kAllFlags = 31
};

// A split's statistics as its children imply them. The grower's own are usually a rounding or two away.
struct Guess {
  Guess(double left_weight, double right_weight)
      : weight(left_weight + right_weight), left_share(left_weight / weight), right_share(right_weight / weight) {}

  double value(double left, double right) const { return left_share * left + right_share * right; }

  // The law of total variance.
  double impurity(double left, double right, double left_value, double right_value) const {
    double gap = left_value - right_value;
    return value(left, right) + (left_share * gap) * (right_share * gap);
  }

  double weight, left_share, right_share;
};

inline u64 bits_of(double x) { return std::bit_cast<u64>(x); }

// Processors disagree on the bits of a NaN.
inline u64 guessed_bits(double guess) { return std::isnan(guess) ? 0 : bits_of(guess); }

// Differences of 0, -1, 1, -2, ... become 0, 1, 2, 3, ..., so that the high bytes are zero.
inline u64 correction(u64 guess, u64 truth) { return (truth - guess) << 1 ^ -((truth - guess) >> 63); }
inline u64 corrected(u64 guess, u64 by) { return guess + (by >> 1 ^ -(by & 1)); }

inline u64 float_correction(double guess, double truth) { return correction(guessed_bits(guess), bits_of(truth)); }
inline double corrected_float(double guess, u64 by) {
  return std::bit_cast<double>(corrected(guessed_bits(guess), by));
}

}  // namespace weald
