// A view of the user's numbers, dense or sparse, in float32 or float64.
#pragma once

#include <algorithm>

#include "support/simd.hpp"

namespace weald {

struct Interval {
  size_t begin, end;
  size_t size() const { return end - begin; }

  // Calls visit(piece) on this many pieces of nearly equal size, or on fewer if some would be empty.
  void cut(size_t n_pieces, auto visit) const {
    n_pieces = std::min(n_pieces, size());
    for (size_t i = 0; i < n_pieces; i++)
      visit(Interval{begin + size() * i / n_pieces, begin + size() * (i + 1) / n_pieces});
  }
};

struct Matrix {
  static constexpr size_t kColumnsAtOnce = 16;

  size_t n_rows = 0, n_features = 0;
  const void* values = nullptr;
  bool is_double = false;
  i64 row_stride = 0, feature_stride = 0;  // dense
  const i64* column_starts = nullptr;      // sparse: compressed columns, with ascending rows
  const i32* row_numbers = nullptr;

  // For copies of columns, which so fall in different cache sets.
  static size_t column_stride(size_t length) { return ceil_div(length, 64) * 64 + 16; }

  size_t n_stored() const { return column_starts ? column_starts[n_features] : n_rows * n_features; }

  // Of a sparse matrix: calls visit(row, value) for a feature's entries.
  void for_each_stored(size_t feature, auto visit) const {
    for (i64 at = column_starts[feature]; at < column_starts[feature + 1]; at++) visit(row_numbers[at], value(at));
  }

  // The same for the entries in some of its rows, which are counted from the first of those.
  void for_each_stored(size_t feature, Interval rows, auto visit) const {
    const i32 *begin = row_numbers + column_starts[feature], *end = row_numbers + column_starts[feature + 1];
    for (const i32* row = std::lower_bound(begin, end, i32(rows.begin)); row < end && size_t(*row) < rows.end; row++)
      visit(*row - rows.begin, value(row - row_numbers));
  }

  // Calls action(value_at), where value_at(row, feature) knows this matrix's layout and counts from `first_row`.
  template <class Real>
  void with_reader(size_t first_row, auto action) const {
    if (!column_starts)
      return action([cells = static_cast<const Real*>(values) + i64(first_row) * row_stride, down = row_stride,
                     across = feature_stride](i64 row, i64 feature) { return cells[row * down + feature * across]; });
    action([=, this](size_t row, size_t feature) {
      Real x;
      read(feature, first_row + row, 1, &x);
      return x;
    });
  }

  // Calls visit(feature, values) with a copy of some rows of each feature, which has slack up to a multiple of 64.
  template <class Real, class Visit>
  void for_each_column(Interval features, Interval rows, Buffer<Real>& room, Visit visit) const {
    size_t stride = column_stride(rows.size());
    Real* out = room.at_least(stride * std::min(features.size(), kColumnsAtOnce));
    for (size_t first = features.begin; first < features.end; first += kColumnsAtOnce) {
      size_t width = std::min(kColumnsAtOnce, features.end - first), n_rows_done = 0;
      bool lies_in_rows = !column_starts && feature_stride == 1 && is_double == (sizeof(Real) == 8);
      if (lies_in_rows && width >= 4) n_rows_done = transpose(first, width, rows, out, stride);
      for (size_t f = 0; f < width; f++) {
        read(first + f, rows.begin + n_rows_done, rows.size() - n_rows_done, out + f * stride + n_rows_done);
        visit(first + f, out + f * stride);
      }
    }
  }

  // Copies `count` consecutive rows of one feature.
  template <class Real>
  void read(size_t feature, size_t first_row, size_t count, Real* out) const {
    if (column_starts) {
      std::fill_n(out, count, 0.0);
      return for_each_stored(feature, {first_row, first_row + count}, [=](size_t i, Real x) { out[i] = x; });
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
  // Squares of four rows and features. Returns how many rows it has copied.
  template <class Real>
  size_t transpose(size_t first, size_t width, Interval rows, Real* out, size_t stride) const {
    using Four = Vector<Real, 4>;
    const i64 down = row_stride;
    // After a short block come its next features, and in a long one its later rows.
    const i64 ahead = rows.size() <= 1024 ? 2 * width : 48 * down;
    const Real* row = static_cast<const Real*>(values) + i64(rows.begin) * down + first;
    size_t i = 0;
    for (; i + 4 <= rows.size(); i += 4, row += 4 * down) {
      for (int k = 0; k < 4; k++) prefetch(row + k * down + ahead);
      for (size_t next = 0; next < width; next += 4) {
        size_t f = std::min(next, width - 4);
        Four square[4];
        for (int k = 0; k < 4; k++) square[k] = load<Real, 4>(row + k * down + f);
        Real halves[2][8];
        store_pairs(halves[0], square[0], square[2]), store_pairs(halves[1], square[1], square[3]);
        for (int k = 0; k < 2; k++)
          store_pairs(reinterpret_cast<Real*>(square + 2 * k), load<Real, 4>(halves[0] + 4 * k),
                      load<Real, 4>(halves[1] + 4 * k));
        for (int k = 0; k < 4; k++) store(out + (f + k) * stride + i, square[k]);
      }
    }
    return i;
  }

  double value(i64 position) const {
    return is_double ? static_cast<const double*>(values)[position] : static_cast<const float*>(values)[position];
  }
};

}  // namespace weald
