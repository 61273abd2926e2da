// Where one feature's bins end.
#pragma once

#include <span>
#include <vector>

#include "data/matrix.hpp"
#include "support/maths.hpp"

namespace weald {

// A numeric feature's bins in ascending order, or a categorical feature's levels. Missing is one code past the last.
struct FeatureBins {
  std::vector<double> lowest, highest;  // the extreme training values in each bin
  u32 n_levels = 0;
  bool has_missing = false;

  bool is_categorical() const { return n_levels > 0; }
  u32 missing_code() const { return is_categorical() ? n_levels : u32(lowest.size()); }
  u32 n_codes() const { return missing_code() + has_missing; }
  double threshold_between(u32 left_bin, u32 right_bin) const { return midpoint(highest[left_bin], lowest[right_bin]); }
};

// At most `max_bins` for each feature that has no levels. `weights` may be null.
std::vector<FeatureBins> choose_bins(const Matrix& X, const i32* n_levels, const double* weights, size_t max_bins,
                                     int n_threads);

}  // namespace weald
