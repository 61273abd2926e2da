// Walks through trees of any size, as they are stored. There is nothing to prepare, so it serves a single row too.
#pragma once

#include "data/tree.hpp"

namespace weald {

constexpr u32 kWalksAbreast = 256;

// Takes up to kWalksAbreast walks a step each in turn, so that no walk waits for its next node to arrive, and drops
// those that have ended without a branch. Walk i is through tree_of(i), for a row with the values value_of(i, feature).
template <bool Categories, class TreeOf, class ValueOf>
void walk_abreast(u32 n_walks, TreeOf tree_of, ValueOf value_of, i32* leaves) {
  u32 going[kWalksAbreast];
  for (u32 i = 0; i < n_walks; i++) going[i] = i, leaves[i] = 0;
  for (u32 n_going = n_walks; n_going > 0;) {
    const u32* end = going + n_going;
    n_going = 0;
    for (const u32* next = going; next < end; next++) {
      u32 i = *next;
      const TreeView& tree = tree_of(i);
      const Node& node = tree.nodes[leaves[i]];
      i32 is_split = -i32(!node.is_leaf());  // all ones or all zeros
      double x = value_of(i, node.feature & is_split);
      bool goes_left = (x <= node.threshold) | (std::isnan(x) & node.missing_left);
      if (Categories && node.is_categorical & is_split) goes_left = tree.goes_left(node, x);
      i32 reached = std::max(leaves[i], (node.left + 1 - goes_left) & is_split);
      __builtin_prefetch(&tree.nodes[reached]);
      leaves[i] = reached;
      going[n_going] = i;
      n_going -= is_split;
    }
  }
}

}  // namespace weald
