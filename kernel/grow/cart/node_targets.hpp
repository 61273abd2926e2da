// One node's targets and weights, laid out once for all the features that will be tried on it.
#pragma once

#include <tuple>
#include <utility>
#include <vector>

#include "grow/cart/samples.hpp"
#include "grow/cart/several_targets.hpp"
#include "support/maths.hpp"

namespace weald {

enum class Criterion { gini, entropy, squared_error, absolute_error, poisson, several_targets };

// Weights and targets are centred and scaled by powers of two, so that no size or offset costs precision.
template <class Real>
class NodeTargets {
 public:
  using Moments = Vector<Real, 2>;  // weight, and weight times target

  NodeTargets(Criterion asked, u32 n_classes, const double* targets, u32 n_targets)
      : several(targets, n_targets), asked_(asked), class_weights_(n_classes), channel_of_(n_classes) {}

  // Finds the node's weight and impurity, and writes its value. False if the node is pure.
  bool summarise(Samples<Real> first, u32 count, double* value) {
    samples = first;
    n = count;
    if (asked_ == Criterion::several_targets) return summarise_several(value);
    return class_weights_.empty() ? summarise_numbers(value) : summarise_classes(value);
  }

  // Fills what follows `impurity`, for a node that is not pure.
  void lay_out() {
    weight_scale = std::is_same_v<Real, float> ? 1 : unit_scale(weight);
    moments.at_least(n);
    if (asked_ == Criterion::several_targets) return lay_out_several();
    class_weights_.empty() ? lay_out_numbers() : lay_out_classes();
  }

  // Gains are compared on the scale of the root's targets, where their squares neither overflow nor vanish.
  void mark_root() { root_scale_ = target_scale_; }
  double in_root_units(double gain) const { return rescaled(gain, root_scale_); }

  Real scaled_target(u32 i) const { return (samples.targets[i] - centre_) * target_scale_; }

  Samples<Real> samples{};
  u32 n = 0;
  double weight = 0, impurity = 0;

  Criterion criterion{};  // Gini on two classes is searched as squared error, of which it is the double
  Buffer<Moments> moments;
  Moments total{};
  Buffer<u32> channels;              // each row's class, numbered among the classes that the node has
  std::vector<Real> channel_totals;  // empty where the targets are numbers
  double weight_scale = 1;
  double cost = 0;       // weight times impurity, scaled
  double cost_unit = 1;  // what a scaled cost or gain of 1 is worth, in the root's units
  SeveralTargets several;

 private:
  using Reals = Vector<Real>;

  // terms(i, weights, targets) is given the rows from i on.
  template <class Terms>
  std::array<Real, 2> add_up_rows(Terms terms) const {
    return add_up<Real>(n,
                        [=, own = samples](u32 i) { return terms(i, load(own.weights + i), load(own.targets + i)); });
  }

  bool summarise_several(double* means) {
    weight = add_up_rows([](u32, Reals w, Reals) { return std::array{w, w}; })[0];
    impurity = several.summarise(samples.rows, samples.weights, n, weight, means) / weight / several.count();
    return impurity > 0;
  }

  void lay_out_several() {
    criterion = asked_;
    for (u32 i = 0; i < n; i++) moments[i] = Moments{Real(samples.weights[i] * weight_scale), 0};
    total = Moments{Real(weight * weight_scale), 0};
    cost = impurity * several.count() * total[0];
    cost_unit = 1 / (weight_scale * several.count());
  }

  bool summarise_classes(double* shares) {
    if (class_weights_.size() == 2) {
      auto both = add_up_rows([](u32, Reals w, Reals y) { return std::array{w * (1 - y), w * y}; });
      std::ranges::copy(both, class_weights_.begin());
    } else {
      std::ranges::fill(class_weights_, 0);
      for (u32 i = 0; i < n; i++) class_weights_[i32(samples.targets[i])] += samples.weights[i];
    }
    weight = 0;
    n_present_ = 0;
    for (Real part : class_weights_) weight += part, n_present_ += part > 0;
    for (size_t k = 0; k < class_weights_.size(); k++) shares[k] = class_weights_[k] / weight;
    return n_present_ > 1;
  }

  bool summarise_numbers(double* value) {
    const Real first = samples.targets[0];
    Reals lows = broadcast(first), highs = lows;
    auto [weight_sum, offset] = add_up_rows([&](u32 i, Reals w, Reals y) {
      y = lane_numbers<Real>() < Real(n - i) ? y : first;
      lows = smaller(lows, y), highs = larger(highs, y);
      return std::array{w, w * (y - first)};
    });
    double low = smallest_lane<Real>(lows), high = largest_lane<Real>(highs);
    weight = weight_sum;
    impurity = 0;
    *value = first;
    if (low == high) return false;
    *value = centre_ = asked_ == Criterion::absolute_error ? median() : std::clamp(first + offset / weight, low, high);
    asked_ == Criterion::poisson ? measure_deviance(high) : measure_spread(high - low);
    impurity = rescaled(scaled_impurity_, 1 / target_scale_);
    return true;
  }

  // Half the Poisson deviance. It needs the targets' own sizes, so they are not centred.
  void measure_deviance(double highest) {
    target_scale_ = unit_scale(highest);
    double mean = std::max(std::exchange(centre_, 0) * target_scale_, 1e-300), sum = 0;
    for (u32 i = 0; i < n; i++) {
      double y = scaled_target(i);
      sum += samples.weights[i] * (y > 0 ? y * log_of(y / mean) - (y - mean) : mean);
    }
    scaled_impurity_ = std::max(0.0, sum / weight);
  }

  void measure_spread(double range) {
    target_scale_ = unit_scale(range);
    auto [absolute, squared] = add_up_rows([&](u32, Reals w, Reals y) {
      Reals deviation = (y - Real(centre_)) * Real(target_scale_);
      return std::array{w * larger(deviation, -deviation), w * deviation * deviation};
    });
    scaled_impurity_ = (asked_ == Criterion::absolute_error ? absolute : squared) / weight;
  }

  // What a cost becomes when the targets are multiplied by `factor`.
  double rescaled(double amount, double factor) const {
    return asked_ >= Criterion::absolute_error ? amount * factor : amount * factor * factor;
  }

  double median() {
    sorted_.clear();
    for (u32 i = 0; i < n; i++) sorted_.emplace_back(samples.targets[i], samples.weights[i]);
    std::ranges::sort(sorted_);
    double below = 0;
    for (u32 i = 0; i + 1 < n; i++) {
      below += sorted_[i].second;
      if (below == weight / 2) return sorted_[i].first / 2 + sorted_[i + 1].first / 2;
      if (below > weight / 2) return sorted_[i].first;
    }
    return sorted_.back().first;
  }

  void lay_out_numbers() {
    criterion = asked_;
    Real scale = weight_scale, centre = centre_, target_scale = target_scale_;
    auto [weights, products] = add_up_rows([=, out = moments.data()](u32 i, Reals w, Reals y) {
      std::array both{w * scale, w * scale * ((y - centre) * target_scale)};
      store_pairs(reinterpret_cast<Real*>(out + i), both[0], both[1]);
      return both;
    });
    total = Moments{weights, products};
    cost = scaled_impurity_ * total[0];
    cost_unit = rescaled(1, root_scale_ / target_scale_) / weight_scale;
  }

  void lay_out_classes() {
    Real scale = weight_scale, last_class = 0;
    channel_totals.clear();
    for (size_t k = 0; k < class_weights_.size(); k++) {
      if (class_weights_[k] == 0) continue;
      channel_of_[k] = channel_totals.size();
      channel_totals.push_back(class_weights_[k] * scale);
      last_class = k;
    }
    total = Moments{Real(weight * scale), channel_totals.back()};
    for (u32 i = 0; i < n; i += kLanes<Real>) {
      Reals w = load(samples.weights + i) * scale;
      store_pairs(reinterpret_cast<Real*>(&moments[i]), w, load(samples.targets + i) == last_class ? w : 0);
    }

    cost = 0;
    for (double part : channel_totals)
      cost += part * (asked_ == Criterion::gini ? 1 - part / total[0] : -log_of(part / total[0]) * std::numbers::log2e);
    criterion = asked_;
    cost_unit = 1 / weight_scale;
    if (asked_ == Criterion::gini && n_present_ == 2) {
      criterion = Criterion::squared_error;
      channel_totals.clear();
      cost /= 2, cost_unit *= 2;
      return;
    }
    u32* channel = channels.at_least(n);
    for (u32 i = 0, count = n; i < count; i++) channel[i] = channel_of_[i32(samples.targets[i])];
  }

  Criterion asked_;
  std::vector<Real> class_weights_;
  std::vector<u32> channel_of_;
  u32 n_present_ = 0;
  double centre_ = 0, target_scale_ = 1, root_scale_ = 1, scaled_impurity_ = 0;
  std::vector<std::pair<Real, Real>> sorted_;  // targets with their weights
};

}  // namespace weald
