// All the trees of a booster in one array, with each leaf's term in its node. One row's time goes on fetching nodes,
// and these are half the size and lie together.
#pragma once

#include "predict/walk.hpp"

namespace weald {

class PackedForest {
 public:
  static constexpr size_t kMostFeatures = 1 << 26, kMostNodes = 1 << 30;

  // Every tree must have one number in a leaf.
  PackedForest(std::span<const TreeView> trees, std::span<const double> weights, size_t n_nodes)
      : trees_(trees), nodes_(n_nodes) {
    i32 root = 0;
    for (size_t t = 0; t < trees.size(); root += trees[t++].nodes.size()) {
      roots_.push_back(root);
      for (size_t at = 0; at < trees[t].nodes.size(); at++) nodes_[root + at] = pack(trees[t], at, root, weights[t]);
    }
  }

  // Calls add(tree, its weighted value for the row), in the order of the trees.
  template <bool Categories>
  void walk(const double* row, auto add) const {
    const Packed* nodes = nodes_.data();
    Walks going, at;
    i32 leaves[kWalksAbreast];
    for (size_t first = 0; first < roots_.size(); first += kWalksAbreast) {
      u32 count = std::min<size_t>(kWalksAbreast, roots_.size() - first);
      for (u32 i = 0; i < count; i++) going[i] = i, at[i] = roots_[first + i], prefetch(nodes + at[i]);
      auto step = [&](size_t walk, i32 place) {
        const Packed& node = nodes[place];
        double x = row[node.flags >> kFlagBits];
        u32 side = (x > node.number) | (std::isnan(x) & bool(node.flags & kMissingRight));
        if (Categories && node.flags & (kFewLevels | kManyLevels)) side = side_of_level(first + walk, place, x);
        i32 next = node.left + side * !(node.flags & kIsLeaf);
        prefetch(nodes + next);
        return next ^ -i32(node.flags >> side & 1);
      };
      walk_abreast(count, going, at, step, leaves);
      for (u32 i = 0; i < count; i++) add(first + i, nodes[leaves[i]].number);
    }
  }

 private:
  // The lowest two say whether the left and the right child are leaves.
  static constexpr u32 kMissingRight = 4, kFewLevels = 8, kManyLevels = 16, kIsLeaf = 32, kFlagBits = 6;
  static constexpr i32 kOtherLevels = 63;

  struct Packed {
    double number;  // a threshold, a leaf's term, or as bits the few levels that go right
    u32 flags;      // and above them the feature
    i32 left;
  };

  static Packed pack(const TreeView& tree, i32 at, i32 root, double weight) {
    const Node& node = tree.nodes[at];
    if (node.is_leaf()) return {weight * tree.values[at], kIsLeaf | 3, root + at};
    u32 flags = u32(node.feature) << kFlagBits | kMissingRight * !node.missing_left |
                tree.nodes[node.left + 1].is_leaf() << 1 | tree.nodes[node.left].is_leaf();
    if (!node.is_categorical) return {node.threshold, flags, root + node.left};
    u64 listed = 0;
    for (i32 level : tree.listed_levels(node)) {
      if (level < 0 || level >= kOtherLevels) return {0, flags | kManyLevels, root + node.left};
      listed |= u64(1) << level;
    }
    return {std::bit_cast<double>(node.listed_go_left() ? ~listed : listed), flags | kFewLevels, root + node.left};
  }

  u32 side_of_level(size_t t, i32 place, double x) const {
    const Packed& node = nodes_[place];
    if (node.flags & kManyLevels || std::isnan(x)) return !trees_[t].goes_left(trees_[t].nodes[place - roots_[t]], x);
    i32 level = x >= 0 && x < kOtherLevels && x == i32(x) ? i32(x) : kOtherLevels;
    return std::bit_cast<u64>(node.number) >> level & 1;
  }

  std::span<const TreeView> trees_;
  Buffer<Packed> nodes_;
  std::vector<i32> roots_;
};

}  // namespace weald
