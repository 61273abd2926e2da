// The frontier decides which leaves are split next, a batch at a time, and when to stop. A splitter does the
// arithmetic.
//
// Leaves take their turns one by one: best first under a limit on the leaves, else depth first, which is kinder to the
// cache. A batch is the leaf whose turn it is, and others whose turn is likely to come. Their children wait until it
// does, so the size of a batch never changes which splits are taken.
#pragma once

#include <array>
#include <map>
#include <queue>

#include "data/tree.hpp"
#include "grow/limits.hpp"

namespace weald {

struct Batching {
  size_t max_nodes = 1;
  // How many of the remaining splits a leaf and its descendants are expected to take. The fewer, the more speculation.
  i32 splits_per_node = 1;
};

// Where a leaf stands in the tree.
struct Place {
  i32 node = 0, depth = 0;
  bool may_split = true;
  i32 number = 0;  // among the nodes that are kept, so the same as `node` if no batch has more than one
};

// One split of a batch. The children have their places, and the splitter fills in the rest.
template <class Leaf>
struct Expansion {
  Expansion(Leaf& leaf, Place left, Place right) : parent(&leaf), children{Leaf{left}, Leaf{right}} {}
  Leaf* parent;
  std::array<Leaf, 2> children;
};

// A Splitter has a type Leaf, with `place`, `split` (feature -1 if it has none) and `gain`, and these methods:
//   Leaf root(Place)                       the root, with its best split
//   void expand(span<Expansion<Leaf>>)     carries out the parents' splits, and finds the children's
// New nodes are numbered in the order in which it gets them, so it appends their values to the tree.
template <class Splitter>
class Frontier {
 public:
  Frontier(Splitter& splitter, Tree& tree, const Limits& limits, Batching batching = {})
      : splitter_(splitter), tree_(tree), limits_(limits), batching_(batching) {}

  // The tree gets every split that was made, even if its turn never came. Returns the `number` of each node whose split
  // was taken, in order. The children of the k-th are numbered 2k + 1 and 2k + 2.
  std::span<const i32> grow() {
    open_.clear(), ahead_.clear(), taken_.clear();
    tree_.nodes.assign(1, Node());
    tree_.values.clear();
    tree_.impurities.clear();
    tree_.categories.clear();
    offer(splitter_.root(place(0, 0)), 0);
    while (!open_.empty() && splits_left() > 0) {
      if (best_first()) std::pop_heap(open_.begin(), open_.end(), comes_later);
      Leaf parent = std::move(open_.back());
      open_.pop_back();
      taken_.push_back(parent.place.number);
      auto made = ahead_.extract(parent.place.node);
      std::array<Leaf, 2>& children = made ? made.mapped() : expand_batch(parent);
      offer(std::move(children[1]), 2 * taken_.size());
      offer(std::move(children[0]), 2 * taken_.size() - 1);
    }
    open_.clear(), ahead_.clear();
    return taken_;
  }

 private:
  using Leaf = typename Splitter::Leaf;

  bool best_first() const { return limits_.max_leaves > 0; }

  i32 splits_left() const {
    return best_first() ? limits_.max_leaves - 1 - i32(taken_.size()) : std::numeric_limits<i32>::max();
  }

  static bool comes_later(const Leaf& a, const Leaf& b) {
    return a.gain != b.gain ? a.gain < b.gain : a.place.number > b.place.number;
  }

  Place place(i32 node, i32 depth) const {
    return {node, depth, splits_left() > 0 && (limits_.max_depth == 0 || depth < limits_.max_depth)};
  }

  void offer(Leaf&& leaf, i32 number) {
    if (leaf.split.feature < 0) return;
    leaf.place.number = number;
    open_.push_back(std::move(leaf));
    if (!best_first()) return;
    std::push_heap(open_.begin(), open_.end(), comes_later);
    // Leaves whose turn cannot come give their memory back. What is sorted is also a heap.
    if (size_t n_turns = splits_left(); open_.size() > n_turns + n_turns / 8) {
      std::sort(open_.rbegin(), open_.rend(), comes_later);
      open_.erase(open_.begin() + n_turns, open_.end());
    }
  }

  // Returns the children of `first`, and puts those of the other leaves by.
  std::array<Leaf, 2>& expand_batch(Leaf& first) {
    batch_.clear();
    add_to_batch(first);
    if (batching_.max_nodes > 1) speculate();
    splitter_.expand(batch_);
    for (auto& [parent, children] : std::span(batch_).subspan(1)) ahead_[parent->place.node] = std::move(children);
    return batch_[0].children;
  }

  void add_to_batch(Leaf& parent) {
    i32 left = tree_.nodes.size(), depth = parent.place.depth + 1;
    tree_.nodes[parent.place.node].left = left;
    tree_.nodes.resize(left + 2);
    batch_.emplace_back(parent, place(left, depth), place(left + 1, depth));
  }

  // Plays the coming turns through the splits that are known, and adds to the batch the leaves that it would wait for.
  void speculate() {
    std::priority_queue<std::tuple<double, i32, Leaf*>> queue;
    auto enqueue = [&](std::span<Leaf> leaves) {
      for (Leaf& leaf : leaves)
        if (leaf.split.feature >= 0) queue.emplace(leaf.gain, -leaf.place.node, &leaf);
    };
    enqueue(open_);
    i32 n_turns = splits_left() - (batching_.splits_per_node - 1);
    while (n_turns > 0 && !queue.empty() && batch_.size() < batching_.max_nodes) {
      Leaf& leaf = *std::get<Leaf*>(queue.top());
      queue.pop();
      if (auto made = ahead_.find(leaf.place.node); made != ahead_.end())
        enqueue(made->second), n_turns--;
      else
        add_to_batch(leaf), n_turns -= batching_.splits_per_node;
    }
  }

  Splitter& splitter_;
  Tree& tree_;
  const Limits& limits_;
  Batching batching_;
  std::vector<Leaf> open_;                    // the leaves that wait for their turn
  std::map<i32, std::array<Leaf, 2>> ahead_;  // the children of the nodes that were split before their turn
  std::vector<Expansion<Leaf>> batch_;
  std::vector<i32> taken_;
};

}  // namespace weald
