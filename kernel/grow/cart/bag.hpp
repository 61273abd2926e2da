// Which rows a tree sees. A model file keeps only the seeds, so the draws can never change.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "support/random.hpp"

namespace weald {

class Bag {
 public:
  // No draws is every row once. Unless `chances` is empty, rows are drawn with replacement in proportion to it.
  Bag(u32 draws, bool replaces, std::span<const double> chances)
      : n_draws(draws), with_replacement(replaces), ends_(chances.size()), guide_(chances.size()) {
    if (chances.empty()) return;
    std::partial_sum(chances.begin(), chances.end(), ends_.begin());
    for (double total = ends_.back(); double& end : ends_) end /= total;
    for (u32 slot = 0, row = 0; slot < guide_.size(); slot++) {
      while (slot_of(ends_[row]) < slot) row++;
      guide_[slot] = row;
    }
  }

  bool suits(size_t n_rows) const { return ends_.empty() || ends_.size() == n_rows; }

  // Writes how often each row is drawn.
  void draw(u64 seed, std::span<u32> counts) const {
    Random random(seed);
    u32 n_rows = counts.size();
    std::ranges::fill(counts, n_draws == 0);
    if (!ends_.empty()) {
      for (u32 i = 0; i < n_draws; i++) counts[row_at(random.uniform())]++;
    } else if (with_replacement) {
      for (u32 i = 0; i < n_draws; i++) counts[random.below(n_rows)]++;
    } else {
      for (u32 row = 0, wanted = n_draws; wanted > 0 && row < n_rows; row++)
        wanted -= counts[row] = random.below(n_rows - row) < wanted;
    }
  }

  const u32 n_draws;
  const bool with_replacement;

 private:
  size_t slot_of(double point) const { return std::min<size_t>(point * guide_.size(), guide_.size() - 1); }

  u32 row_at(double point) const {
    u32 row = guide_[slot_of(point)];
    while (ends_[row] <= point) row++;
    return row;
  }

  std::vector<double> ends_;  // the rows share the range from 0 to 1
  std::vector<u32> guide_;    // the first row in each of as many equal slots, so that a search takes a step or two
};

}  // namespace weald
