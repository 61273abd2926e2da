// What the row stores in this machine's memory share: all but the building of histograms.
#pragma once

#include <numeric>

#include "grow/rows/derivatives.hpp"
#include "grow/rows/row_set.hpp"
#include "grow/rows/row_store.hpp"
#include "support/pool.hpp"
#include "support/random.hpp"

namespace weald {

// Handing work to another thread costs about as much as this many additions.
constexpr size_t kWorthAThread = 4096;

template <int Width>
class LocalRows : public RowStore<Width> {
 public:
  LocalRows(const BinnedTable& table, RowWeights weights, int n_threads)
      : table_(table), n_threads_(n_threads), derivatives_{nullptr, weights}, leaves_(table.n_rows()) {
    size_t n_blocks = ceil_div(table.n_rows(), kBlockRows), n_shards = std::min<size_t>(n_blocks, n_threads);
    size_t capacity = ceil_div(n_blocks, n_shards) * kBlockRows;
    for (size_t s = 0; s < n_shards; s++) shards_.push_back({{table, capacity}, {table, capacity}});
  }

  // The next tree may overwrite them, and uses them until it is finished.
  void set_derivatives(double* derivatives) { derivatives_.values = derivatives; }

  // Of the finished tree: each row's leaf, or its complement if the tree did not learn from the row.
  const i32* leaves() const { return leaves_.data(); }

  // A few threads have enough to do in one node. Each leaf that is split before its turn may be wasted.
  Batching batching() const override { return {n_threads_ > 4 ? size_t(n_threads_) : 1, 3}; }

  Magnitudes measure(bool /*with_largest*/) override {
    std::vector<Magnitudes> blocks(ceil_div(table_.n_rows(), kBlockRows));
    parallel_blocks(table_.n_rows(), kBlockRows, n_threads_, [&](size_t begin, size_t end, int) {
      blocks[begin / kBlockRows] = derivatives_.measure(begin, end);
    });
    Magnitudes all;
    for (const Magnitudes& block : blocks) all.add(block);
    return all;
  }

  Sums<Width> start(const Units& units, RowSample sample) override {
    hessian_bits_ = units.hessian_bits;
    // Narrow units leave the derivatives as they are, for the leaves. Otherwise the sums take their place.
    bool packs = units.is_narrow && takes_packed_rows() && !derivatives_.weights.are_repeats;
    i64* room = units.is_narrow ? narrow_.at_least(table_.n_rows() * (packs ? 1 : Width))
                                : reinterpret_cast<i64*>(derivatives_.values);
    packed_ = packs ? room : nullptr, wide_ = packs ? nullptr : reinterpret_cast<Sums<Width>*>(room);
    std::vector<Sums<Width>> totals(shards_.size());
    parallel_for(shards_.size(), n_threads_, [&](size_t s, int) { totals[s] = start_shard(s, units, sample); });
    return std::accumulate(totals.begin(), totals.end(), Sums<Width>{});
  }

  void partition(const TreeView& tree, std::span<const i32> nodes) override {
    size_t n_shards = shards_.size(), n_rows = 0;
    for (i32 node : nodes) n_rows += count_rows(node);
    parallel_for(n_shards, n_rows >= kWorthAThread / 2 ? n_threads_ : 1, [&](size_t s, int) {
      for (i32 node : nodes) shards_[s].in_sample.partition(tree, node);
    });
  }

  std::vector<i64> weigh_leaves(const TreeView& tree, double scale) override {
    const double* weights = derivatives_.weights.values;
    return add_up_shards<i64>(tree.nodes.size(), [&](size_t s, i64* totals) {
      for_each_leaf(tree, [&](size_t leaf) {
        i64 total = 0;
        for (u32 row : shards_[s].in_sample.rows_of(leaf)) total += std::max<i64>(1, weights[row] * scale);
        totals[leaf] = total;
      });
    });
  }

  void finish(const TreeView& tree, std::span<const i32> grown_as) override {
    parallel_for(shards_.size(), n_threads_, [&, leaves = leaves_.data()](size_t s, int) {
      RowSet &in_sample = shards_[s].in_sample, &out_of_sample = shards_[s].out_of_sample;
      in_sample.renumber(grown_as);
      out_of_sample.follow(tree);
      for_each_leaf(tree, [&](i32 leaf) {
        for (u32 row : in_sample.rows_of(leaf)) leaves[row] = leaf;
        for (u32 row : out_of_sample.rows_of(leaf)) leaves[row] = ~leaf;
      });
    });
  }

  std::vector<Sums<Width>> sum_leaves(size_t n_nodes, const Units& exact) override {
    return add_up_shards<Sums<Width>>(n_nodes, [&, leaves = leaves_.data()](size_t s, Sums<Width>* totals) {
      // Neighbouring rows add to different copies, so that none waits for the last. The complements go before them.
      constexpr i64 kCopies = 4, kBatch = 512;
      std::vector<Sums<Width>> copies(2 * n_nodes * kCopies);
      Sums<Width>* sums = &copies[n_nodes * kCopies];
      for_each_block(s, [&](size_t begin, size_t end) {
        Sums<Width> some[kBatch + kCopies];
        for (size_t first = begin; first < end; first += kBatch) {
          size_t count = std::min<size_t>(kBatch, end - first);
          std::fill_n(some + count, kCopies, Sums<Width>{});
          derivatives_.quantise(first, first + count, exact, [&](size_t row, const auto& planes) {
            scatter_planes(reinterpret_cast<i64*>(some + (row - first)), kLanes<i64>, planes);
          });
          for (size_t i = 0; i < count; i += kCopies)  // the rows past the end have sums of zero
            for (i64 c = 0; c < kCopies; c++) sums[leaves[first + i + c] * kCopies + c] += some[i + c];
        }
      });
      for (size_t i = 0; i < n_nodes * kCopies; i++) totals[i / kCopies] += sums[i];
    });
  }

 protected:
  // One thread's rows. It takes blocks from all over the table, so that sorted rows do not leave the shards uneven.
  struct alignas(64) Shard {
    RowSet in_sample, out_of_sample;  // the tree learns from the first; the second are held out or not drawn
  };

  virtual bool takes_packed_rows() const { return false; }

  size_t count_rows(i32 node) const {
    size_t n_rows = 0;
    for (const Shard& shard : shards_) n_rows += shard.in_sample.rows_of(node).size();
    return n_rows;
  }

  const BinnedTable& table_;
  int n_threads_, hessian_bits_ = 0;
  std::vector<Shard> shards_;
  // The sums of each row are in one of these, and the other is null.
  Sums<Width>* wide_ = nullptr;
  i64* packed_ = nullptr;

 private:
  static void for_each_leaf(const TreeView& tree, auto visit) {
    for (size_t node = 0; node < tree.nodes.size(); node++)
      if (tree.nodes[node].is_leaf()) visit(node);
  }

  void for_each_block(size_t shard, auto visit) const {
    for (size_t begin = shard * kBlockRows; begin < table_.n_rows(); begin += shards_.size() * kBlockRows)
      visit(begin, std::min<size_t>(begin + kBlockRows, table_.n_rows()));
  }

  // `add(shard, totals)` adds to totals of its own.
  template <class T>
  std::vector<T> add_up_shards(size_t size, auto add) const {
    std::vector<std::vector<T>> parts(shards_.size());
    parallel_for(shards_.size(), n_threads_, [&](size_t s, int) { parts[s].resize(size), add(s, parts[s].data()); });
    for (const std::vector<T>& part : std::span(parts).subspan(1))
      for (size_t i = 0; i < size; i++) parts[0][i] += part[i];
    return std::move(parts[0]);
  }

  Sums<Width> quantise(size_t begin, size_t end, const Units& units) const {
    if (packed_)
      return derivatives_.quantise(begin, end, units, [to = packed_, mask = units.one_row() - 1](size_t row, auto& of) {
        store(to + row, Narrow::pack(of[0], of.back() & mask));
      });
    return derivatives_.quantise(begin, end, units, [=, to = reinterpret_cast<i64*>(wide_)](size_t row, auto& planes) {
      scatter_planes(to + Width * row, end - row, planes);
    });
  }

  Sums<Width> sum_rows(std::span<const u32> rows) const {
    Sums<Width> total{};
    for (u32 row : rows) {
      if (wide_) {
        total += wide_[row];
      } else {
        auto [gradient, hessian] = Narrow::unpack(packed_[row], hessian_bits_);
        total += Sums<Width>{gradient, hessian};
      }
    }
    return total;
  }

  Sums<Width> start_shard(size_t s, const Units& units, RowSample sample) {
    const bool* held_out = derivatives_.weights.held_out;
    const Random random(sample.seed);
    const u64 cutoff = sample.share * 0x1p63;
    u32 *in_sample = shards_[s].in_sample.storage(), *out_of_sample = shards_[s].out_of_sample.storage();
    size_t n_in = 0, n_out = 0;
    Sums<Width> total{};
    for_each_block(s, [&](size_t begin, size_t end) {
      size_t first_in = n_in, first_out = n_out;
      Sums<Width> of_block = quantise(begin, end, units);
      if (sample.share == 1 && !held_out) {
        std::iota(in_sample + n_in, in_sample + n_in + (end - begin), u32(begin));
        n_in += end - begin;
      } else {
        u32 learns[kBlockRows + kLanes<u32>];
        std::fill_n(learns, end - begin, 1);
        if (sample.share < 1)
          for (size_t row = begin; row < end; row++)
            learns[row - begin] = random.at(sample.first_row + row) >> 1 < cutoff;
        if (held_out)
          for (size_t row = begin; row < end; row++) learns[row - begin] &= !held_out[row];
        for (size_t row = begin; row < end; row += kLanes<u32>) {
          u32 inside = low_bits(std::min<size_t>(end - row, kLanes<u32>));
          u32 chosen = lane_bits(load(learns + (row - begin)) > 0) & inside;
          store_chosen(in_sample + n_in, lane_numbers<u32>() + u32(row), chosen);
          store_chosen(out_of_sample + n_out, lane_numbers<u32>() + u32(row), chosen ^ inside);
          n_in += std::popcount(chosen), n_out += std::popcount(chosen ^ inside);
        }
      }
      total += n_in - first_in < n_out - first_out
                   ? sum_rows({in_sample + first_in, in_sample + n_in})
                   : of_block - sum_rows({out_of_sample + first_out, out_of_sample + n_out});
    });
    shards_[s].in_sample.start(n_in);
    shards_[s].out_of_sample.start(n_out);
    return total;
  }

  Derivatives<Width> derivatives_;
  Buffer<i64> narrow_;
  Buffer<i32> leaves_;
};

}  // namespace weald
