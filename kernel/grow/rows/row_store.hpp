// A row store holds the rows and their derivatives, and knows which node each row has reached. The rest of growing a
// tree sees only sums, so a store may keep its rows in any form and any place.
#pragma once

#include <functional>

#include "grow/frontier.hpp"
#include "grow/rows/sums.hpp"

namespace weald {

// Which rows a tree learns from. A row's draw depends on the seed and on its number in the whole table alone.
struct RowSample {
  double share = 1;
  u64 seed = 0, first_row = 0;
};

// The methods are in the order in which a tree calls them.
class RowStore {
 public:
  // Is handed the sums by code of the features in [first, last), for the i-th node of a batch. It leaves them zero.
  using Reader = std::function<void(size_t i, u32 first, u32 last, Sums* const* sums_of_feature, int thread)>;

  virtual ~RowStore() = default;

  // The more a call costs, the more leaves are worth splitting before their turn.
  virtual Batching batching() const = 0;

  virtual Magnitudes measure() = 0;

  // Quantises the derivatives, puts the sampled rows in node 0, and returns their sums.
  virtual Sums start(const Units& units, RowSample sample) = 0;

  // Sends the rows of these nodes to their children.
  virtual void partition(const TreeView& tree, std::span<const i32> nodes) = 0;

  // Calls `read` once for each node and feature, perhaps from several threads. Reading will visit `n_entries` bins.
  virtual void build_histograms(std::span<const i32> nodes, size_t n_entries, const Reader& read) = 0;

  // For each node that is a leaf, the weight of its rows, times `scale` and rounded row by row. The others get 0.
  virtual std::vector<i64> weigh_leaves(const TreeView& tree, double scale) = 0;

  // Sends the out-of-sample rows to their leaves of the final tree, whose node i was grown as `grown_as[i]`.
  virtual void finish(const TreeView& tree, std::span<const i32> grown_as) = 0;
};

}  // namespace weald
