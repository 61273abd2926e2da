// Grows one tree after another from the derivatives in a row store, reusing its memory.
#pragma once

#include "grow/boost/leaf_steps.hpp"
#include "grow/search/histogram_splitter.hpp"
#include "support/pool.hpp"

namespace weald {

// Where this machine's rows stand in the whole table.
struct Portion {
  u64 first_row, n_table_rows;
  double table_weight;  // 0 if the rows have no weights
};

template <int Width>
class GradientGrower {
 public:
  GradientGrower(RowStore<Width>& rows, std::span<const FeatureBins> bins, Portion portion, bool are_repeats,
                 Limits limits, Penalties penalties, int n_threads)
      : rows_(rows),
        portion_(portion),
        n_copies_(are_repeats ? portion.table_weight : portion.n_table_rows),
        limits_(limits),
        penalties_(std::move(penalties)),
        splitter_(bins, rows, limits_, penalties_, draft_, n_threads),
        frontier_(splitter_, draft_, limits_, rows.batching()) {}

  GradientGrower(const GradientGrower&) = delete;  // its parts refer to each other

  void set_limits(const Limits& limits) { limits_ = limits; }

  void grow(double share_of_rows, u64 seed) {
    checkpoint();
    // Nothing here depends on the store, so every machine, thread count and layout rounds alike.
    bool may_narrow = Width == kScalar && n_copies_ >= Narrow::kFewestRows;
    Magnitudes magnitudes = rows_.measure(may_narrow);
    Units exact(magnitudes, portion_.n_table_rows), units = may_narrow ? exact.narrowed(magnitudes, n_copies_) : exact;
    std::span<const i32> taken;
    pools_->borrow([&](HistogramPool<Width>& pool) {
      splitter_.reset(pool, units, rows_.start(units, {share_of_rows, seed, portion_.first_row}), seed);
      taken = frontier_.grow();
    });
    if (portion_.table_weight) reweigh();
    std::vector<i32> grown_as = splitter_.write_tree(taken, tree_);
    rows_.finish(tree_.view(), grown_as);
    if constexpr (Width == kScalar)
      if (units.is_narrow) write_exact_steps(tree_, rows_.sum_leaves(tree_.nodes.size(), exact), exact, penalties_);
  }

  const Tree& tree() const { return tree_; }

 private:
  // Until this is called, each row weighs 1. Weights are quantised, so that the order of addition cannot matter.
  void reweigh() {
    double scale = unit_scale(portion_.table_weight) * 0x1p60;
    std::vector<i64> weights = rows_.weigh_leaves(draft_.view(), scale);
    for (size_t at = weights.size(); at-- > 0;) {
      Node& node = draft_.nodes[at];
      if (!node.is_leaf()) weights[at] = weights[node.left] + weights[node.left + 1];
      node.weight = std::max<i64>(1, weights[at]) / scale;
    }
  }

  std::shared_ptr<HistogramPools<Width>> pools_ = HistogramPools<Width>::shared();  // outlives the frontier's leases
  RowStore<Width>& rows_;
  Portion portion_;
  double n_copies_;  // the rows, each as often as it is repeated
  Limits limits_;
  Penalties penalties_;
  Tree draft_, tree_;  // with every split that was made, and with those that were taken
  HistogramSplitter<Width> splitter_;
  Frontier<HistogramSplitter<Width>> frontier_;
};

}  // namespace weald
