// Grows a tree together with other machines. All get the same totals, so all make the same tree and none sends it.
#pragma once

#include "grow/boost/gradient_grower.hpp"
#include "grow/remote/shared_bins.hpp"

namespace weald {

// Where this machine's rows stand in the whole table.
struct Portion {
  u64 first_row, n_table_rows;
  double table_weight;  // 0 if the rows have no weights
};

// It grows in place of `local`, on its rows and into its tree.
class SharedGrower {
 public:
  SharedGrower(GradientGrower& local, const BinnedTable& table, Portion portion, Team& team, int n_threads)
      : local_(local),
        portion_(portion),
        team_(team),
        bins_(table.all_bins(), local.rows_, team, n_threads),
        splitter_(table.all_bins(), bins_, local.limits_, local.penalties_, local.tree_, n_threads),
        grower_(splitter_, local.tree_, local.limits_) {}

  SharedGrower(const SharedGrower&) = delete;  // its parts refer to each other

  const Tree& grow(double* derivatives, double share_of_rows, u64 seed) {
    GradientRows& rows = local_.rows_;
    magnitudes_ = rows.measure(derivatives);
    team_.add_up({reinterpret_cast<double*>(&magnitudes_), sizeof(Magnitudes) / sizeof(double)});
    Units units(magnitudes_, portion_.n_table_rows);
    rows.start(derivatives, units, {share_of_rows, seed, portion_.first_row});
    splitter_.reset(units, bins_.start(), seed);
    grower_.start();
    while (!grower_.resume()) divide_likeliest_leaves();
    bins_.finish();
    if (portion_.table_weight) {
      double scale = weight_scale(portion_.table_weight);
      leaf_weights_ = rows.weigh_leaves(local_.tree_.view(), scale);
      team_.add_up(leaf_weights_);
      splitter_.reweigh(leaf_weights_, scale);
    }
    rows.finish(local_.tree_.view());
    return local_.tree_;
  }

  u32 n_rows() const { return local_.n_rows(); }

 private:
  using Leaf = HistogramSplitter::Leaf;

  void divide_likeliest_leaves() {
    const Limits& limits = local_.limits_;
    std::vector<const Leaf*> leaves;
    for (const Leaf& leaf : grower_.pending()) leaves.push_back(&leaf);
    if (limits.max_leaves > 0) {
      std::ranges::sort(leaves, [&](const Leaf* a, const Leaf* b) { return grower_.comes_later(*b, *a); });
      // About half of the remaining splits go to leaves that do not exist yet.
      leaves.resize(std::min(leaves.size(), ceil_div(grower_.splits_left(), 2)));
    } else {
      std::ranges::reverse(leaves);  // depth first, the last is next
    }
    std::erase_if(leaves, [&](const Leaf* leaf) { return splitter_.ready(*leaf); });
    leaves.resize(std::min(leaves.size(), bins_.batch_limit()));
    for (const Leaf* leaf : leaves) {
      i32 left = bins_.divide_ahead(leaf->place.node, leaf->split);
      bool children_may_split = grower_.splits_left() > 1 && leaf->place.depth + 1 != limits.max_depth;
      if (children_may_split) bins_.add_to_batch(left + !splitter_.sums_left(*leaf));
    }
    bins_.exchange();
  }

  GradientGrower& local_;
  Portion portion_;
  Team& team_;
  SharedBins bins_;
  HistogramSplitter splitter_;
  Grower<HistogramSplitter> grower_;
  // What the team is handed must outlive a failed exchange, which may still be sending it.
  Magnitudes magnitudes_;
  std::vector<i64> leaf_weights_;
};

}  // namespace weald
