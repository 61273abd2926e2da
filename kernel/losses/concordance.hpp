// Harrell's concordance, in O(n log n).
#pragma once

#include <array>
#include <span>
#include <vector>

#include "support/types.hpp"

namespace weald {

// The rows come from the latest time to the earliest, and `stages` says which of them cannot be compared with each
// other. Each event is paired with the rows of the stages before it. Returns the weight of the pairs in which the event
// has the higher rank of risk, with ties as halves, and the weight of all the pairs.
inline std::array<double, 2> count_concordant(std::span<const i64> stages, const i64* ranks, const double* events,
                                              const double* weights) {
  const size_t n = stages.size();
  std::vector<double> sums(n + 1);  // a Fenwick tree over the ranks
  auto weight_below = [&](size_t rank) {
    double sum = 0;
    for (; rank > 0; rank &= rank - 1) sum += sums[rank];
    return sum;
  };
  double concordant = 0, comparable = 0, later = 0;
  for (size_t begin = 0, end; begin < n; begin = end) {
    for (end = begin; end < n && stages[end] == stages[begin]; end++) {
      if (!events[end]) continue;
      concordant += weights[end] * (weight_below(ranks[end]) + weight_below(ranks[end] + 1)) / 2;
      comparable += weights[end] * later;
    }
    for (size_t i = begin; i < end; later += weights[i++])
      for (size_t at = ranks[i] + 1; at <= n; at += at & -at) sums[at] += weights[i];
  }
  return {concordant, comparable};
}

}  // namespace weald
