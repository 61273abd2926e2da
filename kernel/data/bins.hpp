// The training table as small whole numbers.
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

// Where one feature's codes lie: row r is at first[r * stride].
template <class Code>
struct Codes {
  const Code* first;
  size_t stride;
};

// Codes of 8, 16 or 32 bits, stored twice. By column suits one feature of many rows. By row suits many features of
// scattered rows. For boosting, rows are cut into panels that are narrow enough for their histogram to stay in cache.
class BinnedTable {
 public:
  static constexpr u32 kMaxPanelWidth = 32;

  BinnedTable(const Matrix& X, std::vector<FeatureBins> bins, bool in_panels, int n_threads);

  u32 n_rows() const { return n_rows_; }
  u32 n_features() const { return bins_.size(); }
  u32 panel_width() const { return panel_width_; }
  u32 most_codes() const { return most_codes_; }
  std::span<const FeatureBins> all_bins() const { return bins_; }
  const FeatureBins& bins(u32 feature) const { return bins_[feature]; }

  // Calls action(Code{}) with this table's type of code.
  template <class Action>
  decltype(auto) with_code_type(Action action) const {
    if (most_codes_ <= 1 << 8) return action(u8{});
    if (most_codes_ <= 1 << 16) return action(u16{});
    return action(u32{});
  }

  template <class Code>
  const Code* column(u32 feature) const {
    return reinterpret_cast<const Code*>(by_column_.data()) + size_t(feature) * n_rows_;
  }

  template <class Code>
  Codes<Code> in_rows(u32 feature) const {
    return {reinterpret_cast<const Code*>(by_row_.data()) + row_offsets_[feature], panel_width_};
  }

 private:
  template <class Code, class Real>
  void encode(const Matrix& X, int n_threads);

  std::vector<FeatureBins> bins_;
  u32 n_rows_, panel_width_, most_codes_ = 1;
  std::vector<size_t> row_offsets_;
  Buffer<u8> by_column_, by_row_;
};

}  // namespace weald
