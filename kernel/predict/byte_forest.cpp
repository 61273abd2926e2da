#include "predict/byte_forest.hpp"

namespace weald {

namespace {

u32 fourfold(u8 byte) { return byte * 0x0101'0101u; }

}  // namespace

ByteForest::ByteForest(std::span<const TreeView> trees, std::span<const double> weights, size_t n_features)
    : features_(n_features) {
  collect_thresholds(trees);
  for (size_t t = 0; t < trees.size(); t++) add_tree(trees[t], weights[t]);
}

void ByteForest::collect_thresholds(std::span<const TreeView> trees) {
  std::vector<std::vector<double>> found(features_.size());
  for (const TreeView& tree : trees) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      Feature& feature = features_[node.feature];
      if (!node.is_categorical) {
        found[node.feature].push_back(node.threshold);
        continue;
      }
      for (u32 level : tree.listed_levels(node)) feature.n_levels = std::max(feature.n_levels, level + 1);
      feature.lists_missing |= node.lists_missing_side;
    }
  }
  for (size_t f = 0; f < features_.size(); f++) {
    Feature& feature = features_[f];
    feature.n_levels += feature.lists_missing;
    std::ranges::sort(found[f]);
    feature.thresholds.assign(found[f].begin(), std::unique(found[f].begin(), found[f].end()));
    feature.edges = {Edges<float>(feature.thresholds), Edges<double>(feature.thresholds)};
    if (!feature.thresholds.empty() || feature.n_levels) {
      if (runs_.empty() || f > runs_.back().end + 4) runs_.push_back({f, f});
      runs_.back().end = f + 1;
    }
    feature.first_level_column = n_columns_;
    n_columns_ += ceil_div(feature.n_levels, kLevelsPerColumn);
    has_categories_ |= feature.n_levels > 0;
  }
}

void ByteForest::add_tree(const TreeView& tree, double weight) {
  size_t n_leaves = (tree.nodes.size() + 1) / 2, first_leaf = leaves_.size(), first_test = tests_.size();
  leaves_.resize(first_leaf + n_leaves);
  u8 label_of[2 * kMostLeaves] = {}, n_labels = 1;
  for (size_t at = 0; at < tree.nodes.size(); at++) {
    const Node& node = tree.nodes[at];
    if (node.is_leaf()) {
      leaves_[first_leaf + label_of[at]] = at;
      continue;
    }
    Feature& feature = features_[node.feature];
    u8 from = label_of[at], to = n_labels++;
    bool passing_goes_left = node.is_categorical && node.listed_go_left();
    label_of[node.left + !passing_goes_left] = to, label_of[node.left + passing_goes_left] = from;
    if (node.is_categorical) {
      auto test_for = [&](u32 level) {
        u32 column = feature.first_level_column + level / kLevelsPerColumn;
        if (tests_.size() == first_test || tests_.back().to != fourfold(to) || tests_.back().column != column)
          tests_.push_back({column, fourfold(from), fourfold(to), 0, 0});
        tests_.back().mask |= fourfold(1 << level % kLevelsPerColumn);
      };
      for (u32 level : tree.listed_levels(node)) test_for(level);
      if (node.lists_missing_side) test_for(feature.n_levels - 1);
      continue;
    }
    std::span thresholds = feature.thresholds;
    u32 rank = std::ranges::lower_bound(thresholds, node.threshold) - thresholds.begin();
    u32 first = rank - rank % kThresholdsPerColumn;
    auto column = std::ranges::find_if(feature.columns, [&](const Feature::Column& known) {
      return known.first_threshold == first && known.missing_left == bool(node.missing_left);
    });
    if (column == feature.columns.end())
      column = feature.columns.insert(column, {n_columns_++, first, bool(node.missing_left)});
    tests_.push_back({column->number, fourfold(from), fourfold(to), fourfold(255), fourfold(rank - first - 128)});
  }
  for (size_t label = 0; label < n_leaves; label++)
    for (u32 k = 0; k < tree.width; k++)
      values_.push_back(weight * tree.values[size_t(leaves_[first_leaf + label]) * tree.width + k]);
  starts_.push_back({tests_.size(), leaves_.size(), values_.size()});
}

double ByteForest::cost() const {
  double cycles = (2.0 * tests_.size() + 4.0 * n_columns_) / kVectorBytes;
  for (const Feature& feature : features_)
    cycles += std::bit_width(feature.thresholds.size()) / 2.0 + 3 * (feature.n_levels > 0);
  return cycles;
}

void ByteForest::encode(const Matrix& X, size_t first_row, size_t n_rows, Block& block) const {
  X.is_double ? encode_as<double>(X, first_row, n_rows, block) : encode_as<float>(X, first_row, n_rows, block);
}

template <class Real>
void ByteForest::encode_as(const Matrix& X, size_t first_row, size_t n_rows, Block& block) const {
  i8* columns = block.columns.at_least(n_columns_ * kRows);
  alignas(64) u32 ranks[kRows] = {};
  size_t n_padded = ceil_div(n_rows, 64) * 64;
  auto encode_feature = [&](size_t f, const Real* __restrict values) {
    const Feature& feature = features_[f];
    if (feature.n_levels) {
      i8* bits = columns + feature.first_level_column * kRows;
      std::fill_n(bits, ceil_div(feature.n_levels, kLevelsPerColumn) * kRows, 0);
      const u32 end = feature.n_levels - feature.lists_missing;
      for (size_t i = 0; i < n_rows; i++) {
        bool is_listed_gap = feature.lists_missing & std::isnan(values[i]);
        u32 level = values[i] >= 0 && values[i] < end ? values[i] : is_listed_gap * end;
        bool has_bit = ((values[i] == Real(level)) & (level < end)) | is_listed_gap;
        bits[level / kLevelsPerColumn * kRows + i] = has_bit << level % kLevelsPerColumn;
      }
    }
    if (!feature.columns.empty()) std::get<Edges<Real>>(feature.edges).rank(values, n_rows, ranks);
    for (const Feature::Column& column : feature.columns) {
      i8* __restrict codes = columns + column.number * kRows;
      i32 first = column.first_threshold, if_missing = column.missing_left ? 0 : 255;
      for (size_t i = 0; i < n_padded; i++) {
        i32 code = std::min(std::max(i32(ranks[i]) - first, 0), 255);
        codes[i] = (values[i] == values[i] ? code : if_missing) - 128;
      }
    }
  };
  for (Interval run : runs_)
    X.for_each_column(run, {first_row, first_row + n_rows}, std::get<Buffer<Real>>(block.values), encode_feature);
}

void ByteForest::label(size_t tree, size_t n_rows, const Block& block, u8* out) const {
  std::span<const Test> tests(tests_.data() + starts_[tree].test, tests_.data() + starts_[tree + 1].test);
  auto run = [&]<bool Masked, size_t Vectors>(size_t first) {
    Bytes labels[Vectors] = {};
    for (const Test& test : tests) {
      const i8* codes = &block.columns[test.column * kRows + first];
      Bytes from = (Bytes)broadcast(test.from), to = (Bytes)broadcast(test.to), mask = (Bytes)broadcast(test.mask),
            above = (Bytes)broadcast(test.above);
#pragma GCC unroll 8
      for (size_t v = 0; v < Vectors; v++) {
        Bytes some = load(codes + v * kVectorBytes);
        labels[v] = replace_where(labels[v], from, Masked ? some & mask : some, above, to);
      }
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < Vectors; v++) store(out + first + v * kVectorBytes, labels[v]);
  };
  // A test waits for the last one's labels, so it takes eight vectors to keep the processor busy.
  for (size_t first = 0; first < n_rows; first += 8 * kVectorBytes) {
    if (n_rows - first > 4 * kVectorBytes)
      has_categories_ ? run.operator()<true, 8>(first) : run.operator()<false, 8>(first);
    else
      has_categories_ ? run.operator()<true, 4>(first) : run.operator()<false, 4>(first);
  }
}

}  // namespace weald
