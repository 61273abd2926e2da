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

// The sum of what each block gives, in an order that the threads cannot change.
template <class Block>
double add_up_blocks(size_t n_rows, int n_threads, Block block) {
  std::vector<double> sums(ceil_div(n_rows, kBlockRows));
  parallel_blocks(n_rows, kBlockRows, n_threads,
                  [&](size_t begin, size_t end, int) { sums[begin / kBlockRows] = block(begin, end); });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// `loss_at(row)` gives the losses of a vector of rows.
template <class LossAt>
double add_up_losses(size_t begin, size_t end, const double* weights, LossAt loss_at) {
  return add_up<double>(end - begin, [=](u32 i) {
    Doubles loss = loss_at(begin + i);
    return std::array{weights ? loss * gather(weights + begin + i, 1, end - begin - i) : loss};
  })[0];
}

double logistic_block(const i32* y, const double* scores, const double* weights, double* derivatives, size_t begin,
                      size_t end) {
  // Rows of equal weight need only the logarithm of a product. It has at most 512 factors of at most 2 in a lane.
  constexpr size_t kParts = 8 / kWidth;
  static_assert(kBlockRows <= 8 * 1000);
  Doubles products[kParts];
  std::ranges::fill(products, broadcast(1.0));
  double sum = add_up_losses(begin, end, weights, [&](size_t i) {
    Doubles score = gather(scores + i, 1, end - i);
    auto is_second = gather(y + i, 1, end - i) > 0;
    Logistic p(score);
    if (derivatives) scatter_pairs(derivatives + 2 * i, end - i, is_second ? -p.no : p.yes, p.yes * p.no);
    Doubles shortfall = larger(is_second ? -score : score, Doubles{});
    if (weights) return shortfall + log_of(1 + p.odds);
    products[i / kWidth % kParts] *= lane_numbers<double>() < double(end - i) ? 1 + p.odds : 1;
    return shortfall;
  });
  return sum + add_up<double>(8, [&](u32 i) { return std::array{log_of(products[i / kWidth])}; })[0];
}

}  // namespace

double squared_error(std::span<const double> y, const double* scores, const double* weights, double* derivatives,
                     int n_threads) {
  return add_up_blocks(y.size(), n_threads, [&](size_t begin, size_t end) {
    return add_up_losses(begin, end, weights, [=](size_t i) {
      Doubles excess = gather(scores + i, 1, end - i) - gather(&y[i], 1, end - i);
      if (derivatives) scatter_pairs(derivatives + 2 * i, end - i, excess, broadcast(1.0));
      return excess * excess / 2;
    });
  });
}

double log_loss(std::span<const i32> y, const double* scores, size_t n_outputs, const double* weights,
                double* derivatives, int n_threads) {
  size_t n = y.size();
  return add_up_blocks(n, n_threads, [&](size_t begin, size_t end) {
    if (n_outputs == 1) return logistic_block(y.data(), scores, weights, derivatives, begin, end);
    // Friedman's factor: all the classes step at once, and their steps overlap.
    double overlap = n_outputs / (n_outputs - 1.0);
    Buffer<Doubles> p(n_outputs);
    return add_up_losses(begin, end, weights, [&](size_t i) {
      Doubles classes = gather(&y[i], 1, end - i), own{};
      for (size_t k = 0; k < n_outputs; k++) {
        p[k] = gather(scores + k * n + i, 1, end - i);
        own = classes == double(k) ? p[k] : own;
      }
      auto [top, sum] = softmax(p.data(), n_outputs);
      for (size_t k = 0; derivatives && k < n_outputs; k++)
        scatter_pairs(derivatives + 2 * (k * n + i), end - i, classes == double(k) ? p[k] - 1 : p[k],
                      p[k] * (1 - p[k]) * overlap);
      return top - own + log_of(sum);
    });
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
