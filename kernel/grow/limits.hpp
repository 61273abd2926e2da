// What bounds a tree and its splits, for every kind of tree.
#pragma once

#include <algorithm>

#include "support/types.hpp"

namespace weald {

struct Limits {
  i32 max_depth = 0, max_leaves = 0;  // 0 is no limit
  u32 min_rows_split = 2, min_rows_leaf = 1;
  double min_weight_leaf = 0;  // of the rows' weights, or in boosting of their hessians
  double min_gain = 0;
  u32 max_features = 0;          // drawn afresh for each split; 0 is all
  double share_of_features = 1;  // in boosting, drawn for each tree
  bool random_thresholds = false;
  // A categorical split must beat this many times the gain that its levels, but for the first few, bring by chance.
  double category_guard = 0;

  bool enough_rows(u64 n_rows) const { return n_rows >= std::max<u64>(min_rows_split, 2 * u64(min_rows_leaf)); }
};

}  // namespace weald
