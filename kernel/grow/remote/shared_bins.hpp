// Sums by bin over the rows of several machines. Each adds up its own rows, and one exchange gives all the totals.
#pragma once

#include <numeric>

#include "grow/rows/dense_rows.hpp"
#include "support/pool.hpp"

namespace weald {

// Replaces numbers by their sums over all the machines, each of which makes the same calls in the same order.
struct Communicator {
  virtual ~Communicator() = default;
  virtual void allreduce(std::span<i64> numbers) = 0;
  virtual void allreduce(std::span<double> numbers) = 0;
};

// It knows the sums of one batch of nodes at a time.
class SharedBins final : public RowStore {
 public:
  SharedBins(std::span<const FeatureBins> bins, DenseRows& rows, Communicator& communicator, int n_threads)
      : rows_(rows), communicator_(communicator), n_threads_(n_threads), starts_{0}, scratch_(n_threads) {
    for (const FeatureBins& feature : bins) starts_.push_back(starts_.back() + feature.n_codes());
    most_nodes_ = std::clamp<size_t>(kMostBytes / sizeof(Sums) / n_bins(), 1, kMostNodes);
    sums_ = Buffer<Sums>(most_nodes_ * n_bins());
  }

  size_t most_nodes() const { return most_nodes_; }

  void exchange(std::vector<i32> nodes) {
    nodes_ = std::move(nodes);
    for (i32 node : nodes_) {
      Sums* all = sums_of(node);
      rows_.build_histograms(node, n_bins(), [&](u32 first, u32 last, Sums* const* sums, int) {
        for (u32 feature = first; feature < last; feature++) {
          std::copy_n(sums[feature - first], n_codes(feature), all + starts_[feature]);
          std::fill_n(sums[feature - first], n_codes(feature), Sums{});
        }
      });
    }
    if (!nodes_.empty()) communicator_.allreduce({reinterpret_cast<i64*>(sums_.data()), 2 * nodes_.size() * n_bins()});
  }

  Sums total(i32 node) const { return std::accumulate(sums_of(node), sums_of(node) + n_codes(0), Sums{}); }

  void divide(const TreeView& /*tree*/, i32 /*node*/) override {}  // the rows were divided before the exchange

  void build_histograms(i32 node, size_t /*n_entries*/, const Reader& read) override {
    const Sums* all = sums_of(node);
    parallel_for(starts_.size() - 1, n_threads_, [&](u32 feature, int thread) {
      Sums* sums = scratch_[thread].at_least(n_codes(feature));  // with slack, unlike the feature's place in `all`
      std::copy_n(all + starts_[feature], n_codes(feature), sums);
      read(feature, feature + 1, &sums, thread);
    });
  }

 private:
  static constexpr size_t kMostBytes = 64 << 20, kMostNodes = 1024;

  size_t n_bins() const { return starts_.back(); }
  size_t n_codes(u32 feature) const { return starts_[feature + 1] - starts_[feature]; }
  Sums* sums_of(i32 node) const { return &sums_[(std::ranges::find(nodes_, node) - nodes_.begin()) * n_bins()]; }

  DenseRows& rows_;
  Communicator& communicator_;
  int n_threads_;
  std::vector<size_t> starts_;  // of each feature among a node's bins
  size_t most_nodes_;
  std::vector<i32> nodes_;
  Buffer<Sums> sums_;
  std::vector<Buffer<Sums>> scratch_;
};

}  // namespace weald
