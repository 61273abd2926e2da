// New steps for the leaves of a tree that has been grown.
#pragma once

#include "data/tree.hpp"
#include "grow/search/newton.hpp"

namespace weald {

// From the sums of the leaves, which it adds up for the inner nodes.
inline void write_exact_steps(Tree& tree, std::vector<Sums<kScalar>> sums, const Units& units,
                              const Penalties& penalties) {
  for (size_t at = sums.size(); at-- > 0;)
    if (i32 left = tree.nodes[at].left) sums[at] = sums[left] + sums[left + 1];
  const Newton newton(penalties, units);
  std::vector<Bounds> bounds(sums.size());
  auto step_of = [&](size_t at) {
    return newton.step(broadcast<double>(sums[at][0]), broadcast(std::max(1.0, units.hessian(sums[at]))),
                       bounds[at])[0];
  };
  for (size_t at = 0; at < sums.size(); at++) {
    tree.values[at] = std::clamp(units.real_step(step_of(at)), -penalties.max_step, penalties.max_step);
    if (i32 left = tree.nodes[at].left) {
      bounds[left] = bounds[left + 1] = bounds[at];
      separate(bounds[left], bounds[left + 1], penalties.direction(tree.nodes[at].feature),
               (step_of(left) + step_of(left + 1)) / 2);
    }
  }
}

// After a line search. Inner nodes get the mean of their leaves. Then the steps are clipped, from the root down, to
// keep the constraints.
inline void settle_steps(std::span<const Node> nodes, const Penalties& penalties, double* steps) {
  for (size_t at = nodes.size(); at-- > 0;) {
    if (nodes[at].is_leaf()) continue;
    i32 left = nodes[at].left;
    double share = nodes[left].weight / (nodes[left].weight + nodes[left + 1].weight);
    steps[at] = share * steps[left] + (1 - share) * steps[left + 1];
  }
  std::vector<Bounds> bounds(nodes.size(), {-penalties.max_step, penalties.max_step});
  for (size_t at = 0; at < nodes.size(); at++) {
    auto clip = [&](double step) { return std::clamp(step, bounds[at].low, bounds[at].high); };
    steps[at] = clip(steps[at]);
    if (nodes[at].is_leaf()) continue;
    i32 left = nodes[at].left;
    bounds[left] = bounds[left + 1] = bounds[at];
    separate(bounds[left], bounds[left + 1], penalties.direction(nodes[at].feature),
             clip(steps[left] / 2 + steps[left + 1] / 2));
  }
}

}  // namespace weald
