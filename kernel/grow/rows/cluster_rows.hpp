// The rows of several machines. Each sums its own, and an allreduce gives them all the totals. So all grow the same
// tree, and none sends it.
#pragma once

#include <numeric>

#include "data/bins.hpp"
#include "grow/rows/row_store.hpp"
#include "support/pool.hpp"

namespace weald {

// Replaces numbers by their sums over all the machines, each of which makes the same calls in the same order.
struct Communicator {
  virtual ~Communicator() = default;
  virtual void allreduce(std::span<i64> numbers) = 0;
  virtual void allreduce(std::span<double> numbers) = 0;
};

class ClusterRows final : public RowStore {
 public:
  ClusterRows(RowStore& local, std::span<const FeatureBins> bins, Communicator& communicator, int n_threads)
      : local_(local), communicator_(communicator), n_threads_(n_threads), starts_{0} {
    for (const FeatureBins& feature : bins) starts_.push_back(starts_.back() + feature.n_codes());
    histograms_ = Buffer<Sums>(batching().max_nodes * n_bins());
  }

  // Fewer than 3 splits a node would save a round trip a tree, but waste a tenth more histograms.
  Batching batching() const override { return {std::clamp<size_t>(kMaxBytes / sizeof(Sums) / n_bins(), 1, 1024), 3}; }

  Magnitudes measure() override {
    magnitudes_ = local_.measure();
    communicator_.allreduce({reinterpret_cast<double*>(&magnitudes_), sizeof(Magnitudes) / sizeof(double)});
    return magnitudes_;
  }

  // The root's sums are read from its histogram, which saves a round trip.
  Sums start(const Units& units, RowSample sample) override {
    local_.start(units, sample);
    allreduce_histograms(std::array{0});
    return std::accumulate(sums_of(0, 0), sums_of(0, 1), Sums{});
  }

  void partition(const TreeView& tree, std::span<const i32> nodes) override { local_.partition(tree, nodes); }

  void build_histograms(std::span<const i32> nodes, size_t /*n_entries*/, const Reader& read) override {
    if (nodes[0] != 0) allreduce_histograms(nodes);  // `start` did the root's
    size_t n_features = starts_.size() - 1;
    parallel_for(nodes.size() * n_features, n_threads_, [&](size_t task, int thread) {
      u32 i = task / n_features, feature = task % n_features;
      Sums* sums = sums_of(i, feature);
      read(i, feature, feature + 1, &sums, thread);
    });
  }

  std::vector<i64> weigh_leaves(const TreeView& tree, double scale) override {
    leaf_weights_ = local_.weigh_leaves(tree, scale);
    communicator_.allreduce(leaf_weights_);
    return leaf_weights_;
  }

  void finish(const TreeView& tree, std::span<const i32> grown_as) override { local_.finish(tree, grown_as); }

 private:
  static constexpr size_t kMaxBytes = 64 << 20;

  size_t n_bins() const { return starts_.back(); }
  Sums* sums_of(size_t i, u32 feature) const { return &histograms_[i * n_bins() + starts_[feature]]; }

  void allreduce_histograms(std::span<const i32> nodes) {
    auto keep = [&](size_t i, u32 first, u32 last, Sums* const* sums, int) {
      for (u32 feature = first; feature < last; feature++) {
        size_t n_codes = starts_[feature + 1] - starts_[feature];
        std::copy_n(sums[feature - first], n_codes, sums_of(i, feature));
        std::fill_n(sums[feature - first], n_codes, Sums{});
      }
    };
    local_.build_histograms(nodes, nodes.size() * n_bins(), keep);
    communicator_.allreduce({reinterpret_cast<i64*>(histograms_.data()), 2 * nodes.size() * n_bins()});
  }

  RowStore& local_;
  Communicator& communicator_;
  int n_threads_;
  std::vector<size_t> starts_;  // of each feature among a node's bins
  // What the communicator is handed must outlive a failed allreduce, which may still be sending it.
  Magnitudes magnitudes_;
  Buffer<Sums> histograms_;
  std::vector<i64> leaf_weights_;
};

}  // namespace weald
