// A weighted sum of trees. Whichever way the leaves are found, they are added in the trees' order, so a row's bits do
// not depend on its batch.
#pragma once

#include <atomic>

#include "predict/byte_forest.hpp"
#include "predict/packed_forest.hpp"
#include "predict/slim_tree.hpp"
#include "support/lazy.hpp"

namespace weald {

class Predictor {
 public:
  // Tree t adds weights[t] times its leaf's values to the outputs from outputs[t] on.
  Predictor(std::vector<TreeView> trees, std::span<const double> weights, std::span<const i32> outputs,
            std::span<const double> offset, size_t n_features);

  size_t n_trees() const { return trees_.size(); }
  size_t n_outputs() const { return offset_.size(); }
  size_t n_features() const { return n_features_; }

  // Both write row after row.
  void sum(const Matrix& X, double* out, int n_threads) const;
  void find_leaves(const Matrix& X, i32* out, int n_threads) const;

 private:
  const ByteForest* bytes_for(size_t n_rows) const;
  bool sum_packed(const Matrix& X, double* out) const;
  template <class Real>
  std::span<const SlimTree<Real>> slim_trees(int n_threads) const;
  template <class Take>
  void walk(const Matrix& X, int n_threads, Take take) const;
  template <class Real, bool Categories, class Take>
  void walk_row_by_row(const Matrix& X, Take take) const;
  template <class Real, bool Categories, class Take>
  void walk_tree_by_tree(const Matrix& X, int n_threads, Take take) const;
  template <class Real, bool Categories, class Take>
  void descend(std::span<const SlimTree<Real>> trees, const Matrix& X, int n_threads, Take take) const;
  size_t block_rows(const Matrix& X, int n_threads) const;
  template <class Take>
  void label(const ByteForest& bytes, const Matrix& X, int n_threads, Take take) const;

  std::vector<TreeView> trees_;
  std::vector<double> weights_, offset_;
  std::vector<i32> outputs_;
  size_t n_features_, n_nodes_ = 0, most_nodes_ = 0;
  bool has_categories_ = false, suits_bytes_ = true, suits_packing_ = true;
  double walking_cost_ = 0;  // roughly the cycles for a row
  // Quicker forms of the trees, made once enough rows have come to repay that.
  Lazy<ByteForest> bytes_;
  Lazy<PackedForest> packed_;
  std::tuple<Lazy<std::vector<SlimTree<float>>>, Lazy<std::vector<SlimTree<double>>>> slim_;
  mutable std::atomic<size_t> n_rows_seen_ = 0, n_lone_rows_seen_ = 0;
};

}  // namespace weald
