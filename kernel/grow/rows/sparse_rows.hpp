// The row store for a sparse table in this machine's memory. Its work follows the stored entries.
#pragma once

#include "grow/rows/local_rows.hpp"

namespace weald {

template <int Width>
class SparseRows final : public LocalRows<Width> {
 public:
  SparseRows(const BinnedTable& table, RowWeights weights, int n_threads)
      : LocalRows<Width>(table, weights, n_threads), codes_(*table.sparse()), scratch_(n_threads) {}

  size_t n_sparse_panels() const override { return codes_.panels().size(); }

  void build_histograms(std::span<const i32> nodes, size_t n_entries, const SumsReader<Width>& read) override {
    size_t n_panels = n_sparse_panels(), work = 4 * n_entries;
    for (i32 node : nodes) work += this->count_rows(node) * n_panels;
    int n_threads = std::clamp<size_t>(work / kWorthAThread, 1, this->n_threads_);
    parallel_for(nodes.size() * n_panels, n_threads, [&](size_t task, int thread) {
      checkpoint();
      size_t i = task / n_panels, p = task % n_panels, n_cells = 0;
      const SparseCodes::Panel& panel = codes_.panels()[p];
      Sums<Width>*slots = scratch_[thread].at_least(panel.n_slots), total{};
      for_each_row(nodes[i], [&](u32 row) {
        Sums<Width> add = this->wide_[row];
        total += add, n_cells += panel.row(row).size();
        for (auto [slot, default_slot] : panel.row(row)) slots[slot] += add, slots[default_slot] -= add;
      });
      read(i, {panel.features, slots, codes_.first_slots(), codes_.default_codes(), p, total}, thread);
      if (8 * n_cells > panel.n_slots) return void(std::fill_n(slots, panel.n_slots, Sums<Width>{}));
      for_each_row(nodes[i], [&](u32 row) {
        for (auto [slot, default_slot] : panel.row(row)) slots[slot] = slots[default_slot] = Sums<Width>{};
      });
    });
  }

 private:
  void for_each_row(i32 node, auto visit) const {
    for (const auto& shard : this->shards_)
      for (u32 row : shard.in_sample.rows_of(node)) visit(row);
  }

  const SparseCodes& codes_;
  std::vector<Buffer<Sums<Width>>> scratch_;  // zero between uses
};

}  // namespace weald
