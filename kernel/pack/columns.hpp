// Trees as the columns of whole numbers that a model file stores, and back. docs/model-file.md is the specification.
#pragma once

#include <array>
#include <optional>

#include "data/tree.hpp"

namespace weald {

// A float is its bits. A correction is what must be added to a split's statistic as guessed from its children.
enum ColumnName {
  // An entry a tree.
  kSplitCounts,
  kWidths,
  kImpurityCounts,
  kLevelCounts,
  // An entry a split, in the order of their children.
  kPlaces,
  kFlags,
  kFeatures,
  kThresholds,
  kRowCorrections,
  kWeightCorrections,
  kValueCorrections,
  kImpurityCorrections,
  // An entry a leaf.
  kRows,
  kWeights,
  kValues,
  kImpurities,
  // For each categorical split, a count and the gaps between its levels.
  kLevels,
  kColumnCount
};

template <class Column>
using Columns = std::array<Column, kColumnCount>;

// Byte b of entry i is planes[b * size + i]. With a dictionary, that number is the entry's position in it.
struct StoredColumn {
  const u8* planes = nullptr;
  size_t n_planes = 0, size = 0;
  std::span<const u64> dictionary;
};

// An entry of `impurities` is a node's, or there are none.
Columns<std::vector<u64>> to_columns(std::span<const TreeView> trees,
                                     std::span<const std::span<const double>> impurities);

// Trusts nothing, and throws std::invalid_argument. `n_levels` has each feature's count of levels, or 0 for a number.
std::vector<Tree> from_columns(const Columns<StoredColumn>& columns, std::optional<std::span<const i32>> n_levels,
                               int n_threads);

}  // namespace weald
