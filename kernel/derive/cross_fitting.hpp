// Features that learn from the target. Many fits are made, each on some of the rows, and each row takes its value from
// a fit that did not see it.
#pragma once

#include <algorithm>
#include <numeric>

#include "derive/ridge.hpp"

namespace weald {

struct CrossFits {
  size_t n_rows, n_fits, n_folds;
  const double* targets;
  const double* weights;
  const u8* teaches;      // rows x fits. The last fit is the one that the model keeps.
  const double* priors;   // each fit's mean target
  const i32* fit_of_row;  // folds x rows, or -1 if no fit may speak for the row

  double weight(size_t row, size_t fit) const { return teaches[row * n_fits + fit] * weights[row]; }
};

// Writes, for each fold and row, how far the mean target of the row's key lies above the prior, shrunk by `smoothing`
// rows' weight, and the weight of that key. Then the same for each key, by the last fit.
inline void cross_fit_means(const CrossFits& fits, const i32* keys, size_t n_keys, double smoothing, double* row_means,
                            double* row_weights, double* key_means, double* key_weights) {
  std::vector<u32> ends(n_keys + 1), rows(fits.n_rows);
  for (size_t row = 0; row < fits.n_rows; row++) ends[keys[row] + 1]++;
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (size_t row = 0; row < fits.n_rows; row++) rows[ends[keys[row]]++] = row;

  std::vector<double> sums(fits.n_fits), totals(fits.n_fits);
  for (size_t key = 0, begin = 0; key < n_keys; begin = ends[key++]) {
    std::span own(rows.data() + begin, ends[key] - begin);
    std::ranges::fill(sums, 0), std::ranges::fill(totals, 0);
    for (u32 row : own) {
      for (size_t fit = 0; fit < fits.n_fits; fit++) {
        double weight = fits.weight(row, fit);
        sums[fit] += weight * (fits.targets[row] - fits.priors[fit]), totals[fit] += weight;
      }
    }
    for (size_t fit = 0; fit < fits.n_fits; fit++) sums[fit] /= totals[fit] + smoothing;
    key_means[key] = sums.back(), key_weights[key] = totals.back();
    for (size_t fold = 0; fold < fits.n_folds; fold++) {
      for (u32 row : own) {
        size_t at = fold * fits.n_rows + row;
        i32 fit = fits.fit_of_row[at];
        row_means[at] = fit < 0 ? 0 : sums[fit], row_weights[at] = fit < 0 ? 0 : totals[fit];
      }
    }
  }
}

// Writes each fold's and row's score above the prior, and the coefficients of the last fit.
inline void cross_fit_ridge(const CrossFits& fits, const SparseDesign& design, double penalty, int n_steps,
                            double* row_scores, double* coefficients, int n_threads) {
  constexpr size_t kWidth = RidgeLanes::kWidth;
  parallel_for(ceil_div(fits.n_fits, kWidth), n_threads, [&](size_t task, int) {
    const size_t first = task * kWidth, n_lanes = std::min(kWidth, fits.n_fits - first);
    std::vector<RidgeLanes::Lanes> weights(fits.n_rows), targets(fits.n_rows);
    for (size_t row = 0; row < fits.n_rows; row++) {
      for (size_t k = 0; k < n_lanes; k++)
        weights[row][k] = fits.weight(row, first + k), targets[row][k] = fits.targets[row] - fits.priors[first + k];
    }
    const RidgeLanes ridge(design, std::move(weights), penalty);
    const auto solution = ridge.solve(targets, n_steps);
    for (size_t row = 0; row < fits.n_rows; row++) {
      const auto scores = ridge.predict(row, solution);
      for (size_t at = row; at < fits.n_folds * fits.n_rows; at += fits.n_rows)
        if (size_t lane = fits.fit_of_row[at] - first; lane < n_lanes) row_scores[at] = scores[lane];
    }
    if (first + n_lanes == fits.n_fits)
      for (size_t j = 0; j < design.n_columns; j++) coefficients[j] = solution[j][n_lanes - 1];
  });
}

}  // namespace weald
