// Finds splits from a row store's histograms, for all features at once. Only the smaller child's rows are summed, and
// the larger child's histogram comes by subtraction. This suits the shallow trees of boosting.
#pragma once

#include "grow/rows/row_store.hpp"
#include "grow/search/bin_scan.hpp"
#include "grow/search/feature_draw.hpp"

namespace weald {

template <int Width>
class HistogramSplitter {
 public:
  using Sums = weald::Sums<Width>;
  using Pool = HistogramPool<Width>;

  struct Leaf {
    Place place;
    ScanTask<Width> task{};
    double step = 0, gain = 0;
    Split split{};
    Sums left{};
    Interactions::Open groups{};
    // One in all, or one for each panel of a sparse table. Those list only the features that can still split the node.
    std::vector<typename Pool::Lease> histograms{};
  };

  HistogramSplitter(std::span<const FeatureBins> bins, RowStore<Width>& rows, const Limits& limits,
                    const Penalties& penalties, Tree& draft, int n_threads);

  // Comes before each tree.
  void reset(Pool& pool, const Units& units, Sums total, u64 seed);

  Leaf root(Place place);
  void expand(std::span<Expansion<Leaf>> batch);

  // Writes the tree of the splits that the frontier took, and returns which node of the draft each of its nodes is.
  std::vector<i32> write_tree(std::span<const i32> taken, Tree& tree) const;

 private:
  // The search of one new leaf, on all the threads.
  struct Search {
    Leaf* leaf = nullptr;  // null if it may not split
    // The threads find what they need here, and not by way of the leaf: each step would be a miss in their caches.
    BinList<Width>* dense_lists = nullptr;
    ScanTask<Width> task{};
    struct alignas(64) Best : Candidate {};
    std::vector<Best> best_of_thread;
    FeatureDraw features;
  };

  void set_up(Leaf& leaf, Sums total, Bounds bounds, u64 seed);
  void set_up_children(Leaf& parent, Leaf& left, Leaf& right);
  bool may_split(const Leaf& leaf) const;
  bool may_use(const Leaf& leaf, u32 feature) const;
  void begin(Search& search, Leaf& leaf);
  void read_root(const BinSums<Width>& sums, int thread);
  void read_dense(Search& small, Search& large, const BinSums<Width>& sums, int thread);
  void read_sparse(Search& small, Search& large, const BinSums<Width>& sums, int thread);
  void try_feature(Search& search, const BinList<Width>& list, int thread);
  void conclude(Search& search);

  std::span<const FeatureBins> bins_;
  RowStore<Width>& rows_;
  const Limits& limits_;
  const Penalties& penalties_;
  Tree& draft_;
  size_t n_sparse_panels_, n_bins_ = 0;
  Units units_;
  Newton newton_;
  Sums total_{};
  u64 seed_ = 0;
  FeatureDraw tree_features_;
  Pool* pool_ = nullptr;
  std::vector<BinScan<Width>> scans_;
  std::vector<std::array<Search, 2>> searches_{1};  // of the smaller and the larger child of each split of a batch
  alignas(64) std::vector<i32> nodes_;              // for the row store
  std::vector<Split> splits_;                       // by node of the draft
  std::vector<double> scores_;                      // likewise
};

}  // namespace weald
