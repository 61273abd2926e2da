#include "losses/losses.hpp"

#include <numeric>
#include <vector>

#include "losses/links.hpp"
#include "support/pool.hpp"

namespace weald {

namespace {

constexpr size_t kWidth = kLanes<double>;

struct Weighed {
  double value, weight;
};

// Quickselect by weight.
double quantile_of(std::span<Weighed> rows, double level) {
  auto weigh = [](std::span<Weighed> some) {
    return std::accumulate(some.begin(), some.end(), 0.0, [](double sum, Weighed row) { return sum + row.weight; });
  };
  double total = weigh(rows), wanted = level * total, rounding = total * 1e-13, next = rows[0].value;
  for (Weighed row : rows) next = std::max(next, row.value);
  while (rows.size() > 1) {
    size_t half = rows.size() / 2;
    std::ranges::nth_element(rows, rows.begin() + half, {}, &Weighed::value);
    if (double below = weigh(rows.first(half)); below >= wanted - rounding) {
      next = rows[half].value, rows = rows.first(half);
    } else {
      wanted -= below, rows = rows.subspan(half);
    }
  }
  return rows[0].weight <= wanted + rounding ? rows[0].value / 2 + next / 2 : rows[0].value;
}

}  // namespace

void squared_error_derivatives(std::span<const double> y, const double* scores, double* derivatives, int n_threads) {
  parallel_blocks(y.size(), kBlockRows, n_threads, [&](size_t begin, size_t end, int) {
    for (size_t i = begin; i < end; i++) store(derivatives + 2 * i, Vector<double, 2>{scores[i] - y[i], 1});
  });
}

void log_loss_derivatives(std::span<const i32> y, const double* scores, size_t n_outputs, double* derivatives,
                          int n_threads) {
  size_t n = y.size();
  parallel_blocks(n, kBlockRows, n_threads, [&](size_t begin, size_t end, int) {
    if (n_outputs == 1) {
      for (size_t i = begin; i < end; i += kWidth) {
        Logistic p(gather(scores + i, 1, end - i));
        scatter_pairs(derivatives + 2 * i, end - i, gather(&y[i], 1, end - i) > 0 ? -p.no : p.yes, p.yes * p.no);
      }
      return;
    }
    // Friedman's factor: all the classes step at once, and their steps overlap.
    double overlap = n_outputs / (n_outputs - 1.0);
    Buffer<Doubles> p(n_outputs);
    for (size_t i = begin; i < end; i += kWidth) {
      for (size_t k = 0; k < n_outputs; k++) p[k] = gather(scores + k * n + i, 1, end - i);
      softmax(p.data(), n_outputs);
      Doubles classes = gather(&y[i], 1, end - i);
      for (size_t k = 0; k < n_outputs; k++)
        scatter_pairs(derivatives + 2 * (k * n + i), end - i, classes == double(k) ? p[k] - 1 : p[k],
                      p[k] * (1 - p[k]) * overlap);
    }
  });
}

void log_losses(std::span<const i32> y, const double* scores, size_t n_outputs, double* losses) {
  size_t n = y.size(), n_classes = std::max<size_t>(2, n_outputs);
  Buffer<Doubles> some(n_classes);
  for (size_t i = 0; i < n; i += kWidth) {
    Doubles classes = gather(&y[i], 1, n - i), own{};
    some[0] = Doubles{};  // of two classes, the first has the score 0
    for (size_t k = 0; k < n_outputs; k++) some[k + n_classes - n_outputs] = gather(scores + k * n + i, 1, n - i);
    for (size_t k = 0; k < n_classes; k++) own = classes == double(k) ? some[k] : own;
    auto [top, sum] = softmax(some.data(), n_classes);
    scatter(losses + i, 1, n - i, top - own + log_of(sum));
  }
}

void group_quantiles(std::span<const double> values, const double* weights, const i32* groups, double level,
                     std::span<double> quantiles) {
  size_t n_groups = quantiles.size();
  auto group_of = [&](size_t row) { return std::min<size_t>(u32(groups[row]), n_groups); };
  std::vector<size_t> starts(n_groups + 3);
  for (size_t row = 0; row < values.size(); row++) starts[group_of(row) + 2]++;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Weighed> rows(values.size());
  for (size_t row = 0; row < values.size(); row++)
    rows[starts[group_of(row) + 1]++] = {values[row], weights ? weights[row] : 1};
  for (size_t g = 0; g < n_groups; g++)
    quantiles[g] = starts[g] < starts[g + 1] ? quantile_of({&rows[starts[g]], &rows[starts[g + 1]]}, level) : 0;
}

}  // namespace weald
