// Where values fall among ascending edges.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "support/simd.hpp"

namespace weald {

// Edges with a copy that is rounded down to float, which a float compares with as it does with the exact ones.
class Edges {
 public:
  Edges() = default;
  explicit Edges(std::vector<double> ascending) : exact_(std::move(ascending)) {
    for (double edge : exact_) {
      float near = edge;
      narrow_.push_back(near <= edge ? near : std::nextafter(near, -std::numeric_limits<float>::infinity()));
    }
  }

  std::span<const double> exact() const { return exact_; }

  // For each value, how many edges are below it. NaN gives 0. Both arrays need room up to a multiple of 64.
  void rank(const double* values, size_t count, u32* ranks) const { rank_among<double>(exact_, values, count, ranks); }
  void rank(const float* values, size_t count, u32* ranks) const { rank_among<float>(narrow_, values, count, ranks); }

 private:
  template <class Real>
  static void rank_among(std::span<const Real> edges, const Real* values, size_t count, u32* ranks) {
    edges.size() <= 10 * kLanes<Real> ? by_counting(edges, values, count, ranks)
                                      : by_halving(edges, values, count, ranks);
  }

  template <class Real>
  static void by_counting(std::span<const Real> edges, const Real* values, size_t count, u32* ranks) {
    constexpr size_t kWidth = kLanes<Real>, kVectors = 4;
    for (size_t i = 0; i < count; i += kVectors * kWidth) {
      Vector<Real> some[kVectors];
      decltype(some[0] > some[0]) below[kVectors] = {};
      for (size_t v = 0; v < kVectors; v++) some[v] = load(values + i + v * kWidth);
      for (Real edge : edges)
        for (size_t v = 0; v < kVectors; v++) below[v] = some[v] > edge ? below[v] + 1 : below[v];
      for (size_t v = 0; v < kVectors; v++)
        store(ranks + i + v * kWidth, __builtin_convertvector(below[v], Vector<u32, kWidth>));
    }
  }

  template <class Real>
  static void by_halving(std::span<const Real> edges, const Real* values, size_t count, u32* ranks) {
    constexpr int kAbreast = 8;  // binary searches in step, so that their loads overlap
    for (size_t i = 0; i < count; i += kAbreast) {
      const Real* at[kAbreast];
      std::fill_n(at, kAbreast, edges.data());
      for (size_t length = edges.size(); length > 1; length -= length / 2) {
        size_t half = length / 2;
#pragma GCC unroll 8
        for (int k = 0; k < kAbreast; k++) at[k] += half & -size_t(values[i + k] > at[k][half - 1]);
      }
      for (int k = 0; k < kAbreast; k++) ranks[i + k] = at[k] - edges.data() + (values[i + k] > *at[k]);
    }
  }

  std::vector<double> exact_;
  std::vector<float> narrow_;
};

}  // namespace weald
