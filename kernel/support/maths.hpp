// Arithmetic that gives the same bits on every machine, which the C library's exp and log do not.
#pragma once

#include <cmath>
#include <numbers>

#include "support/simd.hpp"

namespace weald {

// Adding this rounds a number under 2^51 to a whole one and leaves it in the low bits: a conversion that AVX2 lacks.
constexpr double kRounder = 0x1.8p52;
constexpr i64 kRounderBits = std::bit_cast<i64>(kRounder);

inline Longs to_longs(Doubles real) { return (Longs)(real + kRounder) - kRounderBits; }
inline Doubles to_doubles(Longs whole) { return (Doubles)(whole + kRounderBits) - kRounder; }

// Saturates at exp(-708) and exp(708), so the result is positive and finite.
inline Doubles exp_of(Doubles x) {
  constexpr double kLn2High = 0x1.62e42feep-1, kLn2Low = 0x1.a39ef35793c76p-33;
  x = smaller(broadcast(708.0), larger(broadcast(-708.0), x));
  Doubles rounded = x * std::numbers::log2e + kRounder, twos = rounded - kRounder;
  Doubles r = x - twos * kLn2High - twos * kLn2Low, r2 = r * r;
  // Taylor's series to the 13th power, as two chains that run side by side.
  Doubles even = broadcast(1.0 / 479001600), odd = broadcast(1.0 / 6227020800);
  for (double factorial : {3628800.0, 40320.0, 720.0, 24.0, 2.0}) even = even * r2 + 1 / factorial;
  for (double factorial : {39916800.0, 362880.0, 5040.0, 120.0, 6.0}) odd = odd * r2 + 1 / factorial;
  Doubles series = 1 + (r + r2 * (even + r * odd));
  return series * (Doubles)(((Vector<u64>)rounded + 1023) << 52);
}

// For positive finite x, of one number or a vector. Zero gives about -709.
template <class Real, class Whole>
Real log_as(Real x) {
  constexpr i64 kRootHalfBits = std::bit_cast<i64>(std::numbers::sqrt2 / 2);
  Whole bits = std::bit_cast<Whole>(x), twos = (bits - kRootHalfBits) >> 52;
  Real near_one = std::bit_cast<Real>(bits - (twos << 52));
  Real s = (near_one - 1) / (near_one + 1), s2 = s * s, series = s2 * (2.0 / 21);
  for (int power = 19; power > 1; power -= 2) series = (series + 2.0 / power) * s2;
  return (std::bit_cast<Real>(twos + kRounderBits) - kRounder) * std::numbers::ln2 + (2 * s + s * series);
}
inline double log_of(double x) { return log_as<double, i64>(x); }
inline Doubles log_of(Doubles x) { return log_as<Doubles, Longs>(x); }

// The power of two that brings x >= 0 into [1, 2). Multiplying by it loses nothing.
inline double unit_scale(double x) {
  i64 exponent = std::clamp<i64>(std::bit_cast<i64>(x) >> 52, 128, 2045);
  return std::bit_cast<double>((2046 - exponent) << 52);
}

// A Real is above this exactly when it is above x.
template <class Real>
Real round_down(double x) {
  Real near = x;
  return near <= x ? near : std::nextafter(near, -std::numeric_limits<Real>::infinity());
}

// A threshold with low <= threshold < high: halfway, and finite wherever it can be.
inline double midpoint(double low, double high) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  if (std::isinf(low) && std::isinf(high)) return 0;
  double middle = std::clamp(low / 2 + high / 2, -kLargest, kLargest);
  return low <= middle && middle < high ? middle : low;
}

}  // namespace weald
