#include <stdexcept>
#include <utility>

#include "pack/columns.hpp"
#include "pack/guess.hpp"
#include "support/pool.hpp"

namespace weald {
namespace {

constexpr u64 kMostSplits = (1 << 30) - 1, kLargestIndex = std::numeric_limits<i32>::max();

void check(bool holds, const char* fault) {
  if (!holds) throw std::invalid_argument(fault);
}

// The caller has seen to it that the column reaches that far.
void read_entries(const StoredColumn& column, size_t first, size_t count, std::vector<u64>& entries) {
  entries.assign(count, 0);
  u64* __restrict out = entries.data();
  for (size_t plane = 0; plane < column.n_planes; plane++) {
    const u8* bytes = column.planes + plane * column.size + first;
    for (size_t i = 0; i < count; i++) out[i] |= u64(bytes[i]) << 8 * plane;
  }
  if (column.dictionary.empty()) return;
  u64 largest = 0;
  for (size_t i = 0; i < count; i++) largest = std::max(largest, out[i]);
  check(largest < column.dictionary.size(), "an entry is not in its dictionary");
  for (size_t i = 0; i < count; i++) out[i] = column.dictionary[out[i]];
}

// Where each tree starts in each column, and lastly where the columns end.
std::vector<Columns<size_t>> find_starts(const Columns<StoredColumn>& columns) {
  size_t n_trees = columns[kSplitCounts].size;
  Columns<std::vector<u64>> of_tree;
  for (ColumnName name : {kSplitCounts, kWidths, kImpurityCounts, kLevelCounts}) {
    check(columns[name].size == n_trees, "the columns disagree on the number of trees");
    read_entries(columns[name], 0, n_trees, of_tree[name]);
  }
  std::vector<Columns<size_t>> starts(1);
  for (size_t t = 0; t < n_trees; t++) {
    u64 splits = of_tree[kSplitCounts][t], width = of_tree[kWidths][t], impurities = of_tree[kImpurityCounts][t];
    u64 levels = of_tree[kLevelCounts][t];
    check(splits <= kMostSplits && width > 0 && width <= kLargestIndex && impurities <= 1 && levels <= kLargestIndex,
          "a tree has an impossible size");
    Columns<size_t> ends = starts.back();
    for (ColumnName name : {kSplitCounts, kWidths, kImpurityCounts, kLevelCounts}) ends[name] += 1;
    for (ColumnName name : {kPlaces, kFlags, kFeatures, kThresholds, kRowCorrections, kWeightCorrections})
      ends[name] += splits;
    ends[kValueCorrections] += splits * width, ends[kImpurityCorrections] += splits * impurities;
    ends[kRows] += splits + 1, ends[kWeights] += splits + 1;
    ends[kValues] += (splits + 1) * width, ends[kImpurities] += (splits + 1) * impurities;
    ends[kLevels] += levels;
    for (int name = 0; name < kColumnCount; name++) check(ends[name] <= columns[name].size, "a column is too short");
    starts.push_back(ends);
  }
  for (int name = 0; name < kColumnCount; name++)
    check(starts.back()[name] == columns[name].size, "a column is too long");
  return starts;
}

// One for each thread, so that a tree's entries stay in the cache and in memory that is already mapped.
class TreeReader {
 public:
  TreeReader(const Columns<StoredColumn>& columns, std::optional<std::span<const i32>> n_levels)
      : columns_(columns), n_levels_(n_levels) {}

  Tree read(const Columns<size_t>& starts, const Columns<size_t>& ends) {
    for (int name = 0; name < kColumnCount; name++)
      read_entries(columns_[name], starts[name], ends[name] - starts[name], entries_[name]);
    Tree tree;
    tree.width = entries_[kWidths][0];
    tree.nodes.resize(2 * entries_[kSplitCounts][0] + 1);
    tree.values.resize(tree.nodes.size() * tree.width);
    tree.impurities.resize(tree.nodes.size() * entries_[kImpurityCounts][0]);
    read_shape();
    read_splits(tree);
    read_leaves(tree);
    read_corrections(tree);
    return tree;
  }

 private:
  // Split s has the children 2s + 1 and 2s + 2. Whether a child splits cannot be foreseen, so nothing branches on it.
  void read_shape() {
    size_t n_splits = entries_[kSplitCounts][0], n_waiting = n_splits > 0, n_leaves = 0;
    parents_.resize(n_splits), waiting_.resize(n_splits + 2), leaves_.resize(2 * n_splits + 1);
    waiting_[0] = leaves_[0] = 0;
    for (size_t s = 0; s < n_splits; s++) {
      u64 place = entries_[kPlaces][s], flags = entries_[kFlags][s];
      check(place < n_waiting && flags <= kAllFlags, "the nodes do not form a tree");
      n_waiting--;
      parents_[s] = std::exchange(waiting_[n_waiting - place], waiting_[n_waiting]);
      bool left_splits = flags & kLeftSplits, right_splits = flags & kRightSplits;
      waiting_[n_waiting] = 2 * s + 2, n_waiting += right_splits;
      waiting_[n_waiting] = 2 * s + 1, n_waiting += left_splits;
      leaves_[n_leaves] = 2 * s + 1, n_leaves += !left_splits;
      leaves_[n_leaves] = 2 * s + 2, n_leaves += !right_splits;
    }
    check(n_waiting == 0, "the nodes do not form a tree");
    leaves_.resize(n_splits + 1);
  }

  void read_splits(Tree& tree) const {
    u64 n_features = n_levels_ ? n_levels_->size() : kLargestIndex;
    tree.categories.reserve(entries_[kLevels].size());
    for (size_t s = 0; s < parents_.size(); s++) {
      Node& node = tree.nodes[parents_[s]];
      check(entries_[kFeatures][s] < n_features, "a split is on a feature that the model lacks");
      node.feature = entries_[kFeatures][s];
      node.left = 2 * s + 1;
      node.threshold = std::bit_cast<double>(entries_[kThresholds][s]);
      node.missing_left = bool(entries_[kFlags][s] & kMissingLeft);
      node.is_categorical = bool(entries_[kFlags][s] & kCategorical);
      u64 n_levels = n_levels_ ? (*n_levels_)[node.feature] : node.is_categorical * kLargestIndex;
      check(node.is_categorical == (n_levels > 0) && !std::isnan(node.threshold), "a split does not suit its feature");
      node.lists_missing_side = bool(entries_[kFlags][s] & kListsMissingSide);
      check(node.is_categorical || !node.lists_missing_side, "a split of a number lists levels");
      if (!node.is_categorical) continue;
      node.threshold = tree.categories.size();
      read_levels(n_levels, tree.categories);
    }
    check(tree.categories.size() == entries_[kLevels].size(), "a tree lists levels that no split uses");
  }

  void read_levels(u64 n_levels, std::vector<i32>& categories) const {
    std::span rest = std::span(entries_[kLevels]).subspan(categories.size());
    check(!rest.empty() && rest[0] < rest.size(), "a list of levels is cut short");
    categories.push_back(rest[0]);
    u64 next = 0;
    for (u64 gap : rest.subspan(1, rest[0])) {
      check(gap < n_levels - next, "a split lists a level that its feature lacks");
      categories.push_back(next + gap);
      next += gap + 1;
    }
  }

  void read_leaves(Tree& tree) const {
    for (size_t i = 0, width = tree.width; i < leaves_.size(); i++) {
      size_t at = leaves_[i];
      tree.nodes[at].n_rows = entries_[kRows][i];
      tree.nodes[at].weight = std::bit_cast<double>(entries_[kWeights][i]);
      for (size_t k = 0; k < width; k++)
        tree.values[at * width + k] = std::bit_cast<double>(entries_[kValues][i * width + k]);
      if (!tree.impurities.empty()) tree.impurities[at] = std::bit_cast<double>(entries_[kImpurities][i]);
    }
  }

  // Backwards, so that children are whole before their parent.
  void read_corrections(Tree& tree) const {
    Node* nodes = tree.nodes.data();
    double *values = tree.values.data(), *impurities = tree.impurities.data();
    for (size_t s = parents_.size(), width = tree.width; s-- > 0;) {
      size_t at = parents_[s], left = 2 * s + 1, right = left + 1;
      Guess guess(nodes[left].weight, nodes[right].weight);
      nodes[at].n_rows = corrected(u64(nodes[left].n_rows) + nodes[right].n_rows, entries_[kRowCorrections][s]);
      nodes[at].weight = corrected_float(guess.weight, entries_[kWeightCorrections][s]);
      for (size_t k = 0; k < width; k++) {
        double value = guess.value(values[left * width + k], values[right * width + k]);
        values[at * width + k] = corrected_float(value, entries_[kValueCorrections][s * width + k]);
      }
      if (tree.impurities.empty()) continue;
      double impurity =
          guess.impurity(impurities[left], impurities[right], values[left * width], values[right * width]);
      impurities[at] = corrected_float(impurity, entries_[kImpurityCorrections][s]);
    }
  }

  const Columns<StoredColumn>& columns_;
  std::optional<std::span<const i32>> n_levels_;
  Columns<std::vector<u64>> entries_;
  std::vector<i32> parents_, waiting_, leaves_;
};

}  // namespace

std::vector<Tree> from_columns(const Columns<StoredColumn>& columns, std::optional<std::span<const i32>> n_levels,
                               int n_threads) {
  std::vector<Columns<size_t>> starts = find_starts(columns);
  std::vector<Tree> trees(starts.size() - 1);
  std::vector<TreeReader> readers(std::max(1, n_threads), TreeReader(columns, n_levels));
  parallel_for(trees.size(), n_threads, [&](size_t t, int thread) {
    checkpoint();
    trees[t] = readers[thread].read(starts[t], starts[t + 1]);
  });
  return trees;
}

}  // namespace weald
