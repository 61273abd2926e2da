// A weighted sum of trees.
#pragma once

#include <stdexcept>

#include "data/matrix.hpp"
#include "data/tree.hpp"
#include "support/pool.hpp"

namespace weald {

class Predictor {
 public:
  Predictor(std::vector<TreeView> trees, std::span<const double> weights, std::span<const i32> outputs,
            std::span<const double> offset, size_t n_features)
      : trees_(std::move(trees)),
        weights_(weights.begin(), weights.end()),
        offset_(offset.begin(), offset.end()),
        outputs_(outputs.begin(), outputs.end()),
        n_features_(n_features) {}

  size_t n_trees() const { return trees_.size(); }
  size_t n_outputs() const { return offset_.size(); }
  size_t n_features() const { return n_features_; }

  void sum(const Matrix& X, double* out, int n_threads) const {
    parallel_blocks(X.n_rows, 1024, n_threads, [&](size_t begin, size_t end, int) {
      for (size_t row = begin; row < end; row++) std::copy(offset_.begin(), offset_.end(), out + row * n_outputs());
      for (size_t t = 0; t < n_trees(); t++)
        for (size_t row = begin; row < end; row++) {
          const TreeView& tree = trees_[t];
          const double* value = tree.values + size_t(tree.leaf_of([&](i32 f) { return X.at(row, f); })) * tree.width;
          for (u32 k = 0; k < tree.width; k++) out[row * n_outputs() + outputs_[t] + k] += weights_[t] * value[k];
        }
    });
  }

  void find_leaves(const Matrix& X, i32* out, int n_threads) const {
    parallel_blocks(X.n_rows, 1024, n_threads, [&](size_t begin, size_t end, int) {
      for (size_t t = 0; t < n_trees(); t++)
        for (size_t row = begin; row < end; row++)
          out[row * n_trees() + t] = trees_[t].leaf_of([&](i32 f) { return X.at(row, f); });
    });
  }

 private:
  std::vector<TreeView> trees_;
  std::vector<double> weights_, offset_;
  std::vector<i32> outputs_;
  size_t n_features_;
};

}  // namespace weald
