// Cox's partial likelihood, with Breslow's rule for ties. The rows are sorted once, and then each call takes O(n).
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "support/maths.hpp"
#include "support/pool.hpp"

namespace weald {

class CoxLoss {
 public:
  // Only `rows` take part. `weights` may be null.
  CoxLoss(const double* times, const double* events, const double* weights, std::vector<u32> rows)
      : rows_(std::move(rows)), risks_(rows_.size()) {
    std::ranges::stable_sort(rows_, {}, [=](u32 row) { return times[row]; });
    for (size_t i = 0; i < rows_.size(); i++) {
      u32 row = rows_[i];
      weights_.push_back(weights ? weights[row] : 1), events_.push_back(events[row]);
      if (i == 0 || times[row] != times[rows_[i - 1]]) instants_.push_back({u32(i)});
      instants_.back().events += weights_[i] * events_[i];
      instant_of_.push_back(instants_.size() - 1);
    }
    sum_risk_sets([](size_t) { return 1.0; });
    for (Instant& instant : instants_) instant.weight_at_risk = instant.risk;
  }

  // The weighted sum of the losses, less that of equal scores. It writes the derivatives of `rows`, unless null.
  //
  // A row's hessian is its expected number of events. That bounds the true one, and suits a leaf of many rows better.
  double operator()(const double* scores, double* derivatives, int n_threads) {
    double top = -kInfinity, loss = 0;
    for (size_t i = 0; i < rows_.size(); i++) top = std::max(top, risks_[i] = scores[rows_[i]]);
    for (size_t i = 0; i < rows_.size(); i++) loss -= weights_[i] * events_[i] * (risks_[i] - top);
    parallel_blocks(rows_.size(), kBlockRows, n_threads, [&](size_t begin, size_t end, int) {
      for (size_t i = begin; i < end; i += kLanes<double>) store(&risks_[i], exp_of(load(&risks_[i]) - top));
    });
    sum_risk_sets([&](size_t i) { return risks_[i]; });
    double hazard = 0;
    for (Instant& instant : instants_) {
      if (instant.events > 0) {
        loss += instant.events * log_of(instant.risk / instant.weight_at_risk);
        hazard += instant.events / instant.risk;
      }
      instant.hazard = hazard;
    }
    if (derivatives) write_derivatives(derivatives, n_threads);
    return loss;
  }

 private:
  struct Instant {
    u32 first;  // among the sorted rows
    double events = 0, weight_at_risk = 0, risk = 0, hazard = 0;
  };

  template <class RiskOf>
  void sum_risk_sets(RiskOf risk_of) {
    double sum = 0;
    for (size_t i = rows_.size(); i-- > 0;) instants_[instant_of_[i]].risk = sum += weights_[i] * risk_of(i);
  }

  void write_derivatives(double* derivatives, int n_threads) const {
    parallel_blocks(rows_.size(), kBlockRows, n_threads, [&](size_t begin, size_t end, int) {
      for (size_t i = begin; i < end; i++) {
        double expected = risks_[i] * instants_[instant_of_[i]].hazard, *pair = derivatives + 2 * size_t(rows_[i]);
        pair[0] = expected - events_[i], pair[1] = expected;
      }
    });
  }

  std::vector<u32> rows_, instant_of_;  // these and what follows are in order of time
  std::vector<double> weights_, events_;
  std::vector<Instant> instants_;
  Buffer<double> risks_;
};

}  // namespace weald
