// Exact path-dependent Shapley values of one tree, for a block of rows side by side.
//
// Let each feature be known with probability t. A row follows its own way at a split on a known feature, and otherwise
// goes both ways, in the shares of the training weight. A feature's Shapley value is the integral, over t from 0 to 1,
// of what knowing that feature adds to the tree's expected answer (Owen's multilinear extension).
//
// Take a split with the left share r, where earlier splits on its feature let the share w through. If the row failed
// one of those, it can be here only with the feature unknown, and `pull` is 0. Otherwise `pull` is 1 - r if the row
// goes left and -r if not, and with d = t + (1 - t) w, the feature is known with probability t / d. So
//
//   the chance of going left is       p = r + pull * t / d,
//   and the split adds to its feature     pull * w / d^2 * reach * (left mean - right mean),
//
// where `reach` is the chance of coming here, found on the way down, and the means are found on the way up. Summed over
// a path with u distinct features this is a polynomial in t of degree u - 1, so ceil(u / 2) points integrate it
// exactly. Only chances are multiplied and only means are taken, which is why depth costs no accuracy.
#pragma once

#include <array>

#include "explain/quadrature.hpp"
#include "explain/shapley.hpp"
#include "explain/walk.hpp"
#include "support/pool.hpp"
#include "support/simd.hpp"

namespace weald {

class BlockExplainer {
 public:
  static constexpr int kVectors = 4, kRows = kVectors * kLanes<double>;
  using Block = std::array<Doubles, kVectors>;  // a number for each row

  Condition condition;

  // Both `features` and `contributions` have a block for each feature, at the position that `slots` gives.
  void add(const TreeView& tree, const Walk& walk, std::span<const QuadraturePoint> points, const u32* slots,
           const Block* features, Block* contributions) {
    frames_.at_least(walk.n_places / 2);
    agrees_.at_least(walk.n_places)[0].fill(broadcast(1.0));
    for (size_t first = 0; first < points.size(); first += kMostPoints) {
      points_ = points.subspan(first, std::min(kMostPoints, points.size() - first));
      curves_.at_least(walk.n_places * points_.size());
      chances_known_.at_least(walk.n_places / 2 * points_.size());
      u32 n_open = 0;
      auto leave_down_to = [&](u32 depth) {
        for (; n_open > depth; n_open--) {
          const Frame& frame = frames_[n_open - 1];
          leave(frame, contributions[slots[frame.step->node->feature]]);
        }
      };
      for (const Step& step : walk.steps) {
        leave_down_to(step.place / 2);
        enter(step, goes_left(tree, *step.node, features[slots[step.node->feature]]));
        n_open++;
      }
      leave_down_to(0);
      if ((work_ += walk.steps.size() * points_.size()) > kWorkBetweenChecks) checkpoint(), work_ = 0;
    }
  }

 private:
  static constexpr size_t kMostPoints = 32;  // at once, so that memory grows with the depth and not its square
  static constexpr size_t kWorkBetweenChecks = 1 << 20;
  static constexpr size_t kFewLevels = 64;  // comparing with each of them beats a search for each row

  struct Frame {
    Block pull;
    const Step* step;
  };

  // 1 or 0.
  static Block goes_left(const TreeView& tree, const Node& node, const Block& x) {
    Doubles as_missing = broadcast<double>(node.missing_left);
    Block left;
    if (!node.is_categorical) {
      for (int v = 0; v < kVectors; v++)
        left[v] = x[v] <= node.threshold ? broadcast(1.0) : x[v] > node.threshold ? Doubles{} : as_missing;
    } else if (std::span levels = tree.listed_levels(node); levels.size() <= kFewLevels) {
      Doubles as_listed = broadcast<double>(node.listed_go_left());
      for (int v = 0; v < kVectors; v++) left[v] = x[v] == x[v] ? 1 - as_listed : as_missing;
      for (double level : levels)
        for (int v = 0; v < kVectors; v++) left[v] = x[v] == level ? as_listed : left[v];
    } else {
      for (int v = 0; v < kVectors; v++)
        for (int lane = 0; lane < kLanes<double>; lane++) left[v][lane] = tree.goes_left(node, x[v][lane]);
    }
    return left;
  }

  // A block for each point: a node's reach until the walk leaves it, and then its mean.
  Block* curve_at(u32 place) const { return &curves_[place * points_.size()]; }
  double* chances_known_at(u32 depth) const { return &chances_known_[depth * points_.size()]; }

  void enter(const Step& step, const Block& left) {
    Frame& frame = frames_[step.place / 2];
    frame.step = &step;
    Block* children_agree = &agrees_[place_of_child(step.place, 0)];
    for (int v = 0; v < kVectors; v++) {
      Doubles agrees = agrees_[step.earlier_place][v];
      children_agree[0][v] = agrees * left[v];
      children_agree[1][v] = agrees * (1 - left[v]);
      frame.pull[v] = agrees * (left[v] - step.left_share);
    }
    double* known = chances_known_at(step.place / 2);
    for (size_t i = 0; i < points_.size(); i++) {
      double t = points_[i].t;
      known[i] = t / (t + (1 - t) * step.earlier_share);
    }
    if (step.node->feature == condition.feature) std::fill_n(known, points_.size(), condition.is_known);
    find_reach(step.place);
  }

  void find_reach(u32 place) {
    Block* reach = curve_at(place);
    if (place == 0) return void(std::fill_n(reach, points_.size(), agrees_[0]));
    const Frame& parent = frames_[place / 2 - 1];
    const Block* above = curve_at(parent.step->place);
    const double* known = chances_known_at(place / 2 - 1);
    double sign = place % 2 ? -1 : 1, share = place % 2 + sign * parent.step->left_share;
    Block pull;
    for (int v = 0; v < kVectors; v++) pull[v] = sign * parent.pull[v];
    for (size_t i = 0, n = points_.size(); i < n; i++) {
      double chance_known = known[i];
      for (int v = 0; v < kVectors; v++) reach[i][v] = above[i][v] * (share + pull[v] * chance_known);
    }
  }

  void leave(const Frame& frame, Block& contribution) {
    const Step& step = *frame.step;
    auto leaf = [&](int side) { return [value = broadcast(step.leaf_values[side])](size_t, int) { return value; }; };
    auto subtree = [&](int side) {
      return [means = curve_at(place_of_child(step.place, side))](size_t i, int v) { return means[i][v]; };
    };
    auto join_to = [&](auto left) {
      step.is_leaf[1] ? join(frame, left, leaf(1), contribution) : join(frame, left, subtree(1), contribution);
    };
    step.is_leaf[0] ? join_to(leaf(0)) : join_to(subtree(0));
  }

  void join(const Frame& frame, auto left_mean, auto right_mean, Block& contribution) {
    const Step step = *frame.step;
    const Block pull = frame.pull;
    const double* known = chances_known_at(step.place / 2);
    Block *curve = curve_at(step.place), integral{};
    std::span points = points_;
    for (size_t i = 0; i < points.size(); i++) {
      double chance_known = known[i], over_d = chance_known / points[i].t, weight = points[i].weight * over_d * over_d;
      for (int v = 0; v < kVectors; v++) {
        Doubles right = right_mean(i, v), gap = left_mean(i, v) - right;
        integral[v] += weight * curve[i][v] * gap;
        curve[i][v] = right + (step.left_share + pull[v] * chance_known) * gap;
      }
    }
    for (int v = 0; v < kVectors; v++) contribution[v] += pull[v] * step.earlier_share * integral[v];
  }

  std::span<const QuadraturePoint> points_;
  Buffer<Frame> frames_;  // by depth
  Buffer<Block> agrees_;  // by place: 1 if the row passes all splits so far on the feature of the place's parent
  Buffer<Block> curves_;
  Buffer<double> chances_known_;
  size_t work_ = 0;
};

}  // namespace weald
