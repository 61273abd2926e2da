// The loops of the commonest losses. Scores lie output after output; so do derivatives, a pair for each row.
#pragma once

#include <span>

#include "support/types.hpp"

namespace weald {

void squared_error_derivatives(std::span<const double> y, const double* scores, double* derivatives, int n_threads);

// One output means two classes.
void log_loss_derivatives(std::span<const i32> y, const double* scores, size_t n_outputs, double* derivatives,
                          int n_threads);
void log_losses(std::span<const i32> y, const double* scores, size_t n_outputs, double* losses);

// Of each group, the lowest value with at least `level` of the weight at or below it, or halfway to the next where it
// is exactly that much. An empty group gets 0. Rows of other groups are passed over, and `weights` may be null.
void group_quantiles(std::span<const double> values, const double* weights, const i32* groups, double level,
                     std::span<double> quantiles);

}  // namespace weald
