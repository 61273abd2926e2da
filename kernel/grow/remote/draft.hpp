// An exchange is slow, so leaves are split ahead of the grower, a batch at a time. That makes a draft: the tree with
// some splits that the grower may never come to, and with node numbers of its own. To the grower it is a splitter.
#pragma once

#include <queue>

#include "grow/remote/shared_bins.hpp"
#include "grow/search/histogram_splitter.hpp"

namespace weald {

class Draft {
 public:
  struct Leaf {
    Place place;
    struct {
      i32 feature;
    } split;
    double gain;
  };

  Draft(std::span<const FeatureBins> bins, DenseRows& rows, Communicator& communicator, const Limits& limits,
        const Penalties& penalties, int n_threads)
      : rows_(rows),
        limits_(limits),
        bins_(bins, rows, communicator, n_threads),
        splitter_(bins, bins_, limits, penalties, tree_, n_threads) {}

  void start(const Units& units, u64 seed) {
    bins_.exchange({0});
    splitter_.reset(units, bins_.total(0), seed);
    found_.clear();
    tree_ = Tree();
    add_nodes(1);
    in_draft_.assign(1, 0);
    taken_.clear();
  }

  Leaf root(Place place) {
    found_.push_back(splitter_.root(place));
    return as_leaf(place);
  }

  bool ready(const Leaf& leaf) const { return !tree_.nodes[in_draft_[leaf.place.node]].is_leaf(); }

  std::array<Leaf, 2> divide(Leaf&& parent, Place left, Place right) {
    i32 first = tree_.nodes[in_draft_[parent.place.node]].left;
    in_draft_.insert(in_draft_.end(), {first, first + 1});
    taken_.push_back(parent.place.node);
    return {as_leaf(left), as_leaf(right)};
  }

  // Splits the leaves that the grower is likeliest to want, with one exchange.
  void extend(std::span<const Leaf> pending, i32 splits_left) {
    std::vector<i32> parents = likeliest(pending, splits_left), summed;
    auto child = [&](i32 parent, bool right) {
      i32 depth = found_[parent].place.depth + 1;
      return Place{tree_.nodes[parent].left + right, depth, splits_left > 1 && depth != limits_.max_depth};
    };
    for (i32 parent : parents) {
      tree_.nodes[parent].left = tree_.nodes.size();
      add_nodes(2);
      tree_.write_split(parent, found_[parent].split);
      rows_.divide(tree_.view(), parent);
      if (Place small = child(parent, !splitter_.sums_left(found_[parent])); small.may_split)
        summed.push_back(small.node);
    }
    bins_.exchange(std::move(summed));
    for (i32 parent : parents) {
      Split split = found_[parent].split;
      auto children = splitter_.divide(std::move(found_[parent]), child(parent, false), child(parent, true));
      found_[parent].split = std::move(split);
      found_[parent].histogram.reset();
      for (auto& leaf : children) found_.push_back(std::move(leaf));
    }
  }

  TreeView view() const { return tree_.view(); }
  void reweigh(std::vector<i64> leaf_weights, double scale) { splitter_.reweigh(std::move(leaf_weights), scale); }

  // Fills in the tree whose shape the grower chose, and gives the rows its node numbers.
  void finish(Tree& tree) {
    for (size_t at = 0; at < tree.nodes.size(); at++) {
      const Node& node = tree_.nodes[in_draft_[at]];
      tree.nodes[at].weight = node.weight, tree.nodes[at].n_rows = node.n_rows;
      tree.values[at] = tree_.values[in_draft_[at]];
      tree.impurities.push_back(tree_.impurities[in_draft_[at]]);
    }
    for (i32 node : taken_) tree.write_split(node, found_[in_draft_[node]].split);
    rows_.renumber(in_draft_);
  }

 private:
  Leaf as_leaf(Place place) const {
    const auto& leaf = found_[in_draft_[place.node]];
    return {place, {leaf.split.feature}, leaf.gain};
  }

  void add_nodes(size_t count) {
    tree_.nodes.resize(tree_.nodes.size() + count);
    tree_.values.resize(tree_.nodes.size());
  }

  // Plays the grower's part through what is known, and notes where it would have had to wait.
  std::vector<i32> likeliest(std::span<const Leaf> pending, i32 splits_left) const {
    std::priority_queue<std::pair<double, i32>> open;
    auto offer = [&](i32 node) {
      if (found_[node].split.feature >= 0) open.emplace(found_[node].gain, -node);
    };
    for (const Leaf& leaf : pending) offer(in_draft_[leaf.place.node]);
    std::vector<i32> wanted;
    // A leaf that is split now will have children that take some of the remaining splits.
    for (i32 left = splits_left; left > 0 && !open.empty() && wanted.size() < bins_.most_nodes();) {
      i32 node = -open.top().second, child = tree_.nodes[node].left;
      open.pop();
      if (child)
        offer(child), offer(child + 1), left--;
      else
        wanted.push_back(node), left -= kSplitsUnderALeaf;
    }
    return wanted;
  }

  // Fewer would save a round trip a tree, but waste a tenth more histograms.
  static constexpr i32 kSplitsUnderALeaf = 3;

  DenseRows& rows_;
  const Limits& limits_;
  Tree tree_;
  SharedBins bins_;
  HistogramSplitter splitter_;
  std::vector<HistogramSplitter::Leaf> found_;  // by node of the draft
  std::vector<i32> in_draft_;                   // by node of the grower's tree
  std::vector<i32> taken_;                      // the nodes that the grower has split, in order
};

}  // namespace weald
