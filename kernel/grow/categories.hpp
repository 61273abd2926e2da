// The rule for categorical splits, in every kind of tree. A node's levels are put in order of their smoothed means, and
// cut like numbers. Choosing the order gains something by chance, so a split of many levels pays a penalty.
#pragma once

#include "data/tree.hpp"

namespace weald {

// Rows at the node's mean that are added to each level, so that a rare one does not land at an end of the order.
constexpr double kSmoothingRows = 5;
// A number's many thresholds gain about as much by chance as this many levels, and pay nothing.
constexpr u32 kFreeLevels = 10;

// `excess` is the level's sum, less what its weight would have at the node's mean.
inline double smoothed_mean(double excess, double weight, double row_weight) {
  return excess / (weight + kSmoothingRows * row_weight);
}

// Each pays Limits::category_guard times what a needless leaf gains by chance, which the splitter estimates.
inline u32 penalised_levels(u32 n_levels) { return std::max(n_levels, kFreeLevels) - kFreeLevels; }

// The levels that a node has. Missing is a level like any other.
class LevelOrder {
 public:
  struct Level {
    double mean;
    u32 code, index;  // the index is the caller's
  };

  // By mean, and then by code.
  template <class LevelAt>
  std::span<const Level> sort(u32 n_levels, LevelAt level_at) {
    levels_.clear();
    for (u32 i = 0; i < n_levels; i++) levels_.push_back(level_at(i));
    std::ranges::sort(levels_, {}, [](const Level& level) { return std::pair(level.mean, level.code); });
    return levels_;
  }

  // Sends the levels up to position `last_left` to the left, and the others to the right.
  void describe(u32 last_left, u32 missing_code, Split& split) const {
    for (u32 i = 0; i < levels_.size(); i++) {
      if (levels_[i].code == missing_code)
        split.missing_left = i <= last_left;
      else
        (i <= last_left ? split.left_levels : split.right_levels).push_back(levels_[i].code);
    }
    std::ranges::sort(split.left_levels);
    std::ranges::sort(split.right_levels);
  }

 private:
  std::vector<Level> levels_;
};

}  // namespace weald
