// Finds splits from sums by bin, for all features at once. Only the smaller child's rows are added up: the larger
// child is what remains of the parent. This suits the shallow trees of boosting.
#pragma once

#include <array>

#include "grow/rows/row_store.hpp"
#include "grow/search/bin_scan.hpp"

namespace weald {

class HistogramSplitter {
 public:
  struct Leaf {
    Place place;
    ScanTask task;
    double step;
    double gain = 0;
    Split split{};
    Sums left{};
    HistogramPool::Lease histogram{};
  };

  HistogramSplitter(std::span<const FeatureBins> bins, RowStore& source, const Limits& limits,
                    const Penalties& penalties, Tree& tree, int n_threads);

  // Comes before each tree.
  void reset(const Units& units, Sums total, u64 seed);

  Leaf root(Place place);
  bool ready(const Leaf&) const { return true; }
  std::array<Leaf, 2> divide(Leaf&& parent, Place left, Place right);

  // Whether the rows of the left child are the ones that `divide` asks the source to add up.
  bool sums_left(const Leaf& leaf) const { return 2 * units_.n_rows(leaf.left) <= units_.n_rows(leaf.task.total); }

  // Until this is called, each row weighs 1. `leaf_weights` has a cell for every node.
  void reweigh(std::vector<i64> leaf_weights, double scale);

 private:
  // The search of one new leaf, on all the threads.
  struct Search {
    Leaf* leaf = nullptr;  // null if it may not split
    std::vector<u8> is_drawn;
    struct alignas(64) Best : Candidate {};
    std::vector<Best> best_of_thread;
  };

  Leaf make_leaf(Place place, Sums total, Bounds bounds, u64 seed);
  bool may_split(const Leaf& leaf) const;
  void begin(Search& search, Leaf& leaf);
  void try_feature(Search& search, u32 feature, int thread);
  void conclude(Search& search);

  std::span<const FeatureBins> bins_;
  RowStore& source_;
  const Limits& limits_;
  const Penalties& penalties_;
  Tree& tree_;
  Units units_;
  Newton newton_;
  Sums total_{};
  u64 seed_ = 0;
  HistogramPool pool_;
  std::vector<BinScan> scans_;
  std::array<Search, 2> searches_;
  std::vector<u32> features_;
  std::vector<std::pair<i32, Split>> splits_;
  std::vector<double> scores_;
};

}  // namespace weald
