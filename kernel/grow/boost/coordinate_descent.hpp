// Penalised least squares, for the linear base learner.
#pragma once

#include <cmath>
#include <span>

#include "support/pool.hpp"

namespace weald {

// Compressed columns of unit variance. Their means are taken off on the fly, which keeps them sparse.
struct Design {
  const i64* starts;
  const i32* rows;
  const double* values;
  std::span<const double> means;
};

// Moves the coefficients towards the least of (sum of weight * residual^2 + l2 |c|^2) / 2 + l1 |c|. The weights add
// up to 1, and the residuals, which it overwrites, have a weighted mean of 0.
inline void descend(const Design& design, const double* weights, double l1, double l2, double* residuals,
                    double* coefficients) {
  constexpr int kMostSweeps = 25;   // what is left over falls to the next round
  double lift = 0, first_move = 0;  // the true residuals are the stored ones plus `lift`
  for (int sweep = 0; sweep < kMostSweeps; sweep++) {
    checkpoint();
    double largest_move = 0;
    for (size_t j = 0; j < design.means.size(); j++) {
      double pull = coefficients[j] + lift * design.means[j];
      for (i64 i = design.starts[j]; i < design.starts[j + 1]; i++)
        pull += weights[design.rows[i]] * design.values[i] * residuals[design.rows[i]];
      double move = (pull - std::clamp(pull, -l1, l1)) / (1 + l2) - coefficients[j];
      if (move == 0) continue;
      for (i64 i = design.starts[j]; i < design.starts[j + 1]; i++)
        residuals[design.rows[i]] -= move * design.values[i];
      coefficients[j] += move, lift += move * design.means[j];
      largest_move = std::max(largest_move, std::abs(move));
    }
    if (sweep == 0) first_move = largest_move;
    if (largest_move <= first_move * 1e-3) return;
  }
}

}  // namespace weald
