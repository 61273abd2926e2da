// The step that a leaf takes, and how much that lowers the penalised loss (twice that, as is usual).
#pragma once

#include <vector>

#include "grow/rows/sums.hpp"
#include "grow/search/interactions.hpp"

namespace weald {

struct Penalties {
  double l1 = 0, l2 = 0;
  double max_step = kInfinity;  // for a leaf whose hessian has all but vanished
  std::vector<i8> monotone;     // 1, -1 or 0 for each feature; empty if all are 0
  Interactions interactions{};

  int direction(u32 feature) const { return feature < monotone.size() ? monotone[feature] : 0; }
};

// What the monotone splits above a leaf leave of its steps.
struct Bounds {
  double low = -kInfinity, high = kInfinity;
};

inline void separate(Bounds& left, Bounds& right, int direction, double middle) {
  if (direction > 0) left.high = right.low = middle;
  if (direction < 0) left.low = right.high = middle;
}

// Works in a tree's quantised units.
struct Newton {
  Newton() = default;
  Newton(const Penalties& penalties, const Units& units)
      : l1(std::min(penalties.l1 * units.per_gradient, 1e100)),
        l2(std::min(penalties.l2 * units.per_hessian, 1e100)),
        is_plain(penalties.l1 == 0 && penalties.monotone.empty()) {}

  Doubles step(Doubles gradient, Doubles hessian, Bounds bounds) const {
    Doubles pull = smaller(larger(gradient, broadcast(-l1)), broadcast(l1)) - gradient;
    return smaller(larger(pull / (hessian + l2), broadcast(bounds.low)), broadcast(bounds.high));
  }

  Doubles score(Doubles gradient, Doubles hessian, Doubles step) const {
    return -(2 * gradient * step + (hessian + l2) * step * step + 2 * l1 * larger(step, -step));
  }

  // Of two leaves with neither L1 nor bounds, in one division. It takes the squares of their gradients.
  Doubles plain_score(Doubles left_square, Doubles left_hessian, Doubles right_square, Doubles right_hessian) const {
    Doubles left = left_hessian + l2, right = right_hessian + l2;
    return (left_square * right + right_square * left) / (left * right);
  }

  double l1 = 0, l2 = 0;
  bool is_plain = true;
};

}  // namespace weald
