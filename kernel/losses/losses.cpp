#include "losses/losses.hpp"

#include <numeric>
#include <vector>

#include "losses/links.hpp"
#include "support/pool.hpp"

namespace weald {

namespace {

constexpr size_t kWidth = kLanes<double>;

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

struct Terms {
  Doubles loss, gradient, hessian = broadcast(1.0);
};

// For a loss whose outputs have nothing to do with each other. `rule(y, score, output)` gives its terms.
template <class Target, class Rule>
double output_by_output(const LossTask<Target>& task, Rule rule) {
  return add_up_blocks(task.y.size(), task.n_threads, [&](size_t begin, size_t end) {
    double sum = 0;
    for (size_t k = 0; k < task.n_outputs; k++) {
      const Target* y = task.y.data() + k * task.y_stride;
      const double* scores = task.scores + k * task.y.size();
      double* derivatives = task.derivatives ? task.derivatives + 2 * k * task.y.size() : nullptr;
      sum += add_up_losses(begin, end, task.weights, [=](size_t i) {
        Terms terms = rule(gather(y + i, 1, end - i), gather(scores + i, 1, end - i), k);
        if (derivatives) scatter_pairs(derivatives + 2 * i, end - i, terms.gradient, terms.hessian);
        return terms.loss;
      });
    }
    return sum / task.n_outputs;
  });
}

// Of a loss that falls by `down` and rises by `up` for each unit of the excess. At the kink the gradient is 0.
Terms two_slopes(Doubles excess, double down, double up) {
  Doubles gradient = excess > 0 ? broadcast(up) : excess < 0 ? broadcast(-down) : excess;
  return {gradient * excess, gradient};
}

}  // namespace

double squared_error(const LossTask<double>& task) {
  return output_by_output(
      task, [](Doubles y, Doubles score, size_t) { return Terms{(score - y) * (score - y) / 2, score - y}; });
}

double absolute_error(const LossTask<double>& task) {
  return output_by_output(task, [](Doubles y, Doubles score, size_t) { return two_slopes(score - y, 1, 1); });
}

double pinball(const LossTask<double>& task, const double* levels) {
  return output_by_output(
      task, [=](Doubles y, Doubles score, size_t k) { return two_slopes(score - y, levels[k], 1 - levels[k]); });
}

double huber(const LossTask<double>& task, double delta) {
  return output_by_output(task, [=](Doubles y, Doubles score, size_t) {
    Doubles clipped = smaller(broadcast(delta), larger(broadcast(-delta), score - y));
    return Terms{clipped * (score - y - clipped / 2), clipped};
  });
}

double poisson(const LossTask<double>& task) {
  return output_by_output(task, [](Doubles y, Doubles score, size_t) {
    Doubles mean = exp_of(score);
    return Terms{mean - y * score, mean - y, mean};
  });
}

double tweedie(const LossTask<double>& task, double power) {
  return output_by_output(task, [=](Doubles y, Doubles score, size_t) {
    Doubles falling = y * exp_of((1 - power) * score);
    if (power == 2) return Terms{falling + score, 1 - falling, falling};
    Doubles rising = exp_of((2 - power) * score);
    return Terms{rising / (2 - power) + falling / (power - 1), rising - falling,
                 (2 - power) * rising + (power - 1) * falling};
  });
}

double several_squared_errors(const LossTask<double>& task, const double* units) {
  return output_by_output(task, [=](Doubles y, Doubles score, size_t k) {
    Doubles excess = (score - y) / units[k];
    return Terms{excess * excess / 2, excess};
  });
}

double several_log_losses(const LossTask<double>& task) {
  return output_by_output(task, [](Doubles y, Doubles score, size_t) {
    Logistic p(score);
    return Terms{larger(y > 0 ? -score : score, Doubles{}) + log_of(1 + p.odds), y > 0 ? -p.no : p.yes, p.yes * p.no};
  });
}

double exponential(const LossTask<i32>& task) {
  return output_by_output(task, [](Doubles y, Doubles score, size_t) {
    Doubles loss = exp_of((0.5 - y) * score);
    return Terms{loss, (0.5 - y) * loss, loss / 4};
  });
}

double log_loss(const LossTask<i32>& task) {
  const std::span y = task.y;
  const double *scores = task.scores, *weights = task.weights;
  double* derivatives = task.derivatives;
  size_t n = y.size(), n_outputs = task.n_outputs;
  return add_up_blocks(n, task.n_threads, [&](size_t begin, size_t end) {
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

}  // namespace weald
