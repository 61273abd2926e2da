// Sums a node's rows by level, for the rule in grow/categories.hpp.
#pragma once

#include "grow/cart/node_targets.hpp"
#include "grow/categories.hpp"

namespace weald {

template <class Real>
class LevelSums {
 public:
  // `repeats` says how many observations each row stands for, and may be null.
  LevelSums(const NodeTargets<Real>& node, const double* repeats) : node_(node), repeats_(repeats) {}

  // Sorts the levels into `order`, and writes each row's rank to `keys`. With several classes, the order is by the
  // share of the class, or the target, that differs most between the levels.
  void rank(const i32* codes, u32 n_codes, LevelOrder& order, i32* keys) {
    tally(codes, n_codes, keys);
    size_t n_levels = levels_.size();
    double observations = 0;
    for (const Level& level : levels_) observations += level.observation_weights / level.weight;
    double observation = observations / n_levels;

    size_t chosen = 0;
    double between = 0, most = -1;
    for (size_t k = 0; k < width_; k++) {
      double part = 0;
      for (size_t j = 0; j < n_levels; j++) part += excess(j, k) * excess(j, k) / levels_[j].weight;
      between += part;
      if (part > most * (1 + 1e-9)) most = part, chosen = k;
    }

    std::span sorted = order.sort(n_levels, [&](u32 j) {
      double mean = smoothed_mean(excess(j, chosen), levels_[j].weight, observation);
      // Narrowed, so that levels with equal statistics are ordered by their codes and not by rounding.
      return LevelOrder::Level{float((mean + 0x1p10) - 0x1p10), u32(levels_[j].code), j};
    });
    for (size_t position = 0; position < n_levels; position++) levels_[sorted[position].index].rank = position;
    for (u32 i = 0; i < node_.n; i++) keys[i] = levels_[keys[i]].rank;

    // The noise is what remains within the levels, pulled towards the node's whole variance when that is little seen.
    double weight = node_.total[0], squares = sum_of_squares(), prior = kSmoothingRows * observation;
    double noise = (std::max(0.0, 1 - between / squares) + prior / weight) / (weight - observations + prior);
    chance_gain_ = penalised_levels(n_levels) * observation * noise * node_.cost;
  }

  u32 n_levels() const { return levels_.size(); }

  // The gain that the penalised levels would bring, each in a leaf of its own, if the feature were noise.
  double chance_gain() const { return chance_gain_; }

 private:
  struct Level {
    i32 code, rank;
    double weight, observation_weights;
  };

  // Sums each level's rows, and writes each row's position among the levels.
  void tally(const i32* codes, u32 n_codes, i32* positions) {
    width_ = std::max<size_t>(node_.several.count(), node_.channel_totals.size());
    i32* seen = position_plus_one_.at_least(n_codes);
    levels_.clear();
    sums_.clear();
    for (u32 i = 0; i < node_.n; i++) {
      if (!seen[codes[i]]) {
        levels_.push_back({codes[i], 0, 0, 0});
        sums_.resize(sums_.size() + width_);
        seen[codes[i]] = levels_.size();
      }
      size_t j = positions[i] = seen[codes[i]] - 1;
      double w = node_.moments[i][0];
      levels_[j].weight += w;
      levels_[j].observation_weights += w * (repeats_ ? w / repeats_[node_.samples.rows[i]] : w);
      if (has_several())
        for (size_t k = 0; k < width_; k++) sums_[j * width_ + k] += w * node_.several.deviations(i)[k];
      else
        width_ == 1 ? sums_[j] += node_.moments[i][1] : sums_[j * width_ + node_.channels[i]] += w;
    }
    for (Level& level : levels_) seen[level.code] = 0, level.weight = std::max(level.weight, 1e-300);
  }

  bool has_several() const { return node_.criterion == Criterion::several_targets; }

  double excess(size_t level, size_t k) const {
    if (has_several()) return sums_[level * width_ + k];
    double total = width_ == 1 ? node_.total[1] : node_.channel_totals[k];
    return sums_[level * width_ + k] - levels_[level].weight * total / node_.total[0];
  }

  double sum_of_squares() const {
    if (node_.criterion == Criterion::squared_error || has_several()) return node_.cost;
    double weight = node_.total[0], squares = 0;
    for (double part : node_.channel_totals) squares += part * (1 - part / weight);
    if (width_ > 1) return squares;
    for (u32 i = 0; i < node_.n; i++) squares += node_.moments[i][1] * node_.scaled_target(i);
    return squares - node_.total[1] * node_.total[1] / weight;
  }

  const NodeTargets<Real>& node_;
  const double* repeats_;
  size_t width_ = 1;
  double chance_gain_ = 0;
  Buffer<i32> position_plus_one_;
  std::vector<Level> levels_;
  std::vector<double> sums_;
};

}  // namespace weald
