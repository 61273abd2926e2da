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
  virtual void allreduce_largest(std::span<double> numbers) = 0;
};

template <int Width>
class ClusterRows final : public RowStore<Width> {
 public:
  ClusterRows(RowStore<Width>& local, std::span<const FeatureBins> bins, Communicator& communicator, int n_threads)
      : local_(local), communicator_(communicator), n_threads_(n_threads), starts_{0} {
    for (const FeatureBins& feature : bins) {
      starts_.push_back(starts_.back() + feature.n_codes());
      if (starts_.back() < feature.n_codes()) throw std::invalid_argument("the table has too many bins");
    }
    histograms_ = Buffer<Sums<Width>>(batching().max_nodes * n_bins());
  }

  // Fewer than 3 splits a node would save a round trip a tree, but waste a tenth more histograms.
  Batching batching() const override {
    return {std::clamp<size_t>(kMaxBytes / sizeof(Sums<Width>) / n_bins(), 1, 1024), 3};
  }

  Magnitudes measure(bool with_largest) override {
    Magnitudes own = local_.measure(with_largest);
    auto& all =
        magnitudes_ = {own.sum_gradients, own.sum_hessians, own.sum_squares, own.most_gradient, own.most_hessian};
    communicator_.allreduce(std::span(all).first(3));
    if (with_largest) communicator_.allreduce_largest(std::span(all).last(2));
    return {all[0], all[1], all[2], all[3], all[4]};
  }

  // The root's sums are read from its histogram, which saves a round trip.
  Sums<Width> start(const Units& units, RowSample sample) override {
    local_.start(units, sample);
    allreduce_histograms(std::array{0});
    return std::accumulate(sums_of(0, 0), sums_of(0, 1), Sums<Width>{});
  }

  void partition(const TreeView& tree, std::span<const i32> nodes) override { local_.partition(tree, nodes); }

  void build_histograms(std::span<const i32> nodes, size_t, const SumsReader<Width>& read) override {
    if (nodes[0] != 0) allreduce_histograms(nodes);  // `start` did the root's
    size_t n_features = starts_.size() - 1;
    parallel_for(nodes.size() * n_features, n_threads_, [&](size_t task, int thread) {
      size_t i = task / n_features, feature = task % n_features;
      read(i, {{feature, feature + 1}, sums_of(i, 0), starts_.data()}, thread);
    });
  }

  std::vector<i64> weigh_leaves(const TreeView& tree, double scale) override {
    leaf_weights_ = local_.weigh_leaves(tree, scale);
    communicator_.allreduce(leaf_weights_);
    return leaf_weights_;
  }

  void finish(const TreeView& tree, std::span<const i32> grown_as) override { local_.finish(tree, grown_as); }

  std::vector<Sums<Width>> sum_leaves(size_t n_nodes, const Units& exact) override {
    leaf_sums_ = local_.sum_leaves(n_nodes, exact);
    allreduce(leaf_sums_.data(), n_nodes);
    return leaf_sums_;
  }

 private:
  static constexpr size_t kMaxBytes = 64 << 20;

  size_t n_bins() const { return starts_.back(); }
  Sums<Width>* sums_of(size_t i, u32 feature) const { return &histograms_[i * n_bins() + starts_[feature]]; }
  void allreduce(Sums<Width>* sums, size_t n) { communicator_.allreduce({reinterpret_cast<i64*>(sums), Width * n}); }

  void allreduce_histograms(std::span<const i32> nodes) {
    local_.build_histograms(nodes, nodes.size() * n_bins(), [&](size_t i, const BinSums<Width>& sums, int) {
      for (size_t feature = sums.features.begin; feature < sums.features.end; feature++) {
        size_t n_codes = starts_[feature + 1] - starts_[feature];
        if (sums.default_codes) sums.of_default(feature) += sums.total;
        std::copy_n(sums.of(feature), n_codes, sums_of(i, feature));
        std::fill_n(sums.of(feature), n_codes, Sums<Width>{});
      }
    });
    allreduce(histograms_.data(), nodes.size() * n_bins());
  }

  RowStore<Width>& local_;
  Communicator& communicator_;
  int n_threads_;
  std::vector<u32> starts_;  // of each feature among a node's bins
  // What the communicator is handed must outlive a failed allreduce, which may still be sending it.
  std::array<double, 5> magnitudes_;
  Buffer<Sums<Width>> histograms_;
  std::vector<i64> leaf_weights_;
  std::vector<Sums<Width>> leaf_sums_;
};

}  // namespace weald
