// The cost (weight times impurity) of a set of rows that grows one row at a time, under each criterion.
#pragma once

#include <queue>

#include "grow/cart/node_targets.hpp"

namespace weald {

// Leaves out the sum of squares, which is the same for every cut.
template <class Real>
struct SquaredCost {
  const NodeTargets<Real>& node;
  double weight = 0, sum = 0;

  void add(u32 i) { weight += node.moments[i][0], sum += node.moments[i][1]; }
  double cost() const { return -sum * sum / weight; }
};

// Likewise less what no cut changes. A side of only zeros would predict that its targets can never be more.
template <class Real>
struct PoissonCost {
  const NodeTargets<Real>& node;
  double weight = 0, sum = 0, node_mean = node.total[1] / node.total[0];

  void add(u32 i) { weight += node.moments[i][0], sum += node.moments[i][1]; }
  double cost() const { return sum > 0 ? -sum * log_of(sum / (weight * node_mean)) : kInfinity; }
};

template <class Real>
struct GiniCost {
  const NodeTargets<Real>& node;
  std::vector<double> parts = std::vector<double>(node.channel_totals.size());
  double weight = 0, unlike_pairs = 0;

  void add(u32 i) {
    double w = node.moments[i][0], &part = parts[node.channels[i]];
    unlike_pairs += 2 * w * (weight - part);
    part += w, weight += w;
  }
  double cost() const { return unlike_pairs / weight; }
};

template <class Real>
struct EntropyCost {
  const NodeTargets<Real>& node;
  std::vector<double> parts = std::vector<double>(node.channel_totals.size()), terms = parts;
  double weight = 0, sum_of_terms = 0;

  void add(u32 i) {
    u32 k = node.channels[i];
    parts[k] += node.moments[i][0], weight += node.moments[i][0];
    double term = parts[k] * log_of(parts[k]);
    sum_of_terms += term - terms[k];
    terms[k] = term;
  }
  double cost() const { return (weight * log_of(weight) - sum_of_terms) * std::numbers::log2e; }
};

// Two heaps hold the rows on either side of the weighted median, which is the top of the lower one.
template <class Real>
struct AbsoluteCost {
  struct Half {
    double sign;  // the upper half is negated, so that each heap's top is next to the other's
    std::priority_queue<std::pair<double, double>> rows{};
    double weight = 0, sum = 0;

    void push(double y, double w) { rows.emplace(sign * y, w), weight += w, sum += w * y; }
    void hand_top_to(Half& other) {
      double y = sign * rows.top().first, w = rows.top().second;
      rows.pop(), weight -= w, sum -= w * y;
      other.push(y, w);
    }
  };
  const NodeTargets<Real>& node;
  Half lower{1}, upper{-1};
  double weight = 0;

  void add(u32 i) {
    double y = node.scaled_target(i), w = node.moments[i][0];
    weight += w;
    (lower.rows.empty() || y <= median() ? lower : upper).push(y, w);
    while (!upper.rows.empty() && lower.weight < weight / 2) upper.hand_top_to(lower);
    while (lower.rows.size() > 1 && lower.weight - lower.rows.top().second >= weight / 2) lower.hand_top_to(upper);
  }
  double median() const { return lower.rows.top().first; }
  double cost() const { return median() * (lower.weight - upper.weight) + upper.sum - lower.sum; }
};

}  // namespace weald
