// Grows one tree after another on the rows of this machine, reusing its memory.
#pragma once

#include <numeric>

#include "grow/rows/dense_rows.hpp"
#include "grow/search/histogram_splitter.hpp"
#include "support/pool.hpp"

namespace weald {

// What weights are multiplied by to be added as whole numbers.
inline double weight_scale(double total_weight) { return unit_scale(total_weight) * 0x1p60; }

class GradientGrower {
 public:
  GradientGrower(const BinnedTable& table, RowWeights weights, Limits limits, Penalties penalties, int n_threads)
      : n_rows_(table.n_rows()),
        limits_(limits),
        penalties_(std::move(penalties)),
        rows_(table, weights, n_threads),
        splitter_(table.all_bins(), rows_, limits_, penalties_, tree_, n_threads),
        grower_(splitter_, tree_, limits_) {
    if (weights.values) weight_scale_ = weight_scale(std::accumulate(weights.values, weights.values + n_rows_, 0.0));
  }

  GradientGrower(const GradientGrower&) = delete;  // its parts refer to each other

  // Overwrites `derivatives`, which are a gradient and a hessian for each row.
  const Tree& grow(double* derivatives, double share_of_rows, u64 seed) {
    checkpoint();
    Units units(rows_.measure(derivatives), n_rows_);
    splitter_.reset(units, rows_.start(derivatives, units, {share_of_rows, seed}), seed);
    grower_.start();
    grower_.resume();
    if (weight_scale_) splitter_.reweigh(rows_.weigh_leaves(tree_.view(), weight_scale_), weight_scale_);
    rows_.finish(tree_.view());
    return tree_;
  }

  u32 n_rows() const { return n_rows_; }
  const Tree& tree() const { return tree_; }
  const DenseRows& rows() const { return rows_; }

 private:
  friend class SharedGrower;  // which grows on the same rows, together with other machines

  u32 n_rows_;
  double weight_scale_ = 0;
  Limits limits_;
  Penalties penalties_;
  Tree tree_;
  DenseRows rows_;
  HistogramSplitter splitter_;
  Grower<HistogramSplitter> grower_;
};

}  // namespace weald
