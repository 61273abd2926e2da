// Some of the table's rows, kept in order of the node that they have reached.
#pragma once

#include "data/bins.hpp"
#include "data/tree.hpp"
#include "support/simd.hpp"

namespace weald {

class RowSet {
 public:
  RowSet(const BinnedTable& table, size_t capacity) : table_(&table), rows_(capacity), spare_(capacity) {}

  // The caller writes ascending rows to `storage`, and then says how many.
  u32* storage() { return rows_.data(); }
  void start(u32 n_rows) { ranges_.assign(1, {0, n_rows}); }

  std::span<const u32> rows_of(i32 node) const { return {&rows_[ranges_[node].begin], &rows_[ranges_[node].end]}; }

  // Sends a node's rows to its children.
  void partition(const TreeView& tree, i32 node) {
    const Node& split = tree.nodes[node];
    const FeatureBins& bins = table_->bins(split.feature);
    Range range = ranges_[node];
    u32 middle;
    if (split.is_categorical) {
      u8* is_listed = is_listed_.at_least(table_->most_codes() + 1);
      for (i32 level : tree.listed_levels(split)) is_listed[level] = 1;
      is_listed[bins.missing_code()] = split.lists_missing_side;
      middle =
          partition_by(range, split.feature, [=](u32 code) { return is_listed[code]; }, !split.listed_go_left(), 1);
      is_listed[bins.missing_code()] = 0;
      for (i32 level : tree.listed_levels(split)) is_listed[level] = 0;
    } else {
      u32 n_left = std::ranges::upper_bound(bins.highest, split.threshold) - bins.highest.begin();
      u32 n_right = bins.missing_code() - n_left + !split.missing_left;
      middle = partition_by(range, split.feature, std::identity(), n_left, n_right);
    }
    ranges_.resize(std::max<size_t>(ranges_.size(), split.left + 2));
    ranges_[split.left] = {range.begin, middle};
    ranges_[split.left + 1] = {middle, range.end};
  }

  void renumber(std::span<const i32> grown_as) {
    std::vector<Range> ranges(grown_as.size());
    for (size_t at = 0; at < ranges.size(); at++) ranges[at] = ranges_[grown_as[at]];
    ranges_ = std::move(ranges);
  }

  // Sends the rows from the root to their leaves.
  void follow(const TreeView& tree) {
    for (size_t at = 0; at < tree.nodes.size(); at++)
      if (!tree.nodes[at].is_leaf()) partition(tree, at);
  }

 private:
  struct Range {
    u32 begin, end;
  };

  // Rows go right if key_of(code) is one of the `n_right` from `first_right` on. Unsigned differences wrap, so that is
  // one comparison. Returns where the right side starts.
  template <class KeyOf>
  u32 partition_by(Range range, u32 feature, KeyOf key_of, u32 first_right, u32 n_right) {
    if (range.begin == range.end) return range.end;
    const SparseCodes* sparse = table_->sparse();
    if (!sparse)
      return table_->with_code_type([&]<class Code>(Code) {
        return partition_codes(range, table_->column<Code>(feature), key_of, first_right, n_right);
      });
    // The rows that part from the default code are marked in a dense column, for as long as it is needed.
    auto goes_right = [&](u32 code) { return key_of(code) - first_right < n_right; };
    bool usually_right = goes_right(sparse->default_codes()[feature]);
    u8* marks = marks_.at_least(table_->n_rows());
    for (auto [code, row] : sparse->column(feature)) marks[row] = goes_right(code) != usually_right;
    u32 middle = partition_codes(range, marks, std::identity(), !usually_right, 1);
    for (auto [code, row] : sparse->column(feature)) marks[row] = 0;
    return middle;
  }

  // There is no branch on a row's side, which would be a coin toss.
  template <class Code, class KeyOf>
  u32 partition_codes(Range range, const Code* codes, KeyOf key_of, u32 first_right, u32 n_right) {
    constexpr size_t kWidth = kLanes<u32>, kBatch = 256, kAhead = 60;
    u32 *rows = &rows_[range.begin], *right = spare_.data();
    size_t n = range.end - range.begin, n_left = 0;
    for (size_t first = 0; first < n; first += kBatch) {
      size_t count = std::min(kBatch, n - first), i = 0;
      u32 keys[kBatch];
      const u32* some_rows = rows + first;
      // The processor follows rows that lie close together by itself.
      if (some_rows[count - 1] - some_rows[0] > 32 * count)
        for (size_t k = 0; k < count; k++) prefetch(codes + some_rows[k + kAhead]);
#pragma GCC unroll 8
      for (size_t k = 0; k < count; k++) keys[k] = key_of(codes[some_rows[k]]);
      for (; i + kWidth <= count; i += kWidth) {
        Vector<u32> some = load(rows + first + i);
        u32 left = lane_bits(load(keys + i) - first_right >= n_right);
        store_chosen(right + (first + i - n_left), some, left ^ low_bits(kWidth));
        store_chosen(rows + n_left, some, left);
        n_left += std::popcount(left);
      }
      for (; i < count; i++) {
        rows[n_left] = right[first + i - n_left] = rows[first + i];
        n_left += keys[i] - first_right >= n_right;
      }
    }
    std::copy_n(right, n - n_left, rows + n_left);
    return u32(range.begin + n_left);
  }

  const BinnedTable* table_;
  Buffer<u32> rows_, spare_;
  Buffer<u8> is_listed_, marks_;  // zero between uses
  std::vector<Range> ranges_;
};

}  // namespace weald
