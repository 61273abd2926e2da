// The rows' side of growing a tree on gradients: it knows where each row is, and adds the rows up by bin.
#pragma once

#include "grow/rows/row_set.hpp"
#include "grow/rows/row_store.hpp"

namespace weald {

struct RowWeights {
  const double* values = nullptr;  // null if all are 1
  bool are_repeats = false;        // whole numbers, which are applied after rounding so that they act like copies
  const bool* held_out = nullptr;  // rows that no tree learns from; null if none
};

// Which rows a tree learns from. A row's draw depends on the seed and on its number in the whole table alone.
struct RowSample {
  double share = 1;
  u64 seed = 0, first_row = 0;
};

class DenseRows final : public RowStore {
 public:
  DenseRows(const BinnedTable& table, RowWeights weights, int n_threads);

  // `derivatives` is a gradient and a hessian for each row.
  Magnitudes measure(const double* derivatives) const;

  // Starts a tree, and returns the root's sums. It overwrites `derivatives`, and uses them until the tree is whole.
  Sums start(double* derivatives, const Units& units, RowSample sample);

  void divide(const TreeView& tree, i32 node) override;
  void build_histograms(i32 node, size_t n_entries, const Reader& read) override;

  // Node i is from now on the one that was `old_numbers[i]`.
  void renumber(std::span<const i32> old_numbers) {
    for (Shard& shard : shards_) shard.in_sample.renumber(old_numbers);
  }

  // The weight of each leaf's rows, times `scale` and rounded row by row.
  std::vector<i64> weigh_leaves(const TreeView& tree, double scale) const;

  // Sends the rows that the tree did not learn from to their leaves. The two methods below need this first.
  void finish(const TreeView& tree);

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

  // Turns some rows' derivatives into their Sums, in place, and returns the total.
  Sums quantise(double* derivatives, size_t begin, size_t end, Units units) const;
  size_t count_rows(i32 node) const;
  Sums* const* lay_out(Scratch& scratch, u32 first, u32 last) const;
  void fill(std::span<const u32> rows, u32 first, u32 last, Sums* const* sums) const;
  void sum_by_features(i32 node, int n_threads, const Reader& read);
  void sum_by_rows(i32 node, size_t n_parts, const Reader& read);

  const BinnedTable& table_;
  RowWeights weights_;
  int n_threads_;
  u32 n_panels_;
  const Sums* sums_of_row_ = nullptr;
  std::vector<Shard> shards_;
  std::vector<Scratch> scratch_;  // zero between uses
  std::vector<Scratch> parts_;    // of a node whose rows are spread over the threads
};

}  // namespace weald
