// Shapley values of a weighted sum of trees.
#pragma once

#include "data/matrix.hpp"
#include "data/tree.hpp"

namespace weald {

// A tree adds `weight` times one column of its values to one output.
struct Term {
  TreeView tree;
  u32 column, output;
  double weight;
};

// A feature that is taken out of the game, by being always known or never. Half of the change that this makes to
// another feature's value is their interaction. Its own value is then meaningless.
struct Condition {
  i32 feature = -1;
  bool is_known = false;
};

// Adds to `contributions`, which is rows x features x outputs, and to `expected_values`, which has one for each output.
void add_shapley_values(std::span<const Term> terms, const Matrix& X, Condition condition, double* contributions,
                        std::span<double> expected_values, int n_threads);

}  // namespace weald
