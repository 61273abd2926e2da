// Statistics of the residuals in each leaf, for the losses that have no hessian.
#pragma once

#include <cmath>
#include <span>

#include "support/types.hpp"

namespace weald {

// Rows whose group is `n_groups` or more are passed over.
struct GroupedRows {
  std::span<const i32> groups;
  size_t n_groups;
  const double* weights;  // null if all are 1

  size_t group_of(size_t row) const { return std::min<size_t>(u32(groups[row]), n_groups); }
  double weight_of(size_t row) const { return weights ? weights[row] : 1; }
};

struct Residuals {
  const double* targets;
  const double* scores;  // null if all are 0
  bool as_sizes;

  double operator[](size_t row) const {
    double residual = scores ? targets[row] - scores[row] : targets[row];
    return as_sizes ? std::abs(residual) : residual;
  }
};

// Of each group, the lowest value with at least `level` of the weight at or below it, or halfway to the next where it
// is exactly that much. An empty group gets 0.
void group_quantiles(Residuals values, GroupedRows rows, double level, double* quantiles, int n_threads);

// For each group, two sums: of the weights, and of the weights times how far each value is from the group's centre, as
// a share of `reach` between -1 and 1. Each term is multiplied by `scale` and made whole, so the order cannot matter.
void clipped_sums(Residuals values, GroupedRows rows, const double* centres, double reach, double scale, i64* sums,
                  int n_threads);

}  // namespace weald
