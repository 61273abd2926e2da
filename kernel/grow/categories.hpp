// The rule for categorical splits, in every kind of tree. A node's levels are put in order of their smoothed means, and
// cut like numbers. Choosing the order gains something by chance, so a split of many levels pays a penalty.
#pragma once

#include "data/tree.hpp"

namespace weald {

struct CategoryRule {
  double smoothing_rows;  // at the node's mean, added to each level so that a rare one does not land at an end
  u32 free_levels;        // which pay no penalty

  // `excess` is the level's sum, less what its weight would have at the node's mean.
  double smoothed_mean(double excess, double weight, double row_weight) const {
    return excess / (weight + smoothing_rows * row_weight);
  }

  u32 penalised_levels(u32 n_levels) const { return std::max(n_levels, free_levels) - free_levels; }
};

constexpr CategoryRule kCartCategories{2, 2};
// A number's many thresholds gain about as much by chance as 10 levels, and pay nothing.
constexpr CategoryRule kBoostingCategories{5, 10};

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
