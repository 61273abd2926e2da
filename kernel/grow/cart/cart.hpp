// Classification and regression trees, alone or as a forest: a tree a thread, or all the threads on one tree's
// features.
#pragma once

#include "data/bins.hpp"
#include "data/tree.hpp"
#include "grow/cart/bag.hpp"
#include "grow/cart/node_targets.hpp"
#include "grow/limits.hpp"

namespace weald {

struct CartTask {
  const double* targets;  // numbers, or class numbers; row after row, if each has several
  const double* weights;  // null if all are 1
  const double* repeats;  // how many observations each row stands for; null if one
  u32 n_classes;          // 0 for regression
  Criterion criterion;
  bool exact;             // otherwise, a node's codes are shifted into a few hundred slots
  bool fit_every_row;     // take a categorical split that chance could explain, where there is no other
  bool sparse_values;     // for many classes
  u32 features_per_tree;  // a random subspace; 0 is all
  i32* leaves;            // unless null, a lone tree writes here the leaf of each row that it learns from
  u32 n_targets;
  std::span<const i8> monotone;  // the way in which a split on each feature must move the mean; empty if any will do
};

std::vector<Tree> grow_cart_trees(const BinnedTable& table, const CartTask& task, const Limits& limits, const Bag& bag,
                                  std::span<const u64> seeds, int n_threads);

}  // namespace weald
