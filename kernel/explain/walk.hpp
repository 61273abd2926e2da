// One output of one tree, laid out for explaining. This is all the work that does not depend on the rows.
#pragma once

#include "data/tree.hpp"

namespace weald {

// A walk keeps its state by place, one for each side at each depth. The root's is 0.
constexpr u32 place_of_child(u32 parent_place, u32 side) { return 2 * (parent_place / 2 + 1) + side; }

struct Step {
  const Node* node;
  u32 place;
  u32 earlier_place;     // where the path last left a split on the same feature, or 0
  double earlier_share;  // of the training weight, that those earlier splits let through
  double left_share;
  double leaf_values[2];
  bool is_leaf[2];
};

struct Walk {
  std::vector<Step> steps;  // the splits, depth first
  u32 n_places = 2;
  u32 most_features = 0;  // distinct ones on a path
  double expected_value = 0;

  Walk() = default;

  // `last_places` has a 0 for each feature, and is left so.
  Walk(const TreeView& tree, u32 column, double scale, u32* last_places) {
    std::vector<double> means(tree.nodes.size());
    // A subtree whose leaves agree counts as a leaf. For one class among many, that is most of a tree.
    std::vector<u8> is_flat(tree.nodes.size(), true);
    for (size_t at = tree.nodes.size(); at-- > 0;) {
      if (size_t left = tree.nodes[at].left) {
        means[at] = means[left + 1] + left_share(tree, at) * (means[left] - means[left + 1]);
        is_flat[at] = is_flat[left] && is_flat[left + 1] && means[left] == means[left + 1];
      } else {
        means[at] = scale * tree.leaf_value(at, column);
      }
    }
    expected_value = means[0];
    if (!is_flat[0]) list_steps(tree, means, is_flat, last_places);
  }

 private:
  // A parent's weight need not be the sum of its children's to the bit, so it is not used.
  static double left_share(const TreeView& tree, size_t at) {
    const Node* children = &tree.nodes[tree.nodes[at].left];
    double total = children[0].weight + children[1].weight;
    return total > 0 ? children[0].weight / total : 0.5;
  }

  void list_steps(const TreeView& tree, const std::vector<double>& means, const std::vector<u8>& is_flat,
                  u32* last_places) {
    struct Open {
      size_t step;
      u32 n_features, next_side = 0;
    };
    std::vector<Open> path;
    auto share_at = [&](u32 place) {
      if (place == 0) return 1.0;
      const Step& parent = steps[path[place / 2 - 1].step];
      return parent.earlier_share * (place % 2 ? 1 - parent.left_share : parent.left_share);
    };
    auto open = [&](size_t at, u32 place, u32 n_features) {
      const Node& node = tree.nodes[at];
      u32 earlier = last_places[node.feature], left = node.left, right = left + 1;
      steps.push_back({&node,
                       place,
                       earlier,
                       share_at(earlier),
                       left_share(tree, at),
                       {means[left], means[right]},
                       {bool(is_flat[left]), bool(is_flat[right])}});
      path.push_back({steps.size() - 1, n_features + (earlier == 0)});
      most_features = std::max(most_features, path.back().n_features);
      n_places = std::max(n_places, place_of_child(place, 1) + 1);
    };
    for (open(0, 0, 0); !path.empty();) {
      const Step& step = steps[path.back().step];
      if (u32 side = path.back().next_side++; side < 2) {
        u32 place = last_places[step.node->feature] = place_of_child(step.place, side);
        if (!step.is_leaf[side]) open(step.node->left + side, place, path.back().n_features);
      } else {
        last_places[step.node->feature] = step.earlier_place;
        path.pop_back();
      }
    }
  }
};

}  // namespace weald
