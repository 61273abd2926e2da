// Ridge regressions that share a sparse design and a target, and differ in the weights of their rows.
//
// Eight are solved at once by conjugate gradients, one in each lane. No sum crosses lanes, so neither the width of the
// processor's vectors nor the threads can change the bits.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "support/pool.hpp"

namespace weald {

struct SparseDesign {
  std::span<const i64> starts;  // of each row, and the end of the last
  const i32* columns;
  const double* values;
  size_t n_columns;

  size_t n_rows() const { return starts.size() - 1; }
};

class RidgeLanes {
 public:
  static constexpr size_t kWidth = 8;
  struct alignas(64) Lanes : std::array<double, kWidth> {};

  // `weights` have an entry for each row, as `targets` do.
  RidgeLanes(const SparseDesign& design, std::vector<Lanes> weights, double penalty)
      : design_(design), weights_(std::move(weights)), penalty_(penalty) {}

  std::vector<Lanes> solve(const std::vector<Lanes>& targets, int n_steps) const {
    const size_t n = design_.n_columns;
    std::vector<Lanes> solution(n), remainder(n), direction(n), image(n), diagonal(n);
    for (size_t row = 0; row < design_.n_rows(); row++) {
      for (i64 at = design_.starts[row]; at < design_.starts[row + 1]; at++) {
        double x = design_.values[at];
        add(remainder[design_.columns[at]], x, product(weights_[row], targets[row]));
        add(diagonal[design_.columns[at]], x * x, weights_[row]);
      }
    }
    Lanes size{};
    for (int step = 0; step < n_steps; step++) {
      checkpoint();
      Lanes new_size{}, curvature{};
      for (size_t j = 0; j < n; j++) {
        for (size_t k = 0; k < kWidth; k++) image[j][k] = remainder[j][k] / (diagonal[j][k] + penalty_);
        add(new_size, 1, product(image[j], remainder[j]));
      }
      const Lanes carried = quotient(new_size, size);
      size = new_size;
      for (size_t j = 0; j < n; j++) {
        direction[j] = product(direction[j], carried);
        add(direction[j], 1, image[j]);
        image[j] = {};
        add(image[j], penalty_, direction[j]);
      }
      add_normal_product(direction, image);
      for (size_t j = 0; j < n; j++) add(curvature, 1, product(direction[j], image[j]));
      const Lanes length = quotient(size, curvature);
      for (size_t j = 0; j < n; j++) {
        add(solution[j], 1, product(length, direction[j]));
        add(remainder[j], -1, product(length, image[j]));
      }
    }
    return solution;
  }

  Lanes predict(size_t row, const std::vector<Lanes>& coefficients) const {
    Lanes sum{};
    for (i64 at = design_.starts[row]; at < design_.starts[row + 1]; at++)
      add(sum, design_.values[at], coefficients[design_.columns[at]]);
    return sum;
  }

 private:
  void add_normal_product(const std::vector<Lanes>& vector, std::vector<Lanes>& out) const {
    for (size_t row = 0; row < design_.n_rows(); row++) {
      const Lanes weighted = product(weights_[row], predict(row, vector));
      for (i64 at = design_.starts[row]; at < design_.starts[row + 1]; at++)
        add(out[design_.columns[at]], design_.values[at], weighted);
    }
  }

  static void add(Lanes& sum, double factor, Lanes term) {
    for (size_t k = 0; k < kWidth; k++) sum[k] += factor * term[k];
  }
  static Lanes product(Lanes a, const Lanes& b) {
    for (size_t k = 0; k < kWidth; k++) a[k] *= b[k];
    return a;
  }
  // A lane that has converged, or has no rows, stands still.
  static Lanes quotient(Lanes a, const Lanes& b) {
    for (size_t k = 0; k < kWidth; k++) a[k] = b[k] > 1e-200 ? a[k] / b[k] : 0;
    return a;
  }

  const SparseDesign& design_;
  std::vector<Lanes> weights_;
  double penalty_;
};

}  // namespace weald
