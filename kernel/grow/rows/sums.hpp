// Gradients and hessians quantised to integers. Then the order of addition cannot matter, and subtraction is exact.
#pragma once

#include <stdexcept>

#include "support/maths.hpp"

namespace weald {

// Over some rows: Width - 1 gradients, and then the hessian with the number of rows in the bits above it.
template <int Width>
using Sums = Vector<i64, Width>;

// The widths in use: one gradient, or as many as make a bin one cache line, for a tree with vector leaves.
constexpr int kScalar = 2, kSketch = 8;

template <class AnySums>
i64 counted_hessian(const AnySums& sums) {
  return sums[sizeof sums / sizeof(i64) - 1];
}

// Over all rows, in floating point: what the units are chosen from.
struct Magnitudes {
  double sum_gradients = 0, sum_hessians = 0;  // of absolute values
  double sum_squares = 0;                      // of the gradients
  double most_gradient = 0, most_hessian = 0;  // of one row, or of one copy of a repeated row

  void add(const Magnitudes& more) {
    sum_gradients += more.sum_gradients, sum_hessians += more.sum_hessians, sum_squares += more.sum_squares;
    most_gradient = std::max(most_gradient, more.most_gradient);
    most_hessian = std::max(most_hessian, more.most_hessian);
  }
};

// Narrow sums pack a gradient, a count and a hessian into 64 bits, which hold those of kRows rows. They halve a
// histogram and so fill it faster. They serve only the search for splits.
struct Narrow {
  static constexpr int kRowBits = 12, kGradientBits = 14, kHessianBits = 13;
  static constexpr size_t kRows = (1 << kRowBits) - 1;
  static constexpr int kCountShift = kRowBits + kHessianBits, kGradientShift = kCountShift + kRowBits;
  static_assert(kGradientShift + kRowBits + kGradientBits + 1 == 64);  // with the sign

  // Fewer rows would gain nothing, since their time goes into scanning the bins.
  static constexpr double kFewestRows = 1 << 15;
  // Of the largest row over the mean row, which so keeps about 5 bits or more.
  static constexpr double kMostSpread = 256;

  static Longs pack(Longs gradient, Longs hessian) {
    return gradient * (i64(1) << kGradientShift) + (i64(1) << kCountShift) + hessian;
  }
  template <class Whole>
  static std::pair<Whole, Whole> unpack(Whole packed, int hessian_bits) {
    Whole count = packed >> kCountShift & kRows, hessian = packed & ((1 << kCountShift) - 1);
    return {packed >> kGradientShift, count << hessian_bits | hessian};
  }
};

// The scales by which one tree's gradients and hessians are quantised.
struct Units {
  Units() = default;
  Units(const Magnitudes& all, u64 n_rows) : hessian_bits(std::min(51, 63 - int(std::bit_width(n_rows)))) {
    if (!std::isfinite(all.sum_gradients + all.sum_hessians))
      throw std::invalid_argument("The loss's gradient or hessian is not finite. Check the loss, or scale y down.");
    // Each sum stays under half of its room. The other half is for rounding, and for hessians raised to one unit.
    per_gradient = unit_scale(all.sum_gradients) * 0x1p49;
    per_hessian = std::ldexp(unit_scale(all.sum_hessians), hessian_bits - 2);
    all_zero = all.sum_gradients == 0;
    if (all.sum_hessians == 0) return;
    // Kept to a few bits, so that the order in which the magnitudes were added does not show.
    noise = all.sum_squares * per_gradient * per_gradient / (all.sum_hessians * per_hessian);
    noise = std::bit_cast<double>((std::bit_cast<u64>(noise) + (u64(1) << 43)) >> 44 << 44);
    row_hessian = 1 / unit_scale(all.sum_hessians * per_hessian / n_rows * std::numbers::sqrt2);
  }

  // Those of narrow sums, unless an outlier or an uneven weight would leave the other rows too few bits.
  Units narrowed(const Magnitudes& all, double n_copies) const {
    auto is_even = [=](double most, double sum) {
      return sum > 0 && unit_scale(sum) <= unit_scale(most * n_copies / Narrow::kMostSpread);
    };
    if (!is_even(all.most_gradient, all.sum_gradients) || !is_even(all.most_hessian, all.sum_hessians)) return *this;
    Units narrow = *this;
    narrow.is_narrow = true;
    narrow.per_gradient = std::min(per_gradient, std::ldexp(unit_scale(all.most_gradient), Narrow::kGradientBits - 1));
    narrow.per_hessian = std::min(per_hessian, std::ldexp(unit_scale(all.most_hessian), Narrow::kHessianBits - 1));
    double gradients = narrow.per_gradient / per_gradient, hessians = narrow.per_hessian / per_hessian;
    narrow.noise *= gradients * gradients / hessians, narrow.row_hessian *= hessians;
    return narrow;
  }

  i64 one_row() const { return i64(1) << hessian_bits; }
  i64 n_rows(const auto& sums) const { return counted_hessian(sums) >> hessian_bits; }
  double hessian(const auto& sums) const { return counted_hessian(sums) & (one_row() - 1); }

  // What a step and a score, worked out from quantised sums, are worth.
  double real_step(double step) const { return step * (per_hessian / per_gradient); }
  double real_score(double score) const { return real_step(score) / per_gradient; }

  int hessian_bits = 51;
  double per_gradient = 1, per_hessian = 1;  // powers of two
  double noise = 0;                          // the gain that one needless leaf brings by chance
  double row_hessian = 1;                    // of a typical row
  bool all_zero = true, is_narrow = false;
};

}  // namespace weald
