// A row store holds the rows and their derivatives, and knows which node each row has reached. The rest of growing a
// tree sees only sums, so a store may keep its rows in any form and any place.
#pragma once

#include <functional>

#include "data/matrix.hpp"
#include "grow/frontier.hpp"
#include "grow/rows/sums.hpp"

namespace weald {

// Which rows a tree learns from. A row's draw depends on the seed and on its number in the whole table alone.
struct RowSample {
  double share = 1;
  u64 seed = 0, first_row = 0;
};

// One node's sums by code, for some of the features.
//
// A dense store's reader leaves them all zero. A sparse store hands over a whole panel and clears it afterwards, so its
// reader may pass over features. There each default code has minus the sum of the others, until `total` is added.
template <int Width>
struct BinSums {
  Interval features;
  Sums<Width>* slots;
  const u32* first_slots;
  const u32* default_codes = nullptr;  // null unless the store is sparse
  size_t panel = 0;
  Sums<Width> total{};

  Sums<Width>* of(u32 feature) const { return slots + first_slots[feature]; }
  Sums<Width>& of_default(u32 feature) const { return of(feature)[default_codes[feature]]; }
};

// `i` is the node's position in its batch.
template <int Width>
using SumsReader = std::function<void(size_t i, const BinSums<Width>& sums, int thread)>;

// The methods are in the order in which a tree calls them.
template <int Width>
class RowStore {
 public:
  virtual ~RowStore() = default;

  // The more a call costs, the more leaves are worth splitting before their turn.
  virtual Batching batching() const = 0;

  // 0 unless the store is sparse.
  virtual size_t n_sparse_panels() const { return 0; }

  // The largest values are needed only for narrow sums.
  virtual Magnitudes measure(bool with_largest) = 0;

  // Quantises the derivatives, puts the sampled rows in node 0, and returns their sums.
  virtual Sums<Width> start(const Units& units, RowSample sample) = 0;

  // Sends the rows of these nodes to their children.
  virtual void partition(const TreeView& tree, std::span<const i32> nodes) = 0;

  // Calls `read` once for each node and feature, perhaps from several threads. Reading will visit `n_entries` bins.
  virtual void build_histograms(std::span<const i32> nodes, size_t n_entries, const SumsReader<Width>& read) = 0;

  // For each node that is a leaf, the weight of its rows, times `scale` and rounded row by row. The others get 0.
  virtual std::vector<i64> weigh_leaves(const TreeView& tree, double scale) = 0;

  // Sends the out-of-sample rows to their leaves of the final tree, whose node i was grown as `grown_as[i]`.
  virtual void finish(const TreeView& tree, std::span<const i32> grown_as) = 0;

  // After a search on narrow sums: for each leaf of the final tree, the sums of its rows in these finer units.
  virtual std::vector<Sums<Width>> sum_leaves(size_t n_nodes, const Units& exact) = 0;
};

}  // namespace weald
