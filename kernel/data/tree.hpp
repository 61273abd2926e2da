// A fitted tree. weald/model/tree.py describes the same layout to NumPy.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "support/types.hpp"

namespace weald {

struct Node {
  double threshold = 0;  // for a categorical split, where its list starts in the tree's `categories`
  double weight = 0;
  i32 feature = -1;
  i32 left = 0;  // the right child is the next node; 0 marks a leaf
  u32 n_rows = 0;
  u8 missing_left = 0, is_categorical = 0;
  u8 lists_missing_side = 0;  // otherwise the listed levels go the other way from missing values
  u8 padding = 0;

  bool is_leaf() const { return left == 0; }
  bool listed_go_left() const { return bool(missing_left) == bool(lists_missing_side); }
};
static_assert(sizeof(Node) == 32);

// Of ascending levels. The search has no branch on which half holds x, which would be a coin toss.
inline bool has_level(std::span<const i32> levels, double x) {
  if (levels.empty() || !(x >= 0 && x < 0x1p31)) return false;
  const i32 *first = levels.data(), level = x;
  for (size_t n = levels.size(); n > 1; n -= n / 2) first += first[n / 2] <= level ? n / 2 : 0;
  return *first == x;
}

// A forest of very many classes keeps only its leaves' shares, and of those only the ones that are not zero.
template <template <class...> class List>
struct SparseValues {
  List<i32> starts, columns;  // node i has the entries from starts[i] up to starts[i + 1], by ascending column
  List<double> entries;
};
template <class T>
using ConstSpan = std::span<const T>;

// Children come after their parent. `categories` holds, for each categorical split, a count and then the ascending
// levels of one side. All other levels go to the other side, even those that the split never saw.
struct TreeView {
  std::span<const Node> nodes;
  const double* values;  // `width` numbers a node, or null if they are `sparse`
  u32 width;
  std::span<const i32> categories;
  SparseValues<ConstSpan> sparse{};

  double leaf_value(size_t at, i32 column) const {
    if (values) return values[at * width + column];
    const i32 *columns = sparse.columns.data(), *end = columns + sparse.starts[at + 1];
    const i32* found = std::lower_bound(columns + sparse.starts[at], end, column);
    return found < end && *found == column ? sparse.entries[found - columns] : 0;
  }

  std::span<const i32> listed_levels(const Node& node) const {
    const i32* list = categories.data() + size_t(node.threshold);
    return {list + 1, size_t(list[0])};
  }

  bool goes_left(const Node& node, double x) const {
    if (std::isnan(x)) return node.missing_left;
    if (!node.is_categorical) return x <= node.threshold;
    return has_level(listed_levels(node), x) == node.listed_go_left();
  }

  // Whether every index is in range and every node but the root has one parent.
  bool is_sound(size_t n_features) const {
    size_t n_category_cells = categories.size();
    std::vector<bool> has_parent(nodes.size());
    for (size_t at = 0; at < nodes.size(); at++) {
      const Node& node = nodes[at];
      if (at > 0 && !has_parent[at]) return false;
      if (node.is_leaf()) continue;
      size_t left = node.left;
      if (left <= at || left >= nodes.size() - 1 || has_parent[left] || has_parent[left + 1]) return false;
      has_parent[left] = has_parent[left + 1] = true;
      if (size_t(node.feature) >= n_features || std::isnan(node.threshold)) return false;
      if (!node.is_categorical) continue;
      if (node.threshold < 0 || node.threshold >= n_category_cells) return false;
      if (listed_levels(node).size() >= n_category_cells - size_t(node.threshold)) return false;
      if (std::ranges::any_of(listed_levels(node), [](i32 level) { return level < 0; })) return false;
    }
    return values || has_sound_entries();
  }

  bool has_sound_entries() const {
    auto& [starts, columns, entries] = sparse;
    return starts.size() == nodes.size() + 1 && starts[0] == 0 && std::ranges::is_sorted(starts) &&
           size_t(starts.back()) == columns.size() && columns.size() == entries.size() &&
           std::ranges::all_of(columns, [this](u32 column) { return column < width; });
  }
};

// How a node divides its rows, as a split search finds it.
struct Split {
  i32 feature = -1;
  double threshold = 0;
  bool saw_missing = false, missing_left = false;
  std::vector<i32> left_levels, right_levels;  // of a categorical feature, ascending
  bool is_categorical = false;
};

struct Tree {
  u32 width = 1;
  std::vector<Node> nodes;
  std::vector<double> values, impurities;  // impurities are kept only where the values do not imply them
  std::vector<i32> categories;
  SparseValues<std::vector> sparse;  // in place of `values`, unless it is empty

  TreeView view() const { return {nodes, values.data(), width, categories}; }

  // The node's children must have their weights: where no missing value was seen, it follows the heavier.
  void write_split(i32 at, const Split& split) {
    Node& node = nodes[at];
    node.feature = split.feature;
    node.threshold = split.threshold;
    node.is_categorical = split.is_categorical;
    node.missing_left = split.saw_missing ? split.missing_left : nodes[node.left].weight >= nodes[node.left + 1].weight;
    if (!split.is_categorical) return;
    // Being missing may say something of its own. So where it was seen, absent levels go where most levels do.
    const std::vector<i32>& with_missing = node.missing_left ? split.left_levels : split.right_levels;
    const std::vector<i32>& others = node.missing_left ? split.right_levels : split.left_levels;
    node.lists_missing_side = split.saw_missing && with_missing.size() <= others.size();
    const std::vector<i32>& listed = node.lists_missing_side ? with_missing : others;
    node.threshold = categories.size();
    categories.push_back(listed.size());
    categories.insert(categories.end(), listed.begin(), listed.end());
  }
};

}  // namespace weald
