// The row store for a dense table in this machine's memory.
#pragma once

#include "grow/rows/row_set.hpp"
#include "grow/rows/row_store.hpp"

namespace weald {

struct RowWeights {
  const double* values = nullptr;  // null if all are 1
  bool are_repeats = false;        // whole numbers, which are applied after rounding so that they act like copies
  const bool* held_out = nullptr;  // rows that no tree learns from; null if none
};

class DenseRows final : public RowStore {
 public:
  DenseRows(const BinnedTable& table, RowWeights weights, int n_threads);

  // A gradient and a hessian for each row. The next tree overwrites them, and uses them until it is finished.
  void set_derivatives(double* derivatives) { derivatives_ = derivatives; }

  // A call costs little, and each waiting leaf holds a histogram, so no leaf is split before its turn.
  Batching batching() const override { return {}; }
  Magnitudes measure() override;
  Sums start(const Units& units, RowSample sample) override;
  void partition(const TreeView& tree, std::span<const i32> nodes) override;
  void build_histograms(std::span<const i32> nodes, size_t n_entries, const Reader& read) override;
  std::vector<i64> weigh_leaves(const TreeView& tree, double scale) override;
  void finish(const TreeView& tree, std::span<const i32> grown_as) override;

  // This and the next are for a finished tree.
  void add_leaf_values(const TreeView& tree, double rate, double* scores) const;

  // Writes the leaf of each row that the tree learned from, and leaves the other rows' cells alone.
  void write_leaves(const TreeView& tree, i32* leaves) const;

 private:
  // One thread's rows. It takes blocks from all over the table, so that sorted rows do not leave the shards uneven.
  struct alignas(64) Shard {
    RowSet in_sample, out_of_sample;  // the tree learns from the first; the second are held out or not drawn
  };
  struct alignas(64) Scratch {
    Buffer<Sums> sums;
    Sums* of_feature[BinnedTable::kMaxPanelWidth];
  };

  std::pair<Doubles, Doubles> derivatives_at(size_t row, size_t count) const;
  // Turns some rows' derivatives into their Sums, in place, and returns the total.
  Sums quantise(size_t begin, size_t end, Units units) const;
  size_t count_rows(std::span<const i32> nodes) const;
  Sums* const* lay_out(Scratch& scratch, u32 first, u32 last) const;
  void fill(std::span<const u32> rows, u32 first, u32 last, Sums* const* sums) const;
  void sum_by_features(i32 node, size_t i, int n_threads, const Reader& read);
  void sum_by_rows(i32 node, size_t i, size_t n_parts, const Reader& read);

  const BinnedTable& table_;
  RowWeights weights_;
  int n_threads_;
  u32 n_panels_;
  double* derivatives_ = nullptr;
  const Sums* sums_of_row_ = nullptr;  // the same memory, once quantised
  std::vector<Shard> shards_;
  std::vector<Scratch> scratch_;  // zero between uses
  std::vector<Scratch> parts_;    // of a node whose rows are spread over the threads
};

}  // namespace weald
