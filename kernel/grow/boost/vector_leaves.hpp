// One tree for all the outputs. Its splits are searched on a sketch of the gradients (Iosipoi and Vakhrushev 2022), and
// its leaves take a Newton step for each output.
//
// Derivatives lie output after output, a gradient and a hessian for each row.
#pragma once

#include "data/tree.hpp"
#include "grow/search/newton.hpp"
#include "support/pool.hpp"
#include "support/random.hpp"

namespace weald {

// The outputs are dealt among the sketch's gradients at random, each with a random sign. So a split's gain on the
// sketch is on average its gain on all the outputs, and exactly that if they are few. The hessian is that of a typical
// output, where those count the more that a row is in doubt about.
inline void sketch(const double* derivatives, size_t n_outputs, size_t n_rows, u64 seed, double* out, int n_threads) {
  constexpr size_t kGradients = kSketch - 1;
  std::vector<u32> order(n_outputs);
  std::vector<double> signs(n_outputs);
  Random random(seed);
  for (u32 k = 0; k < n_outputs; k++) {
    u32 other = random.below(k + 1);
    order[k] = order[other], order[other] = k;
    signs[k] = random.below(2) ? 1 : -1;
  }
  parallel_blocks(n_rows, kBlockRows, n_threads, [&](size_t begin, size_t end, int) {
    for (size_t row = begin; row < end; row += kLanes<double>) {
      std::array<Doubles, kSketch> planes{};
      for (size_t first = 0; first < n_outputs; first += kGradients) {
        for (size_t g = 0; g < kGradients && first + g < n_outputs; g++) {
          auto [gradient, hessian] = gather_pairs(derivatives + 2 * (order[first + g] * n_rows + row), end - row);
          planes[g] += signs[first + g] * gradient, planes.back() += hessian / 2;
        }
      }
      scatter_planes(out + kSketch * row, end - row, planes);
    }
  });
}

// Adds each row's weighted derivatives to `sums`, which have a pair for each output and group. Rows of the last group
// are in no leaf. Each output is one task that goes through the rows in order, so the threads cannot change the bits.
inline void add_to_leaves(const double* derivatives, size_t n_outputs, std::span<const i32> groups, size_t n_groups,
                          const double* weights, double* sums, int n_threads) {
  using Pair = Vector<double, 2>;
  parallel_for(n_outputs, n_threads, [&](size_t k, int) {
    const double* pairs = derivatives + 2 * k * groups.size();
    double* own = sums + 2 * k * n_groups;
#pragma GCC unroll 4
    for (size_t row = 0; row < groups.size(); row++) {
      Pair pair = load<double, 2>(pairs + 2 * row);
      double* sum = own + 2 * groups[row];
      store(sum, load<double, 2>(sum) + (weights ? pair * weights[row] : pair));
    }
  });
}

// From the sums of the leaves, which it adds up for the inner nodes: a step for each node and output.
inline void write_vector_steps(std::span<const Node> nodes, double* sums, size_t n_outputs, const Penalties& penalties,
                               double* steps) {
  for (size_t k = 0; k < n_outputs; k++) {
    double* own = sums + 2 * k * (nodes.size() + 1);
    for (size_t at = nodes.size(); at-- > 0;) {
      if (i32 left = nodes[at].left)
        store(own + 2 * at, load<double, 2>(own + 2 * left) + load<double, 2>(own + 2 * left + 2));
      double gradient = own[2 * at], pull = std::clamp(gradient, -penalties.l1, penalties.l1) - gradient;
      double step = pull / std::max(own[2 * at + 1] + penalties.l2, 1e-150);
      steps[at * n_outputs + k] = std::clamp(step, -penalties.max_step, penalties.max_step);
    }
  }
}

}  // namespace weald
