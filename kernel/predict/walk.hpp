// Walks through trees of any size.
#pragma once

#include "data/tree.hpp"
#include "support/simd.hpp"

namespace weald {

constexpr u32 kWalksAbreast = 256;
using Walks = i32[kWalksAbreast + kLanes<i32>];

// Takes up to kWalksAbreast walks a step each in turn, so that no walk waits for its next node to arrive.
// The walk `going[k]` starts from the node `at[k]`. step(walk, node) gives its next node, or the complement of its
// leaf.
template <class Step>
void walk_abreast(u32 n_walks, Walks& going, Walks& at, Step step, i32* leaves) {
  constexpr u32 kWidth = kLanes<i32>;
  Walks ended, ended_at;
  for (size_t n_going = n_walks, n_ended = 0; n_going > 0; n_going = n_walks - n_ended) {
#pragma GCC unroll 2
    for (size_t k = 0; k < n_going; k++) at[k] = step(u32(going[k]), at[k]);
    // Dropping the ended walks in a pass of its own, by vectors, is much quicker than dropping each as it steps.
    for (size_t k = 0, n_kept = 0; k < n_going; k += kWidth) {
      Vector<i32> walks = load(going + k), places = load(at + k);
      u32 inside = low_bits(std::min<size_t>(n_going - k, kWidth)), over = lane_bits(places < 0) & inside;
      store_chosen(ended + n_ended, walks, over), store_chosen(ended_at + n_ended, places, over);
      store_chosen(going + n_kept, walks, inside ^ over), store_chosen(at + n_kept, places, inside ^ over);
      n_ended += std::popcount(over), n_kept += std::popcount(inside ^ over);
    }
  }
  for (u32 k = 0; k < n_walks; k++) leaves[ended[k]] = ~ended_at[k];
}

// The same for the walks 0 to n_walks - 1, from the root.
template <class Step>
void walk_abreast(u32 n_walks, Step step, i32* leaves) {
  Walks going, at;
  for (u32 i = 0; i < n_walks; i += kLanes<i32>)
    store(going + i, lane_numbers<i32>() + i32(i)), store(at + i, Vector<i32>{});
  walk_abreast(n_walks, going, at, step, leaves);
}

// A step through a tree as it is stored. There is nothing to prepare, so it serves a single row too.
template <bool Categories, class ValueOf>
i32 step_in(const TreeView& tree, i32 at, ValueOf value_of) {
  const Node& node = tree.nodes[at];
  i32 is_split = -i32(!node.is_leaf());  // all ones or all zeros
  double x = value_of(node.feature & is_split);
  bool goes_left = (x <= node.threshold) | (std::isnan(x) & node.missing_left);
  if (Categories && node.is_categorical & is_split) goes_left = tree.goes_left(node, x);
  i32 child = (node.left + 1 - goes_left) & is_split;
  __builtin_prefetch(&tree.nodes[child]);
  return child | (~at & ~is_split);
}

}  // namespace weald
