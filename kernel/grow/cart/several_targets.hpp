// The targets of a node's rows, where each row has several. A cut gains the sum of what it gains for each.
#pragma once

#include <vector>

#include "support/simd.hpp"

namespace weald {

class SeveralTargets {
 public:
  // Sums go four targets at a time on every processor, which keeps their order and so their bits.
  static constexpr u32 kStep = 4;
  using Some = Vector<double, kStep>;

  // `table` has `count` numbers for each row, all of a like size.
  SeveralTargets(const double* table, u32 count)
      : table_(table), count_(count), width_(ceil_div(count, kStep) * kStep) {}

  u32 count() const { return count_; }
  u32 width() const { return width_; }

  // Writes the means, and returns the weighted sum of the squared deviations: exactly 0 if the rows are all alike.
  template <class Real>
  double summarise(const u32* rows, const Real* weights, u32 n, double weight, double* means) {
    const double* first = of(rows[0]);
    std::fill_n(means, count_, 0);
    for (u32 i = 1; i < n; i++)
      for (u32 k = 0; k < count_; k++) means[k] += weights[i] * (of(rows[i])[k] - first[k]);
    for (u32 k = 0; k < count_; k++) means[k] = first[k] + means[k] / weight;

    double* deviations = deviations_.at_least(size_t(n) * width_);
    Some squares{};
    for (u32 i = 0; i < n; i++, deviations += width_) {
      for (u32 k = 0; k < count_; k++) deviations[k] = of(rows[i])[k] - means[k];
      for (u32 k = 0; k < width_; k += kStep) squares += square(deviations + k) * double(weights[i]);
    }
    return total(squares);
  }

  // From the means of the node that was last summarised, with zeros up to the width.
  const double* deviations(u32 i) const { return deviations_.data() + size_t(i) * width_; }

  void add(double* sums, u32 i, double weight) const {
    for (u32 k = 0; k < width_; k += kStep)
      store(sums + k, load<double, kStep>(sums + k) + load<double, kStep>(deviations(i) + k) * weight);
  }

  double sum_of_squares(const double* sums) const {
    Some squares{};
    for (u32 k = 0; k < width_; k += kStep) squares += square(sums + k);
    return total(squares);
  }

 private:
  const double* of(u32 row) const { return table_ + size_t(row) * count_; }
  static Some square(const double* from) { return load<double, kStep>(from) * load<double, kStep>(from); }
  static double total(Some some) { return (some[0] + some[1]) + (some[2] + some[3]); }

  const double* table_;
  u32 count_, width_;
  Buffer<double> deviations_;
};

}  // namespace weald
