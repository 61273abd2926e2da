// Walks through trees of any size.
#pragma once

#include "data/tree.hpp"
#include "support/maths.hpp"

namespace weald {

constexpr u32 kWalksAbreast = 256;

// Takes up to kWalksAbreast walks a step each in turn, so that no walk waits for its next node to arrive.
// step(i, at) gives walk i's next position, or the complement of its leaf.
template <class Step>
void walk_abreast(u32 n_walks, Step step, i32* leaves) {
  constexpr u32 kWidth = kLanes<i32>, kRoom = kWalksAbreast + kWidth;
  i32 going[kRoom], at[kRoom], ended[kRoom], ended_at[kRoom];
  for (u32 i = 0; i < n_walks; i += kWidth)
    store(going + i, lane_numbers<i32>() + i32(i)), store(at + i, Vector<i32>{});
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

// A tree's splits alone, in a quarter of the room, for many rows of one type.
template <class Real>
class SlimTree {
 public:
  SlimTree() = default;

  // It is left empty if sets of very many levels would make it large.
  explicit SlimTree(const TreeView& tree) {
    std::vector<i32> position(tree.nodes.size());
    i32 n_forks = 0;
    for (i32 at = 0; at < i32(position.size()); at++) {
      bool is_leaf = tree.nodes[at].is_leaf();
      position[at] = is_leaf ? ~at : n_forks;
      n_forks += !is_leaf;
    }
    std::vector<Fork> forks(n_forks);
    for (size_t at = 0; at < position.size(); at++) {
      const Node& node = tree.nodes[at];
      if (node.is_leaf()) continue;
      Fork& fork = forks[position[at]];
      fork = {{round_down<Real>(node.threshold)},
              u32(node.feature) << 2 | bool(node.is_categorical) << 1 | !node.missing_left,
              {position[node.left], position[node.left + 1]}};
      if (!node.is_categorical) continue;
      fork.set = sets_.size();
      std::span levels = tree.listed_levels(node);
      u32 n_words = levels.empty() ? 0 : std::ranges::max(levels) / 32 + 1;
      if (sets_.size() + n_words > 8 * position.size() + 1024) return;
      sets_.push_back(n_words * 32);
      sets_.resize(sets_.size() + n_words);
      for (i32 level : levels) sets_[fork.set + 1 + level / 32] |= 1u << level % 32;
    }
    forks_ = std::move(forks);
  }

  bool empty() const { return forks_.empty(); }

  // For walk_abreast, where value_of(i, feature) reads walk i's row.
  template <bool Categories, class ValueOf>
  auto step(ValueOf value_of) const {
    return [=, forks = forks_.data(), sets = sets_.data()](size_t i, i32 at) {
      const Fork& fork = forks[u32(at)];
      Real x = value_of(i, fork.test >> 2);
      u32 side = x > fork.threshold;
      if (std::isunordered(x, fork.threshold)) [[unlikely]]
        side = fork.test & 1;
      if (Categories && fork.test & 2) side = has_level(sets + fork.set, x) ^ (fork.test & 1);
      i32 next = fork.next[side];
      __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(forks) + next * sizeof(Fork)));  // idle for a leaf
      return next;
    };
  }

 private:
  struct Fork {
    union {
      Real threshold;
      u32 set;  // where in `sets_` there is a number of bits, and then the bits
    };
    u32 test;  // the feature, whether it is categorical, and whether missing values go right
    i32 next[2];
  };

  static bool has_level(const u32* set, Real x) {
    if (!(x >= 0 && x < set[0])) return false;
    u32 level = x;
    return set[1 + level / 32] >> level % 32 & (level == x);
  }

  std::vector<Fork> forks_;
  std::vector<u32> sets_;
};

}  // namespace weald
