// Where the search for splits gets its sums from: rows on this machine, or answers from others.
#pragma once

#include <functional>

#include "data/tree.hpp"
#include "grow/rows/sums.hpp"

namespace weald {

class RowStore {
 public:
  // Is handed the sums of the features in [first, last), by code, and must leave them zero.
  using Reader = std::function<void(u32 first, u32 last, Sums* const* sums_of_feature, int thread)>;

  virtual ~RowStore() = default;

  virtual void divide(const TreeView& tree, i32 node) = 0;

  // Calls `read` for every feature once, perhaps from several threads. `n_entries` is how much work reading is.
  virtual void build_histograms(i32 node, size_t n_entries, const Reader& read) = 0;
};

}  // namespace weald
