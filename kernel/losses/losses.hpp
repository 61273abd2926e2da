// The built-in losses. Scores lie output after output; so do derivatives, a gradient and a hessian for each row.
#pragma once

#include <span>

#include "support/types.hpp"

namespace weald {

// Each loss returns its weighted sum over the rows, and writes its derivatives on the way.
template <class Target>
struct LossTask {
  std::span<const Target> y;
  const double* scores;
  size_t n_outputs;
  const double* weights;  // null if all are 1
  double* derivatives;    // null if they are not wanted
  int n_threads;
};

double squared_error(const LossTask<double>& task);
double absolute_error(const LossTask<double>& task);
double huber(const LossTask<double>& task, double delta);
double poisson(const LossTask<double>& task);

// The mean over the outputs, each of which has a level.
double pinball(const LossTask<double>& task, const double* levels);

// One output means two classes.
double log_loss(const LossTask<i32>& task);
double exponential(const LossTask<i32>& task);

// Of each row.
void log_losses(std::span<const i32> y, const double* scores, size_t n_outputs, double* losses);

}  // namespace weald
