// Small trees, asked of a vector of rows at once.
//
// Rows are first coded as bytes, by the model's own thresholds. Each row then carries a label, which starts at 0, and
// every split is put to every row: a row that has the split's label and passes its test takes a new one. That is far
// more tests than a walk makes, but each serves 16 to 64 rows, and none is a branch.
#pragma once

#include <tuple>

#include "data/matrix.hpp"
#include "data/ranks.hpp"
#include "data/tree.hpp"
#include "support/simd.hpp"

namespace weald {

class ByteForest {
 public:
  static constexpr size_t kMostLeaves = 256, kRows = kVectorBytes == 64 ? 512 : 256;

  // A thread's memory for a block of kRows rows.
  struct Block {
    Buffer<i8> columns;
    std::tuple<Buffer<float>, Buffer<double>> values;
  };

  ByteForest(std::span<const TreeView> trees, std::span<const double> weights, size_t n_features);

  // Roughly the cycles for a row.
  double cost() const;

  void encode(const Matrix& X, size_t first_row, size_t n_rows, Block& block) const;
  void label(size_t tree, size_t n_rows, const Block& block, u8* labels) const;  // which have room for kRows

  // By label: the leaf, and its values times the tree's weight.
  const i32* leaves(size_t tree) const { return &leaves_[starts_[tree].leaf]; }
  const double* values(size_t tree) const { return &values_[starts_[tree].value]; }

 private:
  static constexpr u32 kThresholdsPerColumn = 255, kLevelsPerColumn = 7;

  // A number has a column for each 255 thresholds and each side that missing values take. A category has a bit for
  // each level, in the 7 bits that keep a byte positive.
  struct Feature {
    std::vector<double> thresholds;
    std::tuple<Edges<float>, Edges<double>> edges;
    u32 n_levels = 0, first_level_column = 0;
    bool lists_missing = false;  // then missing values are the last of the levels
    struct Column {
      u32 number, first_threshold;
      bool missing_left;
    };
    std::vector<Column> columns;
  };

  // Rows with the label `from` and (code & mask) > above take the label `to`. Each byte is there four times, since a
  // word is spread over a vector as it is loaded, but a byte takes a further instruction.
  struct Test {
    u32 column, from, to, mask, above;
  };
  struct Start {
    size_t test = 0, leaf = 0, value = 0;
  };

  void collect_thresholds(std::span<const TreeView> trees);
  void add_tree(const TreeView& tree, double weight);
  template <class Real>
  void encode_as(const Matrix& X, size_t first_row, size_t n_rows, Block& block) const;

  std::vector<Feature> features_;
  std::vector<Interval> runs_;  // of features, which cover those that are used
  u32 n_columns_ = 0;
  bool has_categories_ = false;
  std::vector<Test> tests_;
  std::vector<Start> starts_{1};
  std::vector<i32> leaves_;
  std::vector<double> values_;
};

}  // namespace weald
