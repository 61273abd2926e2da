// The one grower: it decides which leaf is split next and when to stop. A splitter does the arithmetic.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "data/tree.hpp"

namespace weald {

struct Limits {
  i32 max_depth = 0, max_leaves = 0;  // 0 is no limit
  u32 min_rows_split = 2, min_rows_leaf = 1;
  double min_weight_leaf = 0;  // of the rows' weights, or in boosting of their hessians
  double min_gain = 0;
  u32 max_features = 0;  // drawn afresh for each split; 0 is all
  bool random_thresholds = false;
  // A categorical split must beat this many times the gain that its levels, but for the first few, bring by chance.
  double category_guard = 0;

  bool enough_rows(u64 n_rows) const { return n_rows >= std::max<u64>(min_rows_split, 2 * u64(min_rows_leaf)); }
};

// Where a new leaf stands in the tree.
struct Place {
  i32 node = 0, depth = 0;
  bool may_split = true;
};

// A Splitter has a type Leaf, with `place`, `split` (feature -1 if it has none) and `gain`, and these methods:
//   Leaf root(Place)                                  the root, with its best split
//   std::array<Leaf, 2> divide(Leaf, Place, Place)    carries a split out, and finds the children's
//   bool ready(const Leaf&)                           false while `divide` would need sums from other machines
template <class Splitter>
class Grower {
 public:
  using Leaf = typename Splitter::Leaf;

  Grower(Splitter& splitter, Tree& tree, const Limits& limits) : splitter_(splitter), tree_(tree), limits_(limits) {}

  void start() {
    open_.clear();
    tree_.nodes.assign(1, Node());
    tree_.values.assign(tree_.width, 0);
    tree_.impurities.clear();
    tree_.categories.clear();
    offer(splitter_.root(place(0, 0)));
  }

  // Grows as far as it can: best first under a limit on the leaves, else depth first, which is kinder to the cache.
  // True once the tree is whole.
  bool resume() {
    while (!open_.empty() && splits_left() > 0) {
      if (!splitter_.ready(best_first() ? open_.front() : open_.back())) return false;
      if (best_first()) std::pop_heap(open_.begin(), open_.end(), comes_later);
      Leaf parent = std::move(open_.back());
      open_.pop_back();

      i32 left = tree_.nodes.size(), depth = parent.place.depth + 1;
      tree_.nodes[parent.place.node].left = left;
      tree_.nodes.resize(left + 2);
      tree_.values.resize(tree_.nodes.size() * tree_.width);
      auto children = splitter_.divide(std::move(parent), place(left, depth), place(left + 1, depth));
      offer(std::move(children[1]));
      offer(std::move(children[0]));
    }
    open_.clear();
    return true;
  }

  // The leaves that wait to be split, in no order.
  std::span<const Leaf> pending() const { return open_; }

  i32 splits_left() const {
    return best_first() ? limits_.max_leaves - i32(tree_.nodes.size() + 1) / 2 : std::numeric_limits<i32>::max();
  }

  static bool comes_later(const Leaf& a, const Leaf& b) {
    return a.gain != b.gain ? a.gain < b.gain : a.place.node > b.place.node;
  }

 private:
  bool best_first() const { return limits_.max_leaves > 0; }

  Place place(i32 node, i32 depth) const {
    return {node, depth, splits_left() > 0 && (limits_.max_depth == 0 || depth < limits_.max_depth)};
  }

  void offer(Leaf leaf) {
    if (leaf.split.feature < 0) return;
    open_.push_back(std::move(leaf));
    if (!best_first()) return;
    std::push_heap(open_.begin(), open_.end(), comes_later);
    // Leaves whose turn cannot come give their memory back. What is sorted is also a heap.
    if (size_t n_turns = splits_left(); open_.size() > n_turns + n_turns / 8) {
      std::sort(open_.rbegin(), open_.rend(), comes_later);
      open_.erase(open_.begin() + n_turns, open_.end());
    }
  }

  Splitter& splitter_;
  Tree& tree_;
  const Limits& limits_;
  std::vector<Leaf> open_;
};

}  // namespace weald
