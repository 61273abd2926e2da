// One node's targets and weights, laid out once for all the features that will be tried on it.
#pragma once

#include <span>
#include <vector>

#include "support/maths.hpp"

namespace weald {

enum class Criterion { gini, entropy, squared_error, absolute_error };

// Real is float where that is exact, which is for class labels under bootstrap counts; otherwise it is double.
template <class Real>
struct Sample {
  u32 row;
  Real weight, target;
};

// Weights and targets are centred and scaled by powers of two, so that no size or offset costs precision.
template <class Real>
class NodeTargets {
 public:
  using Moments = Vector<Real, 2>;  // weight, and weight times target

  NodeTargets(Criterion asked, u32 n_classes) : asked_(asked), class_weights_(n_classes), channel_of_(n_classes) {}

  // Finds the node's weight and impurity, and writes its value. False if the node is pure.
  bool summarise(std::span<const Sample<Real>> rows, double* value) {
    samples = rows;
    n = rows.size();
    return class_weights_.empty() ? summarise_numbers(value) : summarise_classes(value);
  }

  // Fills what follows `impurity`, for a node that is not pure.
  void lay_out() {
    weight_scale = std::is_same_v<Real, float> ? 1 : unit_scale(weight);
    moments.at_least(n);
    class_weights_.empty() ? lay_out_numbers() : lay_out_classes();
  }

  Real scaled_target(u32 i) const { return (samples[i].target - centre_) * target_scale_; }

  std::span<const Sample<Real>> samples;
  u32 n = 0;
  double weight = 0, impurity = 0;

  Criterion criterion{};  // Gini on two classes is searched as squared error, of which it is the double
  Buffer<Moments> moments;
  Moments total{};
  Buffer<u32> channels;              // each row's class, numbered among the classes that the node has
  std::vector<Real> channel_totals;  // empty under squared or absolute error
  double weight_scale = 1;
  double cost = 0;       // weight times impurity, scaled
  double cost_unit = 1;  // what a scaled cost or gain of 1 is worth

 private:
  bool summarise_classes(double* shares) {
    std::fill(class_weights_.begin(), class_weights_.end(), 0);
    if (class_weights_.size() == 2) {
      Real first = 0, second = 0;  // in registers: adding to one cell in memory would wait on each store
      for (const Sample<Real>& s : samples) first += s.weight * (1 - s.target), second += s.weight * s.target;
      class_weights_ = {first, second};
    } else {
      for (const Sample<Real>& s : samples) class_weights_[i32(s.target)] += s.weight;
    }
    weight = 0;
    n_present_ = 0;
    for (Real part : class_weights_) weight += part, n_present_ += part > 0;
    for (size_t k = 0; k < class_weights_.size(); k++) shares[k] = class_weights_[k] / weight;
    return n_present_ > 1;
  }

  bool summarise_numbers(double* value) {
    double first = samples[0].target, low = first, high = first, weight_sum = 0, offset = 0;
    for (const Sample<Real>& s : samples) {
      weight_sum += s.weight;
      offset += s.weight * (s.target - first);
      low = std::min<double>(low, s.target), high = std::max<double>(high, s.target);
    }
    weight = weight_sum;
    impurity = 0;
    *value = first;
    if (low == high) return false;
    *value = centre_ = asked_ == Criterion::absolute_error ? median() : std::clamp(first + offset / weight, low, high);
    target_scale_ = unit_scale(high - low);
    double sum = 0;
    for (u32 i = 0; i < n; i++) {
      double deviation = scaled_target(i);
      sum += samples[i].weight * (asked_ == Criterion::absolute_error ? std::abs(deviation) : deviation * deviation);
    }
    scaled_impurity_ = sum / weight;
    impurity = scaled_impurity_ * target_unit();
    return true;
  }

  double target_unit() const {
    return asked_ == Criterion::absolute_error ? 1 / target_scale_ : 1 / target_scale_ / target_scale_;
  }

  double median() {
    sorted_.assign(samples.begin(), samples.end());
    std::stable_sort(sorted_.begin(), sorted_.end(), [](auto& a, auto& b) { return a.target < b.target; });
    double below = 0;
    for (u32 i = 0; i + 1 < n; i++) {
      below += sorted_[i].weight;
      if (below == weight / 2) return sorted_[i].target / 2 + sorted_[i + 1].target / 2;
      if (below > weight / 2) return sorted_[i].target;
    }
    return sorted_.back().target;
  }

  void lay_out_numbers() {
    criterion = asked_;
    Moments sum{};
    for (u32 i = 0; i < n; i++) {
      Real w = samples[i].weight * weight_scale;
      sum += moments[i] = Moments{w, w * scaled_target(i)};
    }
    total = sum;
    cost = scaled_impurity_ * total[0];
    cost_unit = target_unit() / weight_scale;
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
    Moments* out = moments.data();
    for (const Sample<Real>& s : samples) *out++ = Moments{1, Real(s.target == last_class)} * (s.weight * scale);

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
    for (const Sample<Real>& s : samples) *channel++ = channel_of_[i32(s.target)];
  }

  Criterion asked_;
  std::vector<Real> class_weights_;
  std::vector<u32> channel_of_;
  u32 n_present_ = 0;
  double centre_ = 0, target_scale_ = 1, scaled_impurity_ = 0;
  std::vector<Sample<Real>> sorted_;
};

}  // namespace weald
