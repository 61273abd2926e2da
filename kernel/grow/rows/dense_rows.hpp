// The row store for a dense table in this machine's memory.
#pragma once

#include "grow/rows/fill.hpp"
#include "grow/rows/local_rows.hpp"

namespace weald {

template <int Width>
class DenseRows final : public LocalRows<Width> {
 public:
  DenseRows(const BinnedTable& table, RowWeights weights, int n_threads)
      : LocalRows<Width>(table, weights, n_threads),
        n_panels_(ceil_div(table.n_features(), table.panel_width())),
        scratch_(n_threads) {
    if (table.panel_width() > BinnedTable::kMaxPanelWidth) throw std::invalid_argument("the table must be in panels");
    size_t slot = 0;
    for (u32 feature = 0; feature < table.n_features(); feature++) {
      if (feature % table.panel_width() == 0) slot = 0;
      first_slots_.push_back(slot);
      n_slots_ = std::max(n_slots_, slot += has_byte_codes() ? kByteStride : table.bins(feature).n_codes());
    }
    if (n_slots_ >> 32) throw std::invalid_argument("the table has too many bins");
  }

  // A task is some of a node's rows, by some of the features. One that has all the rows reads its sums at once. The
  // others leave theirs in a part, and a second step adds the parts up.
  void build_histograms(std::span<const i32> nodes, size_t n_entries, const SumsReader<Width>& read) override {
    int n_threads = share_out(nodes, n_entries);
    parallel_for(fills_.size(), n_threads, [&](size_t t, int thread) {
      const Task& task = fills_[t];
      Sums<Width>* slots =
          (task.n_parts > 1 ? parts_[task.first_part + task.part] : scratch_[thread].sums).at_least(n_slots_);
      // A part is cleared by its owner, in order, which is the quickest way to take it back from the other caches.
      if (task.n_parts > 1)
        for (size_t f = task.features.begin; f < task.features.end; f++)
          std::fill_n(slots + first_slots_[f], table_.bins(f).n_codes(), Sums<Width>{});
      fill(nodes[task.i], task, slots, scratch_[thread].narrow);
      if (task.n_parts == 1) read(task.i, {task.features, slots, first_slots_.data()}, thread);
    });
    parallel_for(merges_.size(), n_threads, [&](size_t t, int thread) {
      const Task& task = merges_[t];
      Sums<Width>* slots = scratch_[thread].sums.at_least(n_slots_);
      for (size_t f = task.features.begin; f < task.features.end; f++) {
        for (const Buffer<Sums<Width>>& part : std::span(parts_).subspan(task.first_part, task.n_parts))
          for (size_t slot = first_slots_[f], end = slot + table_.bins(f).n_codes(); slot < end; slot++)
            slots[slot] += part[slot];
        read(task.i, {{f, f + 1}, slots, first_slots_.data()}, thread);
      }
    });
  }

 private:
  using LocalRows<Width>::table_, LocalRows<Width>::shards_, LocalRows<Width>::n_threads_;

  struct Task {
    size_t i;  // the node's position in the batch
    Interval features;
    size_t n_parts = 1, first_part = 0, part = 0;
  };
  struct alignas(64) Scratch {  // zero between uses
    Buffer<Sums<Width>> sums;
    Buffer<i64> narrow;
  };

  bool has_byte_codes() const { return table_.most_codes() <= 256; }
  bool takes_packed_rows() const override { return Width == kScalar && has_byte_codes(); }

  // Makes the tasks, and returns how many threads they are worth.
  int share_out(std::span<const i32> nodes, size_t n_entries) {
    auto work_of = [&](size_t n_rows) { return n_rows * table_.n_features() + 4 * n_entries / nodes.size() + 1; };
    size_t all_work = 0, n_parts_used = 0;
    by_size_.clear(), fills_.clear(), merges_.clear();
    for (size_t i = 0; i < nodes.size(); i++) {
      by_size_.emplace_back(this->count_rows(nodes[i]), i);
      all_work += work_of(by_size_.back().first);
    }
    std::ranges::sort(by_size_, std::greater());
    size_t n_threads = std::clamp<size_t>(all_work / kWorthAThread, 1, n_threads_);
    // Tasks of unlike nodes even out only if each thread has several.
    size_t n_wanted = n_threads * (nodes.size() > 1 && n_threads > 1 ? 3 : 1);
    for (const auto& node : by_size_) {
      size_t n_rows = node.first, i = node.second, share = ceil_div(n_wanted * work_of(n_rows), all_work);
      // Sharing by rows reads each of them once, but every part's sums must then be added together.
      size_t n_parts =
          std::max<size_t>(1, std::min({shards_.size(), share / n_panels_, n_rows / (4 * table_.most_codes() + 1024)}));
      n_parts = ceil_div(shards_.size(), ceil_div(shards_.size(), n_parts));
      // Few panels are cut into pieces, so that each thread gets as many as the others.
      size_t left = share / n_parts, n_pieces = n_panels_ >= 4 * left ? 1 : left / std::gcd(n_panels_, left);
      for (size_t first = 0; first < table_.n_features(); first += table_.panel_width()) {
        Interval panel{first, std::min<size_t>(first + table_.panel_width(), table_.n_features())};
        panel.cut(n_pieces, [&](Interval piece) {
          for (size_t part = 0; part < n_parts; part++) fills_.push_back({i, piece, n_parts, n_parts_used, part});
        });
        if (n_parts == 1) continue;
        panel.cut(share, [&](Interval piece) { merges_.push_back({i, piece, n_parts, n_parts_used}); });
        for (n_parts_used += n_parts; parts_.size() < n_parts_used;) parts_.emplace_back(n_slots_);
      }
    }
    return n_threads;
  }

  void fill(i32 node, const Task& task, Sums<Width>* slots, Buffer<i64>& narrow) const {
    auto [first, last] = task.features;
    size_t most_rows = this->packed_ ? Narrow::kRows : 1 << 20, n_filled = 0, n_since_checkpoint = 0;
    auto empty_narrow_bins = [&] {
      if constexpr (Width == kScalar)
        for (size_t f = task.features.begin; this->packed_ && f < task.features.end; f++)
          widen(&narrow[first_slots_[f]], table_.bins(f).n_codes(), this->hessian_bits_, slots + first_slots_[f]);
      n_filled = 0;
    };
    for (size_t s = task.part; s < shards_.size(); s += task.n_parts) {
      for (std::span left = shards_[s].in_sample.rows_of(node); !left.empty();) {
        std::span rows = left.first(std::min(left.size(), most_rows - n_filled));
        left = left.subspan(rows.size());
        if ((n_since_checkpoint += rows.size()) >= 16 * kBlockRows) checkpoint(), n_since_checkpoint = 0;
        if (this->packed_) {
          i64* bins = narrow.at_least(n_slots_) + first_slots_[first];
          kByteFills<i64>[last - first - 1](rows, table_.template in_rows<u8>(first), this->packed_, bins);
        } else {
          fill_wide(rows, task.features, slots);
        }
        if ((n_filled += rows.size()) == most_rows) empty_narrow_bins();
      }
    }
    if (n_filled) empty_narrow_bins();
  }

  void fill_wide(std::span<const u32> rows, Interval features, Sums<Width>* slots) const {
    table_.with_code_type([&]<class Code>(Code) {
      Codes<Code> codes = table_.template in_rows<Code>(features.begin);
      if constexpr (sizeof(Code) == 1 && Width == kScalar)
        kByteFills<Sums<Width>>[features.size() - 1](rows, codes, this->wide_, slots + first_slots_[features.begin]);
      else
        fill_codes(rows, codes, features.size(), this->wide_, slots, &first_slots_[features.begin]);
    });
  }

  size_t n_panels_, n_slots_ = 0;  // the slots of the largest panel
  std::vector<u32> first_slots_;   // of each feature, in its panel
  std::vector<Scratch> scratch_;
  std::vector<Buffer<Sums<Width>>> parts_;
  alignas(64) std::vector<Task> fills_;  // these change at every split, so they keep off the lines that do not
  std::vector<Task> merges_;
  std::vector<std::pair<size_t, size_t>> by_size_;
};

}  // namespace weald
