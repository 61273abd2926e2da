// Completes a tree whose leaves were given new steps by a line search.
#pragma once

#include "data/tree.hpp"
#include "grow/search/newton.hpp"

namespace weald {

// Inner nodes get the mean of their leaves. Then the steps are clipped, from the root down, to keep the constraints.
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
