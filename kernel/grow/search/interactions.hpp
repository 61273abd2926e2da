// Which features may meet on one path from the root to a leaf: those that some one group holds.
#pragma once

#include <algorithm>
#include <vector>

#include "support/types.hpp"

namespace weald {

class Interactions {
 public:
  // The ascending groups that hold every feature on a path. At the root there are none, which allows any feature.
  using Open = std::vector<u32>;

  // Each feature's ascending groups. If there are none at all, nothing is constrained.
  Interactions(std::vector<Open> groups_of = {}) : groups_of_(std::move(groups_of)) {}

  size_t n_features() const { return groups_of_.size(); }

  bool allow(const Open& open, u32 feature) const {
    if (groups_of_.empty()) return true;
    auto is_open = [&](u32 group) { return open.empty() || std::ranges::binary_search(open, group); };
    return std::ranges::any_of(groups_of_[feature], is_open);
  }

  Open after(const Open& open, u32 feature) const {
    if (groups_of_.empty()) return {};
    if (open.empty()) return groups_of_[feature];
    Open both;
    std::ranges::set_intersection(open, groups_of_[feature], std::back_inserter(both));
    return both;
  }

 private:
  std::vector<Open> groups_of_;
};

}  // namespace weald
