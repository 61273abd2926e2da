// A table in which most cells are zero, as the codes of the others. A feature's default code is that of zero.
#pragma once

#include <span>
#include <vector>

#include "data/feature_bins.hpp"

namespace weald {

// The entries are stored twice. By column they are in order of code, so a split search needs no sort. By row they are
// cut into panels of neighbouring features, each of which is one thread's task when a histogram is filled.
class SparseCodes {
 public:
  struct Entry {
    u32 code, row;
  };
  // A panel's histogram has a slot for each code of each of its features.
  struct Cell {
    u32 slot, default_slot;
  };
  struct Panel {
    Interval features;
    size_t n_slots = 0;
    Buffer<u32> row_starts;
    Buffer<Cell> cells;

    std::span<const Cell> row(u32 row) const { return {&cells[row_starts[row]], &cells[row_starts[row + 1]]}; }
  };

  SparseCodes(const Matrix& X, std::span<const FeatureBins> bins, int n_threads);

  std::span<const Entry> column(u32 feature) const { return {&entries_[starts_[feature]], sizes_[feature]}; }
  std::span<const Panel> panels() const { return panels_; }
  const u32* default_codes() const { return default_codes_.data(); }
  const u32* first_slots() const { return first_slots_.data(); }  // of each feature, in its panel

  // By a search in each row, which is quicker than reading the column if the rows are few.
  void look_up(u32 feature, std::span<const u32> rows, i32* codes) const;

 private:
  void encode_columns(const Matrix& X, std::span<const FeatureBins> bins, int n_threads);
  void lay_out_panels(std::span<const FeatureBins> bins, size_t n_rows);
  void fill_panel(Panel& panel, size_t n_rows);

  Buffer<Entry> entries_;
  std::vector<i64> starts_;
  std::vector<u32> sizes_, default_codes_, first_slots_;
  std::vector<Panel> panels_;
};

}  // namespace weald
