// The best cut of one feature, from a node's list of its bins.
#pragma once

#include <numeric>

#include "data/feature_bins.hpp"
#include "grow/categories.hpp"
#include "grow/limits.hpp"
#include "grow/search/histogram.hpp"
#include "grow/search/newton.hpp"
#include "support/random.hpp"

namespace weald {

// All that a scan needs to know of a node.
template <int Width>
struct ScanTask {
  Sums<Width> total;
  Bounds bounds;
  double score;              // of the node as a leaf
  double penalty_per_level;  // what a categorical split pays
  u64 seed;
};

struct Candidate {
  double score = 0;  // of both children, less the penalty for categories
  i32 feature = -1;
  i32 position = 0;  // of the last entry that goes left
  bool missing_left = false;

  bool beats(const Candidate& other) const {
    return score != other.score ? score > other.score : feature < other.feature;
  }
};

template <int Width>
class alignas(64) BinScan {
 public:
  using Sums = weald::Sums<Width>;
  using BinList = weald::BinList<Width>;
  using ScanTask = weald::ScanTask<Width>;

  BinScan(std::span<const FeatureBins> bins, const Limits& limits, const Penalties& penalties, const Units& units,
          const Newton& newton)
      : bins_(bins), limits_(limits), penalties_(penalties), units_(units), newton_(newton) {}

  // Replaces `best` if this feature has a better cut.
  void improve(Candidate& best, const ScanTask& task, BinList list) {
    if (list.size < 2) return;
    const u32 feature = list.feature;
    const FeatureBins& bins = bins_[feature];
    double penalty = 0;
    if (bins.is_categorical()) {
      penalty = penalised_levels(list.size) * task.penalty_per_level;
      if (newton_.is_plain && score_apart(list) * (1 + 1e-12) - penalty < best.score) return;
      list = in_order(list, task.total);
    }
    bool has_missing = !bins.is_categorical() && list.codes[list.size - 1] == bins.missing_code();
    int begin = 0, end = list.size - 1;
    if (limits_.random_thresholds) begin = Random(task.seed + feature).below(end), end = begin + 1;

    auto offer = [&](Sums extra, int last, bool missing_left) {
      // Threads take the features in any order, so an equal score must get through to the rule for ties.
      double floor = best.score + penalty - std::abs(best.score + penalty) * 1e-15 - 1e-300;
      int position = newton_.is_plain
                         ? scan<true>(task, list, extra, begin, last, floor, 0)
                         : scan<false>(task, list, extra, begin, last, floor, penalties_.direction(feature));
      if (position < 0) return;
      Candidate found{scores_[position] - penalty, i32(feature), position, missing_left};
      if (found.beats(best)) best = found;
    };
    offer(Sums{}, end, false);
    if (has_missing) offer(list.only(list.size - 1), std::min<int>(end, list.size - 2), true);
  }

  // Turns a cut of the list into a split of the feature's values, and returns the sums of its left side.
  Sums describe(const Candidate& cut, const ScanTask& task, BinList list, Split& split) {
    const FeatureBins& bins = bins_[cut.feature];
    u32 missing = bins.missing_code(), last = list.size - 1;
    split.feature = cut.feature;
    split.is_categorical = bins.is_categorical();
    split.saw_missing = list.codes[last] == missing;
    split.missing_left = cut.missing_left;
    if (split.is_categorical) {
      list = in_order(list, task.total);
      order_.describe(cut.position, missing, split);
      return list.up_to(cut.position);
    }
    // At a bin's edge, halfway across the empty bins, so that codes and values agree for rows that were not seen.
    u32 below = list.codes[cut.position], above = list.codes[cut.position + 1], edge = (below + above - 1) / 2;
    split.threshold = above == missing ? kInfinity : bins.threshold_between(edge, edge + 1);
    return list.up_to(cut.position) + (cut.missing_left ? list.only(last) : Sums{});
  }

 private:
  // `extra` joins the left side of every cut.
  template <bool Plain>
  int scan(const ScanTask& task, const BinList& list, Sums extra, int begin, int end, double floor, int direction) {
    const Sums total = task.total;
    const double sum_hessians = units_.hessian(task.total);
    const double least_hessian = limits_.min_weight_leaf * units_.per_hessian;
    const u64 least_rows = limits_.min_rows_leaf * units_.one_row(), hessian_mask = units_.one_row() - 1;
    const u64 most_rows = counted_hessian(total) - least_rows;
    const Newton newton = newton_;
    const std::array planes = list.planes;
    return first_best<double>(begin, end, floor, 0, scores_.at_least(list.size), [=](int first) {
      // Unsigned, because lanes past the list's end hold another node's sums, and may wrap.
      auto counted = (Vector<u64>)load(planes.back() + first) + u64(counted_hessian(extra));
      Doubles left_hessian = to_doubles((Longs)(counted & hessian_mask)), right_hessian = sum_hessians - left_hessian;
      Doubles score{}, left_squares{}, right_squares{};
      for (int k = 0; k < Width - 1; k++) {
        Doubles left_gradient = to_doubles((Longs)((Vector<u64>)load(planes[k] + first) + u64(extra[k])));
        Doubles right_gradient = double(total[k]) - left_gradient;
        auto add = [k](Doubles& sum, Doubles term) { sum = k ? sum + term : term; };
        if constexpr (Plain) {
          add(left_squares, left_gradient * left_gradient), add(right_squares, right_gradient * right_gradient);
        } else {
          Doubles left = newton.step(left_gradient, left_hessian, task.bounds);
          Doubles right = newton.step(right_gradient, right_hessian, task.bounds);
          add(score,
              newton.score(left_gradient, left_hessian, left) + newton.score(right_gradient, right_hessian, right));
          score = (right - left) * double(direction) >= 0 ? score : -kInfinity;
        }
      }
      if constexpr (Plain) score = newton.plain_score(left_squares, left_hessian, right_squares, right_hessian);
      score = smaller(left_hessian, right_hessian) >= least_hessian ? score : -kInfinity;
      return (Longs)((counted - least_rows) | (most_rows - counted)) >= 0 ? score : -kInfinity;
    });
  }

  // Of each gradient, with each level in a leaf of its own.
  std::array<double, Width - 1> scores_apart(const BinList& list) const {
    std::array<double, Width - 1> scores{};
    for (u32 i = 0; i < list.size; i++) {
      Sums level = list.only(i);
      for (int k = 0; k < Width - 1; k++) scores[k] += double(level[k]) * double(level[k]) / units_.hessian(level);
    }
    return scores;
  }

  // No split scores more, which saves most sorts.
  double score_apart(const BinList& list) const {
    std::array scores = scores_apart(list);
    return std::accumulate(scores.begin(), scores.end(), 0.0);
  }

  // Of several gradients, the one that differs most between the levels puts them in order.
  int leading_gradient(const BinList& list, Sums total) const {
    if (Width == kScalar) return 0;
    std::array gains = scores_apart(list);
    for (int k = 0; k < Width - 1; k++) gains[k] -= double(total[k]) * double(total[k]) / units_.hessian(total);
    return std::ranges::max_element(gains) - gains.begin();
  }

  // A level's mean is its Newton step with the sign turned, and its weight is its hessian.
  BinList in_order(const BinList& list, Sums total) {
    int k = leading_gradient(list, total);
    double mean = total[k] / units_.hessian(total);
    std::span sorted = order_.sort(list.size, [&](u32 i) {
      double hessian = units_.hessian(list.only(i)), excess = list.only(i)[k] - mean * hessian;
      return LevelOrder::Level{smoothed_mean(excess, hessian, units_.row_hessian), list.codes[i], i};
    });
    BinList ordered = ordered_.make_room(list.size);
    Sums running{};
    for (const LevelOrder::Level& level : sorted)
      ordered.write(ordered.size++, level.code, running += list.only(level.index));
    return ordered;
  }

  std::span<const FeatureBins> bins_;
  const Limits& limits_;
  const Penalties& penalties_;
  const Units& units_;
  const Newton& newton_;
  Buffer<double> scores_;
  LevelOrder order_;
  Histogram<Width> ordered_;
};

}  // namespace weald
