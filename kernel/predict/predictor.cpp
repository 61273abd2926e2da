#include "predict/predictor.hpp"

#include <functional>
#include <stdexcept>

#include "predict/descent.hpp"
#include "support/pool.hpp"

namespace weald {

namespace {

constexpr size_t kFewRows = 24, kTreesAtOnce = 4;
using Labels = u8[kTreesAtOnce][ByteForest::kRows];
constexpr double kCyclesWorthAThread = 100'000;

int threads_for(double cycles, int n_threads) {
  return std::clamp<double>(cycles / kCyclesWorthAThread, 1, std::max(1, n_threads));
}

}  // namespace

Predictor::Predictor(std::vector<TreeView> trees, std::span<const double> weights, std::span<const i32> outputs,
                     std::span<const double> offset, size_t n_features)
    : trees_(std::move(trees)),
      weights_(weights.begin(), weights.end()),
      offset_(offset.begin(), offset.end()),
      outputs_(outputs.begin(), outputs.end()),
      n_features_(n_features) {
  if (weights.size() != n_trees() || outputs.size() != n_trees() || n_features == 0)
    throw std::invalid_argument("every tree needs a weight and an output");
  for (size_t t = 0; t < n_trees(); t++) {
    const TreeView& tree = trees_[t];
    if (outputs[t] < 0 || outputs[t] + size_t(tree.width) > n_outputs())
      throw std::invalid_argument("a tree's output is out of range");
    n_nodes_ += tree.nodes.size();
    most_nodes_ = std::max(most_nodes_, tree.nodes.size());
    walking_cost_ += 5.0 * std::bit_width(tree.nodes.size());
    has_categories_ |= !tree.categories.empty();
    suits_bytes_ &= tree.values && tree.nodes.size() < 2 * ByteForest::kMostLeaves;
    suits_packing_ &= tree.values && tree.width == 1;
  }
  suits_packing_ &= suits_bytes_ && n_nodes_ < PackedForest::kMostNodes && n_features < PackedForest::kMostFeatures;
  if (has_categories_) walking_cost_ *= 2;
}

const ByteForest* Predictor::bytes_for(size_t n_rows) const {
  constexpr size_t kRowsToRepayMaking = 256;
  if (n_rows < kFewRows) return nullptr;
  if ((n_rows_seen_ += n_rows) < kRowsToRepayMaking || !suits_bytes_) return nullptr;
  const ByteForest& bytes = bytes_.get([&] { return ByteForest(trees_, weights_, n_features_); });
  double waste = std::max(1.0, 256.0 / n_rows);
  return bytes.cost() * waste < walking_cost_ ? &bytes : nullptr;
}

// False if the rows are not the few of a large booster that often predicts so.
bool Predictor::sum_packed(const Matrix& X, double* out) const {
  constexpr size_t kRowsToRepayPacking = 16;
  if (X.n_rows >= kFewRows || X.column_starts || !suits_packing_ || n_trees() < n_features_) return false;
  if ((n_lone_rows_seen_ += X.n_rows) < kRowsToRepayPacking) return false;
  const PackedForest& packed = packed_.get([&] { return PackedForest(trees_, weights_, n_nodes_); });
  std::vector<double> values(n_features_);
  for (size_t row = 0; row < X.n_rows; row++, out += n_outputs()) {
    auto read = [&](auto value_at) {
      for (size_t feature = 0; feature < n_features_; feature++) values[feature] = value_at(row, feature);
    };
    X.is_double ? X.with_reader<double>(0, read) : X.with_reader<float>(0, read);
    auto add = [&](size_t t, double term) { out[outputs_[t]] += term; };
    has_categories_ ? packed.walk<true>(values.data(), add) : packed.walk<false>(values.data(), add);
  }
  return true;
}

template <class Real>
std::span<const SlimTree<Real>> Predictor::slim_trees(int n_threads) const {
  constexpr double kCyclesToSlimANode = 20;
  if (n_rows_seen_ * walking_cost_ < n_nodes_ * kCyclesToSlimANode || n_features_ >= SlimTree<Real>::kMostFeatures)
    return {};
  return std::get<Lazy<std::vector<SlimTree<Real>>>>(slim_).get([&] {
    std::vector<SlimTree<Real>> slim(n_trees());
    parallel_for(n_trees(), n_threads, [&](size_t t, int) { checkpoint(), slim[t] = SlimTree<Real>(trees_[t]); });
    return slim;
  });
}

// Calls take(tree, first_row, n_rows, leaves), for each row in the order of the trees.
template <class Take>
void Predictor::walk(const Matrix& X, int n_threads, Take take) const {
  n_threads = threads_for(walking_cost_ * X.n_rows, n_threads);
  auto run = [&]<class Real, bool Categories>(Real, std::bool_constant<Categories>) {
    if (X.n_rows < kFewRows) return walk_row_by_row<Real, Categories>(X, take);
    std::span slim = slim_trees<Real>(n_threads);
    slim.empty() ? walk_tree_by_tree<Real, Categories>(X, n_threads, take)
                 : descend<Real, Categories>(slim, X, n_threads, take);
  };
  auto run_as = [&](auto real) { has_categories_ ? run(real, std::true_type()) : run(real, std::false_type()); };
  X.is_double ? run_as(0.0) : run_as(0.0f);
}

template <class Real, bool Categories, class Take>
void Predictor::walk_row_by_row(const Matrix& X, Take take) const {
  i32 leaves[kWalksAbreast];
  X.with_reader<Real>(0, [&](auto value_at) {
    for (size_t row = 0; row < X.n_rows; row++) {
      auto value_of = [=](i32 feature) { return value_at(row, feature); };
      for (size_t first = 0; first < n_trees(); first += kWalksAbreast) {
        u32 count = std::min<size_t>(kWalksAbreast, n_trees() - first);
        const TreeView* trees = &trees_[first];
        walk_abreast(count, [=](size_t i, i32 at) { return step_in<Categories>(trees[i], at, value_of); }, leaves);
        for (u32 i = 0; i < count; i++) take(first + i, row, 1, leaves + i);
      }
    }
  });
}

template <class Real, bool Categories, class Take>
void Predictor::walk_tree_by_tree(const Matrix& X, int n_threads, Take take) const {
  parallel_blocks(X.n_rows, block_rows(X, n_threads), n_threads, [&](size_t begin, size_t end, int) {
    i32 leaves[kWalksAbreast];
    for (size_t t = 0; t < n_trees(); t++) {
      checkpoint();
      for (size_t first = begin; first < end; first += kWalksAbreast) {
        u32 count = std::min<size_t>(kWalksAbreast, end - first);
        X.with_reader<Real>(first, [&](auto value_at) {
          auto step = [=, tree = trees_[t]](size_t i, i32 at) {
            return step_in<Categories>(tree, at, std::bind_front(value_at, i));
          };
          walk_abreast(count, step, leaves);
        });
        take(t, first, count, leaves);
      }
    }
  });
}

template <class Real, bool Categories, class Take>
void Predictor::descend(std::span<const SlimTree<Real>> trees, const Matrix& X, int n_threads, Take take) const {
  constexpr double kCyclesToCopyACell = 8;
  bool copies = !X.column_starts && kCyclesToCopyACell * n_features_ < walking_cost_;
  std::vector<Descent<Real, Categories>> descents(n_threads);
  parallel_blocks(X.n_rows, block_rows(X, n_threads), n_threads, [&](size_t begin, size_t end, int thread) {
    descents[thread].take_rows(X, {begin, end}, copies);
    for (size_t t = 0; t < n_trees(); t++) {
      if (t % 16 == 0 || end - begin > 4096) checkpoint();
      take(t, begin, end - begin, descents[thread].find_leaves(trees[t]));
    }
  });
}

// Either a block of rows stays in cache for all the trees, or a big tree stays there for a block as big.
size_t Predictor::block_rows(const Matrix& X, int n_threads) const {
  size_t bytes = std::max<size_t>(1 << 19, 4 * most_nodes_ * sizeof(Node));
  size_t row_bytes = (X.column_starts ? 1 : n_features_) * sizeof(float) + n_outputs() * sizeof(double);
  size_t n_blocks = ceil_div(X.n_rows, std::max<size_t>(64, bytes / row_bytes) * n_threads) * n_threads;
  return ceil_div(X.n_rows, n_blocks);
}

// Calls take(first_tree, n_trees, first_row, n_rows, labels), for each row in the order of the trees.
template <class Take>
void Predictor::label(const ByteForest& bytes, const Matrix& X, int n_threads, Take take) const {
  n_threads = threads_for(bytes.cost() * X.n_rows, n_threads);
  std::vector<ByteForest::Block> blocks(n_threads);
  size_t n_blocks = ceil_div(X.n_rows, ByteForest::kRows * n_threads) * n_threads;
  size_t block = ceil_div(ceil_div(X.n_rows, n_blocks), 256) * 256;
  parallel_blocks(X.n_rows, block, n_threads, [&](size_t begin, size_t end, int thread) {
    checkpoint();
    bytes.encode(X, begin, end - begin, blocks[thread]);
    alignas(64) Labels labels;
    for (size_t first = 0; first < n_trees(); first += kTreesAtOnce) {
      size_t count = std::min(kTreesAtOnce, n_trees() - first);
      for (size_t t = 0; t < count; t++) bytes.label(first + t, end - begin, blocks[thread], labels[t]);
      take(first, count, begin, end - begin, labels);
    }
  });
}

void Predictor::sum(const Matrix& X, double* out, int n_threads) const {
  const size_t stride = n_outputs();
  for (size_t row = 0; row < X.n_rows; row++) std::ranges::copy(offset_, out + row * stride);
  if (sum_packed(X, out)) return;
  auto add = [&](size_t t, size_t first_row, size_t n_rows, const auto* entries, const double* table, auto weigh) {
    double* __restrict sums = out + first_row * stride + outputs_[t];
    auto add_rows = [&](auto width, auto step) {
#pragma GCC unroll 4
      for (size_t i = 0; i < n_rows; i++)
        for (size_t k = 0; k < width; k++) sums[i * step + k] += weigh(table[size_t(entries[i]) * width + k]);
    };
    constexpr std::integral_constant<size_t, 1> kOne;
    constexpr std::integral_constant<size_t, 2> kTwo;
    size_t width = trees_[t].width;
    stride == 1  ? add_rows(kOne, kOne)
    : width == 1 ? add_rows(kOne, stride)
    : width == 2 ? add_rows(kTwo, stride)
                 : add_rows(width, stride);
  };
  if (const ByteForest* bytes = bytes_for(X.n_rows)) {
    label(*bytes, X, n_threads, [&](size_t first, size_t count, size_t first_row, size_t n_rows, const Labels& labels) {
      if (stride == 1 && count == kTreesAtOnce) {  // a row's sum is then loaded and stored once for them all
        const double *a = bytes->values(first), *b = bytes->values(first + 1), *c = bytes->values(first + 2),
                     *d = bytes->values(first + 3);
        double* __restrict sums = out + first_row;
#pragma GCC unroll 2
        for (size_t i = 0; i < n_rows; i++)
          sums[i] = sums[i] + a[labels[0][i]] + b[labels[1][i]] + c[labels[2][i]] + d[labels[3][i]];
        return;
      }
      for (size_t t = 0; t < count; t++)
        add(first + t, first_row, n_rows, labels[t], bytes->values(first + t), std::identity());
    });
  } else {
    walk(X, n_threads, [&](size_t t, size_t first_row, size_t n_rows, const i32* leaves) {
      auto weigh = [weight = weights_[t]](double value) { return weight * value; };
      if (trees_[t].values) return add(t, first_row, n_rows, leaves, trees_[t].values, weigh);
      auto [starts, columns, entries] = trees_[t].sparse;
      for (size_t i = 0; i < n_rows; i++)
        for (i32 at = starts[leaves[i]]; at < starts[leaves[i] + 1]; at++)
          out[(first_row + i) * stride + outputs_[t] + columns[at]] += weigh(entries[at]);
    });
  }
}

void Predictor::find_leaves(const Matrix& X, i32* out, int n_threads) const {
  if (const ByteForest* bytes = bytes_for(X.n_rows)) {
    label(*bytes, X, n_threads, [&](size_t first, size_t count, size_t first_row, size_t n_rows, const Labels& labels) {
      for (size_t t = first; t < first + count; t++)
        for (size_t i = 0; i < n_rows; i++)
          out[(first_row + i) * n_trees() + t] = bytes->leaves(t)[labels[t - first][i]];
    });
  } else {
    walk(X, n_threads, [&](size_t t, size_t first_row, size_t n_rows, const i32* leaves) {
      for (size_t i = 0; i < n_rows; i++) out[(first_row + i) * n_trees() + t] = leaves[i];
    });
  }
}

}  // namespace weald
