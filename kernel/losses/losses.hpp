// The loops of the commonest losses. Scores lie output after output; so do derivatives, a pair for each row.
#pragma once

#include <span>

#include "support/types.hpp"

namespace weald {

// These two return the weighted sum of the losses, and write the derivatives. Weights and derivatives may be null.
double squared_error(std::span<const double> y, const double* scores, const double* weights, double* derivatives,
                     int n_threads);

// One output means two classes.
double log_loss(std::span<const i32> y, const double* scores, size_t n_outputs, const double* weights,
                double* derivatives, int n_threads);
void log_losses(std::span<const i32> y, const double* scores, size_t n_outputs, double* losses);

// Of each group, the lowest value with at least `level` of the weight at or below it, or halfway to the next where it
// is exactly that much. An empty group gets 0. Rows of other groups are passed over, and `weights` may be null.
void group_quantiles(std::span<const double> values, const double* weights, const i32* groups, double level,
                     std::span<double> quantiles);

}  // namespace weald
