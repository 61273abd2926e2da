// A view of the user's numbers, dense or sparse, in float32 or float64.
#pragma once

#include <algorithm>

#include "support/types.hpp"

namespace weald {

struct Matrix {
  size_t n_rows = 0, n_features = 0;
  const void* values = nullptr;
  bool is_double = false;
  i64 row_stride = 0, feature_stride = 0;  // dense
  const i64* column_starts = nullptr;      // sparse: compressed columns, with ascending rows
  const i32* row_numbers = nullptr;

  // Calls action(value_at), where value_at(row, feature) knows this matrix's layout.
  template <class Action>
  void with_reader(Action action) const {
    auto dense = [&](const auto* cells) {
      action([=, down = row_stride, across = feature_stride](i64 row, i64 feature) {
        return cells[row * down + feature * across];
      });
    };
    if (!column_starts)
      return is_double ? dense(static_cast<const double*>(values)) : dense(static_cast<const float*>(values));
    action([this](size_t row, size_t feature) {
      double x;
      read(feature, row, 1, &x);
      return x;
    });
  }

  // Copies `count` consecutive rows of one feature.
  template <class Real>
  void read(size_t feature, size_t first_row, size_t count, Real* out) const {
    if (column_starts) {
      std::fill_n(out, count, 0.0);
      const i32 *begin = row_numbers + column_starts[feature], *end = row_numbers + column_starts[feature + 1];
      for (const i32* row = std::lower_bound(begin, end, i32(first_row)); row < end && *row - first_row < count; row++)
        out[*row - first_row] = value(row - row_numbers);
      return;
    }
    auto copy = [&, stride = row_stride](const auto* from) {
      from += i64(first_row) * stride + i64(feature) * feature_stride;
      for (i64 i = 0; i < i64(count); i++) out[i] = from[i * stride];
    };
    is_double ? copy(static_cast<const double*>(values)) : copy(static_cast<const float*>(values));
  }

  bool has_sound_indices(size_t n_values) const {
    const i64 *starts = column_starts, *last = starts + n_features;
    if (starts[0] != 0 || !std::is_sorted(starts, last + 1) || size_t(*last) > n_values) return false;
    for (; starts < last; starts++)
      for (i64 i = starts[0]; i < starts[1]; i++)
        if (size_t(row_numbers[i]) >= n_rows || (i > starts[0] && row_numbers[i] <= row_numbers[i - 1])) return false;
    return true;
  }

 private:
  double value(i64 position) const {
    return is_double ? static_cast<const double*>(values)[position] : static_cast<const float*>(values)[position];
  }
};

}  // namespace weald
