// A tree's splits alone, in a quarter of the room, for many rows of one type.
#pragma once

#include "data/tree.hpp"
#include "support/maths.hpp"

namespace weald {

template <class Real>
struct Fork {
  union {
    Real threshold;
    u32 list;  // where its levels are in the tree's `categories`
  };
  u32 test;     // the feature, and three flags
  i32 next[2];  // a fork's position, or the complement of a leaf's node

  u32 feature() const { return test >> 3; }
  bool unlisted_right() const { return test & 4; }
  bool is_categorical() const { return test & 2; }
  bool missing_right() const { return test & 1; }
};

template <class Real>
struct SlimTree {
  static constexpr size_t kMostFeatures = 1 << 29;

  SlimTree() = default;
  explicit SlimTree(const TreeView& tree) : categories(tree.categories.data()) {
    std::vector<i32> position(tree.nodes.size());
    i32 n_forks = 0;
    for (i32 at = 0; at < i32(position.size()); at++) {
      bool is_leaf = tree.nodes[at].is_leaf();
      position[at] = is_leaf ? ~at : n_forks;
      n_forks += !is_leaf;
    }
    forks.resize(n_forks);
    for (size_t at = 0; at < position.size(); at++) {
      const Node& node = tree.nodes[at];
      if (node.is_leaf()) continue;
      Fork<Real>& fork = forks[position[at]];
      fork = {{round_down<Real>(node.threshold)},
              u32(node.feature) << 3 | node.listed_go_left() << 2 | bool(node.is_categorical) << 1 | !node.missing_left,
              {position[node.left], position[node.left + 1]}};
      if (node.is_categorical) fork.list = node.threshold;
    }
  }

  i32 root() const { return forks.empty() ? ~0 : 0; }
  std::span<const i32> levels(const Fork<Real>& fork) const {
    return {categories + fork.list + 1, size_t(categories[fork.list])};
  }

  // For walk_abreast, where value_at(walk, feature) reads a walk's row.
  template <bool Categories>
  auto step(auto value_at) const {
    return [this, value_at, first = forks.data()](size_t walk, i32 at) {
      const Fork<Real>& fork = first[u32(at)];
      Real x = value_at(walk, fork.feature());
      u32 side = x > fork.threshold;
      if (std::isunordered(x, fork.threshold)) [[unlikely]]
        side = fork.missing_right();
      if (Categories && fork.is_categorical())
        side = std::isnan(x) ? fork.missing_right() : has_level(levels(fork), x) ^ fork.unlisted_right();
      i32 next = fork.next[side];
      __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(first) + next * sizeof fork));  // idle for a leaf
      return next;
    };
  }

  std::vector<Fork<Real>> forks;
  const i32* categories = nullptr;
};

}  // namespace weald
