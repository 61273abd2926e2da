// Gradients and hessians quantised to integers. Then the order of addition cannot matter, and subtraction is exact.
#pragma once

#include <stdexcept>

#include "support/maths.hpp"

namespace weald {

// Over some rows: the gradient, and the hessian with the number of rows in the bits above it.
using Sums = Vector<i64, 2>;

// Over all rows, in floating point: what the units are chosen from.
struct Magnitudes {
  double sum_gradients = 0, sum_hessians = 0;  // of absolute values
  double sum_squares = 0;                      // of the gradients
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

  i64 one_row() const { return i64(1) << hessian_bits; }
  i64 n_rows(Sums sums) const { return sums[1] >> hessian_bits; }
  double hessian(Sums sums) const { return sums[1] & (one_row() - 1); }

  // What a step and a score, worked out from quantised sums, are worth.
  double real_step(double step) const { return step * (per_hessian / per_gradient); }
  double real_score(double score) const { return real_step(score) / per_gradient; }

  int hessian_bits = 51;
  double per_gradient = 1, per_hessian = 1;  // powers of two
  double noise = 0;                          // the gain that one needless leaf brings by chance
  double row_hessian = 1;                    // of a typical row
  bool all_zero = true;
};

}  // namespace weald
