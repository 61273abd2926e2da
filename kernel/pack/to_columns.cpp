#include "pack/columns.hpp"
#include "pack/guess.hpp"
#include "support/pool.hpp"

namespace weald {
namespace {

class TreeWriter {
 public:
  TreeWriter(const TreeView& tree, std::span<const double> impurities, Columns<std::vector<u64>>& columns)
      : tree_(tree), impurities_(impurities), columns_(columns) {}

  void write() {
    size_t n_splits = tree_.nodes.size() / 2, levels_before = columns_[kLevels].size();
    std::vector<i32> parents(n_splits);
    for (size_t at = 0; at < tree_.nodes.size(); at++)
      if (!tree_.nodes[at].is_leaf()) parents[tree_.nodes[at].left / 2] = at;
    write_places(parents);
    for (i32 at : parents) write_split(tree_.nodes[at]), write_corrections(at);
    for (size_t at = 0; at < tree_.nodes.size(); at++)
      if (tree_.nodes[at].is_leaf()) write_leaf(at);
    put(kSplitCounts, n_splits);
    put(kWidths, tree_.width);
    put(kImpurityCounts, !impurities_.empty());
    put(kLevelCounts, columns_[kLevels].size() - levels_before);
  }

 private:
  void put(ColumnName name, u64 entry) { columns_[name].push_back(entry); }
  const double* values_of(size_t at) const { return tree_.values + at * tree_.width; }

  // How far each split is from the top of the stack of nodes that wait for children: always 0 if grown depth first.
  void write_places(std::span<const i32> parents) {
    std::vector<i32> waiting{0}, position(tree_.nodes.size());
    for (i32 at : parents) {
      put(kPlaces, waiting.size() - 1 - position[at]);
      waiting[position[at]] = waiting.back();
      position[waiting.back()] = position[at];
      waiting.pop_back();
      for (i32 child : {tree_.nodes[at].left + 1, tree_.nodes[at].left}) {
        if (tree_.nodes[child].is_leaf()) continue;
        position[child] = waiting.size();
        waiting.push_back(child);
      }
    }
  }

  void write_split(const Node& node) {
    put(kFlags, !tree_.nodes[node.left].is_leaf() * kLeftSplits | !tree_.nodes[node.left + 1].is_leaf() * kRightSplits |
                    bool(node.missing_left) * kMissingLeft | bool(node.is_categorical) * kCategorical |
                    bool(node.lists_missing_side) * kListsMissingSide);
    put(kFeatures, node.feature);
    put(kThresholds, node.is_categorical ? 0 : bits_of(node.threshold));
    if (!node.is_categorical) return;
    put(kLevels, tree_.listed_levels(node).size());
    i64 previous = -1;
    for (i32 level : tree_.listed_levels(node)) put(kLevels, level - previous - 1), previous = level;
  }

  void write_corrections(i32 at) {
    const Node& node = tree_.nodes[at];
    i32 left = node.left, right = left + 1;
    Guess guess(tree_.nodes[left].weight, tree_.nodes[right].weight);
    put(kRowCorrections, correction(u64(tree_.nodes[left].n_rows) + tree_.nodes[right].n_rows, node.n_rows));
    put(kWeightCorrections, float_correction(guess.weight, node.weight));
    for (u32 k = 0; k < tree_.width; k++)
      put(kValueCorrections, float_correction(guess.value(values_of(left)[k], values_of(right)[k]), values_of(at)[k]));
    if (impurities_.empty()) return;
    double impurity = guess.impurity(impurities_[left], impurities_[right], *values_of(left), *values_of(right));
    put(kImpurityCorrections, float_correction(impurity, impurities_[at]));
  }

  void write_leaf(size_t at) {
    put(kRows, tree_.nodes[at].n_rows);
    put(kWeights, bits_of(tree_.nodes[at].weight));
    for (u32 k = 0; k < tree_.width; k++) put(kValues, bits_of(values_of(at)[k]));
    if (!impurities_.empty()) put(kImpurities, bits_of(impurities_[at]));
  }

  const TreeView& tree_;
  std::span<const double> impurities_;
  Columns<std::vector<u64>>& columns_;
};

}  // namespace

Columns<std::vector<u64>> to_columns(std::span<const TreeView> trees,
                                     std::span<const std::span<const double>> impurities) {
  Columns<std::vector<u64>> columns;
  for (size_t t = 0; t < trees.size(); t++) {
    checkpoint();
    TreeWriter(trees[t], impurities[t], columns).write();
  }
  return columns;
}

}  // namespace weald
