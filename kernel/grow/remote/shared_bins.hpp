// Sums by bin over the rows of several machines. Each adds up its own rows, and one exchange gives all the totals.
#pragma once

#include "grow/boost/gradient_rows.hpp"
#include "support/pool.hpp"

namespace weald {

// Replaces numbers by their sums over all the machines, each of which makes the same calls in the same order.
struct Team {
  virtual ~Team() = default;
  virtual void add_up(std::span<i64> numbers) = 0;
  virtual void add_up(std::span<double> numbers) = 0;
};

// An exchange is slow, so leaves are divided ahead of the grower, a batch at a time. It may never come to some of
// them, so the rows follow a draft: the tree with those splits too, and with node numbers of its own.
class SharedBins final : public BinSource {
 public:
  SharedBins(std::span<const FeatureBins> bins, GradientRows& rows, Team& team, int n_threads)
      : rows_(rows), team_(team), n_threads_(n_threads), starts_{0}, scratch_(n_threads) {
    for (const FeatureBins& feature : bins) starts_.push_back(starts_.back() + feature.n_codes());
    batch_limit_ = std::clamp<size_t>(kMostBatchBytes / sizeof(Sums) / n_bins(), 1, kMostBatchNodes);
    batch_ = Buffer<Sums>(batch_limit_ * n_bins());
  }

  // Begins a tree, and returns the sums of all the rows.
  Sums start() {
    draft_.nodes.assign(1, Node());
    draft_.categories.clear();
    in_draft_.assign(1, 0);
    slot_of_.assign(1, 0);
    n_slots_ = 0;
    add_to_batch(0);
    exchange();
    Sums total{};
    for (size_t bin = 0; bin < starts_[1]; bin++) total += slots_[0][bin];
    return total;
  }

  size_t batch_limit() const { return batch_limit_; }

  // Divides a leaf's rows, and returns the number of its left child in the draft.
  i32 divide_ahead(i32 node, const Split& split) {
    i32 at = in_draft_[node], left = draft_.nodes.size();
    draft_.nodes[at].left = left;
    draft_.nodes.resize(left + 2);
    slot_of_.resize(left + 2);
    draft_.write_split(at, split);
    rows_.divide(draft_.view(), at);
    return left;
  }

  void add_to_batch(i32 draft_node) {
    Sums* all = &batch_[n_batched_ * n_bins()];
    rows_.sum_bins(draft_node, n_bins(), [&](u32 first, u32 last, Sums* const* sums, int) {
      for (u32 feature = first; feature < last; feature++) {
        std::copy_n(sums[feature - first], n_codes(feature), all + starts_[feature]);
        std::fill_n(sums[feature - first], n_codes(feature), Sums{});
      }
    });
    slot_of_[draft_node] = n_slots_ + n_batched_++;
  }

  void exchange() {
    if (n_batched_ == 0) return;
    team_.add_up({reinterpret_cast<i64*>(batch_.data()), 2 * n_batched_ * n_bins()});
    slots_.resize(std::max(slots_.size(), n_slots_ + n_batched_));
    for (size_t i = 0; i < n_batched_; i++)
      std::copy_n(&batch_[i * n_bins()], n_bins(), slots_[n_slots_++].at_least(n_bins()));
    n_batched_ = 0;
  }

  // Ends a tree: the rows take its node numbers.
  void finish() { rows_.renumber(in_draft_); }

  bool can_divide(i32 node) const override { return !draft_.nodes[in_draft_[node]].is_leaf(); }

  void divide(const TreeView& /*tree*/, i32 node) override {
    i32 left = draft_.nodes[in_draft_[node]].left;
    in_draft_.insert(in_draft_.end(), {left, left + 1});
  }

  void sum_bins(i32 node, size_t /*n_entries*/, const Reader& read) override {
    const Sums* all = slots_[slot_of_[in_draft_[node]]].data();
    parallel_for(starts_.size() - 1, n_threads_, [&](u32 feature, int thread) {
      Sums* sums = scratch_[thread].at_least(n_codes(feature));  // with slack, unlike the feature's place in `all`
      std::copy_n(all + starts_[feature], n_codes(feature), sums);
      read(feature, feature + 1, &sums, thread);
    });
  }

 private:
  static constexpr size_t kMostBatchBytes = 64 << 20, kMostBatchNodes = 1024;

  size_t n_bins() const { return starts_.back(); }
  size_t n_codes(u32 feature) const { return starts_[feature + 1] - starts_[feature]; }

  GradientRows& rows_;
  Team& team_;
  int n_threads_;
  std::vector<size_t> starts_;  // of each feature among a node's bins
  Tree draft_;
  std::vector<i32> in_draft_;  // by node of the tree
  Buffer<Sums> batch_;
  size_t batch_limit_, n_batched_ = 0;
  std::vector<Buffer<Sums>> slots_, scratch_;  // a slot holds one node's totals
  std::vector<size_t> slot_of_;                // by node of the draft
  size_t n_slots_ = 0;
};

}  // namespace weald
