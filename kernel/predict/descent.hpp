// Many rows through one tree of any size.
//
// While a node has many rows, they are divided between its children together, which reads the node once and compares a
// vector at a time. The few rows of each deep node then finish by walking.
#pragma once

#include "data/matrix.hpp"
#include "predict/slim_tree.hpp"
#include "predict/walk.hpp"

namespace weald {

// One thread's memory for a block of rows.
template <class Real, bool Categories>
class Descent {
 public:
  // The block's columns are copied if enough trees will read them.
  void take_rows(const Matrix& X, Interval block, bool copies) {
    X_ = &X, block_ = block;
    rows_.at_least(block.size()), spare_.at_least(block.size()), leaves_.at_least(block.size());
    column_stride_ = copies ? Matrix::column_stride(block.size()) : 0;
    if (!copies) return;
    Real* columns = columns_.at_least(column_stride_ * X.n_features);
    X.for_each_column({0, X.n_features}, block, room_, [&](size_t feature, const Real* values) {
      std::copy_n(values, block.size(), columns + feature * column_stride_);
    });
  }

  const i32* find_leaves(const SlimTree<Real>& tree) {
    for (u32 i = 0; i < block_.size(); i += kWidth) store(&rows_[i], lane_numbers<i32>() + i32(i));
    store(&rows_[block_.size()], Vector<i32>{});  // lanes past the end are looked up too
    waiting_.assign(1, {tree.root(), {rows_.data(), block_.size()}});
    while (!waiting_.empty()) {
      auto [at, rows] = waiting_.back();
      waiting_.pop_back();
      while (at >= 0 && rows.size() > kFewRows) {
        const Fork<Real>& fork = tree.forks[at];
        for (i32 next : fork.next) __builtin_prefetch(&tree.forks[std::max(0, next)]);
        size_t n_left = divide(tree, fork, rows);
        waiting_.emplace_back(fork.next[1], rows.subspan(n_left));
        at = fork.next[0], rows = rows.first(n_left);
      }
      if (at >= 0)
        start_walks(tree, at, rows);
      else
        for (i32 row : rows) leaves_[row] = ~at;
    }
    finish_walks(tree);
    return leaves_.data();
  }

 private:
  static constexpr u32 kWidth = kLanes<i32>, kFewRows = 8;

  // Puts the rows that go left first, and counts them.
  size_t divide(const SlimTree<Real>& tree, const Fork<Real>& fork, std::span<i32> rows) {
    auto by_column = [&](const Real* column) {
      return divide_by(tree, fork, rows, [=](u32 row) { return column[row]; });
    };
    if (X_->column_starts) {  // a sparse column is spread out for as long as it is needed
      Real* spread = columns_.at_least(block_.size());
      X_->for_each_stored(fork.feature(), block_, [=](size_t row, Real x) { spread[row] = x; });
      size_t n_left = by_column(spread);
      X_->for_each_stored(fork.feature(), block_, [=](size_t row, Real) { spread[row] = 0; });
      return n_left;
    }
    // Once a node has about one row in each cache line of a column, whole rows serve its subtree better.
    if (column_stride_ && 16 * rows.size() >= block_.size())
      return by_column(&columns_[fork.feature() * column_stride_]);
    const i64 down = X_->row_stride;
    const Real* column =
        static_cast<const Real*>(X_->values) + i64(block_.begin) * down + fork.feature() * X_->feature_stride;
    return divide_by(tree, fork, rows, [=](i32 row) { return column[row * down]; });
  }

  size_t divide_by(const SlimTree<Real>& tree, const Fork<Real>& fork, std::span<i32> rows, auto value_of) {
    if (!Categories || !fork.is_categorical()) return partition(rows, value_of, fork.threshold, !fork.missing_right());
    std::span levels = tree.levels(fork);
    const u32 end = levels.empty() ? 0 : levels.back() + 1u;
    u8* is_listed = is_listed_.at_least(end + 1);
    for (u32 level : levels) is_listed[std::min(level, end)] = 1;
    auto side = [=, usual = fork.unlisted_right(),
                 lists_missing = fork.missing_right() != fork.unlisted_right()](i32 row) -> Real {
      double x = value_of(row);
      u32 level = x >= 0 && x < end ? x : end;
      return ((is_listed[level] & (level == x)) | (lists_missing & std::isnan(x))) ^ usual;
    };
    size_t n_left = partition(rows, side, 0, false);
    for (u32 level : levels) is_listed[std::min(level, end)] = 0;
    return n_left;
  }

  size_t partition(std::span<i32> all, auto value_of, Real threshold, bool missing_left) {
    constexpr u32 kStep = kLanes<Real>;
    i32 *rows = all.data(), *right = spare_.data();
    const size_t n = all.size();
    Vector<i32> next = load(rows + n);  // whole vectors are written, which runs into the next node
    size_t n_left = 0, n_right = 0;
    for (size_t i = 0; i < n; i += kStep) {
      auto x = [&]<size_t... K>(std::index_sequence<K...>) {
        return Vector<Real>{value_of(rows[i + K])...};
      }(std::make_index_sequence<kStep>());
      u32 inside = low_bits(std::min<size_t>(n - i, kStep));
      u32 left = (missing_left ? ~lane_bits(x > threshold) : lane_bits(x <= threshold)) & inside;
      auto some = load<i32, kStep>(rows + i);
      store_chosen(right + n_right, some, left ^ inside), store_chosen(rows + n_left, some, left);
      n_left += std::popcount(left), n_right += std::popcount(left ^ inside);
    }
    for (size_t i = 0; i < n_right; i += kWidth) store(rows + n_left + i, load(right + i));
    store(rows + n, next);
    return n_left;
  }

  void start_walks(const SlimTree<Real>& tree, i32 at, std::span<i32> rows) {
    for (u32 i = 0; i < kFewRows; i += kWidth)
      store(going_ + n_going_ + i, load(rows.data() + i)), store(at_ + n_going_ + i, broadcast(at));
    n_going_ += rows.size();
    if (n_going_ + kFewRows > kWalksAbreast) finish_walks(tree);
  }

  void finish_walks(const SlimTree<Real>& tree) {
    X_->with_reader<Real>(block_.begin, [&](auto value_at) {
      walk_abreast(std::exchange(n_going_, 0), going_, at_, tree.template step<Categories>(value_at), leaves_.data());
    });
  }

  const Matrix* X_ = nullptr;
  Interval block_{};
  size_t column_stride_ = 0;  // 0 unless the columns are copied
  Buffer<Real> columns_, room_;
  Buffer<i32> rows_, spare_, leaves_;
  Buffer<u8> is_listed_;                                 // zero between uses
  std::vector<std::pair<i32, std::span<i32>>> waiting_;  // forks or leaves, with their rows
  Walks going_, at_;
  u32 n_going_ = 0;
};

}  // namespace weald
