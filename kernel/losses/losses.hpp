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
  size_t y_stride = 0;  // from one output's targets to the next's
};

double squared_error(const LossTask<double>& task);
double absolute_error(const LossTask<double>& task);
double huber(const LossTask<double>& task, double delta);
double poisson(const LossTask<double>& task);

// Half the deviance, less what the score has no part in. A power of 2 gives the gamma loss.
double tweedie(const LossTask<double>& task, double power);

// Of several targets, where `y` lies as the scores do. Each is the mean over the outputs. The squared error and its
// derivatives are in each output's own unit.
double several_squared_errors(const LossTask<double>& task, const double* units);
double several_log_losses(const LossTask<double>& task);

// The mean over the outputs, each of which has a level.
double pinball(const LossTask<double>& task, const double* levels);

// One output means two classes.
double log_loss(const LossTask<i32>& task);
double exponential(const LossTask<i32>& task);

// Of each row.
void log_losses(std::span<const i32> y, const double* scores, size_t n_outputs, double* losses);

}  // namespace weald
