// Gauss-Legendre quadrature on [0, 1], in plain arithmetic so that every machine finds the same bits.
#pragma once

#include <numbers>
#include <utility>
#include <vector>

#include "support/types.hpp"

namespace weald {

struct QuadraturePoint {
  double t, weight;
};

// Exact for polynomials of degree under 2n. The points are the roots of the nth Legendre polynomial.
inline std::vector<QuadraturePoint> gauss_legendre(size_t n) {
  auto cosine = [](double angle) {
    double sum = 1;
    for (int power = 30; power > 0; power -= 2) sum = 1 - sum * angle * angle / (power * (power - 1));
    return sum;
  };
  constexpr int kNewtonSteps = 6;  // the first guess has two digits right, and each step doubles them
  std::vector<QuadraturePoint> points(n);
  for (size_t i = 0; i < ceil_div(n, 2); i++) {
    double x = cosine(std::numbers::pi * (i + 0.75) / (n + 0.5)), slope = 0;
    for (int step = 0; step < kNewtonSteps; step++) {
      double lower = 1, value = x;
      for (size_t k = 2; k <= n; k++) lower = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * lower) / k);
      slope = n * (lower - x * value) / ((1 - x) * (1 + x));
      x -= value / slope;
    }
    double weight = 1 / ((1 - x) * (1 + x) * slope * slope);
    points[i] = {(1 - x) / 2, weight};
    points[n - 1 - i] = {(1 + x) / 2, weight};
  }
  return points;
}

}  // namespace weald
