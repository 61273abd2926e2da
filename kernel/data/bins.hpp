// The training table as small whole numbers.
#pragma once

#include <optional>

#include "data/sparse_codes.hpp"

namespace weald {

// Where one feature's codes lie: row r is at first[r * stride].
template <class Code>
struct Codes {
  const Code* first;
  size_t stride;
};

// Codes of 8, 16 or 32 bits, stored twice. By column suits one feature of many rows. By row suits many features of
// scattered rows. For boosting, rows are cut into panels that are narrow enough for their histogram to stay in cache.
//
// A sparse matrix with few enough entries stays sparse. Then it has `sparse()`, and no columns or rows of codes.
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

  const SparseCodes* sparse() const { return sparse_ ? &*sparse_ : nullptr; }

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
  std::optional<SparseCodes> sparse_;
};

}  // namespace weald
