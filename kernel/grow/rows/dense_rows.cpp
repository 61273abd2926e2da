#include "grow/rows/dense_rows.hpp"

#include <array>
#include <numeric>

#include "support/pool.hpp"
#include "support/random.hpp"

namespace weald {

namespace {

// Handing work to another thread costs about as much as this many additions.
constexpr size_t kWorthAThread = 4096;
// A little over 256, so that the same code of neighbouring features falls in different cache sets.
constexpr size_t kByteStride = 260;

constexpr size_t kWidth = kLanes<double>;

template <class AddRow>
void for_scattered_rows(std::span<const u32> rows, const u8* codes, size_t stride, size_t width,
                        const Sums* sums_of_row, AddRow add_row) {
  auto ask_for = [=](size_t row, auto fetch) {
    fetch(codes + row * stride), fetch(codes + row * stride + width - 1), fetch(sums_of_row + row);
  };
  for (const u32& row : rows) {
    // In two steps, which takes about 5% off a fit on a wide table. A row set has slack to read into.
    ask_for((&row)[48], prefetch);
    ask_for((&row)[4], prefetch_closer);
    add_row(codes + row * stride, sums_of_row[row]);
  }
}

// The hottest loop in boosting. With the width known, each feature is a load of its code and one addition in memory.
template <size_t Width>
void fill_bytes(std::span<const u32> rows, Codes<u8> codes, const Sums* sums_of_row, Sums* sums) {
  for_scattered_rows(rows, codes.first, codes.stride, Width, sums_of_row, [=](const u8* row, Sums add) {
#pragma GCC unroll 32
    for (size_t f = 0; f < Width; f++) sums[f * kByteStride + row[f]] += add;
  });
}

constexpr auto kByteFills = []<size_t... Less>(std::index_sequence<Less...>) {
  return std::array{fill_bytes<Less + 1>...};
}(std::make_index_sequence<BinnedTable::kMaxPanelWidth>());

template <class Visit>
void for_each_leaf(const TreeView& tree, Visit visit) {
  for (size_t node = 0; node < tree.nodes.size(); node++)
    if (tree.nodes[node].is_leaf()) visit(node);
}

}  // namespace

DenseRows::DenseRows(const BinnedTable& table, RowWeights weights, int n_threads)
    : table_(table),
      weights_(weights),
      n_threads_(n_threads),
      n_panels_(ceil_div(table.n_features(), table.panel_width())),
      scratch_(n_threads),
      parts_(n_threads) {
  if (table.panel_width() > BinnedTable::kMaxPanelWidth) throw std::invalid_argument("the table must be in panels");
  size_t n_blocks = ceil_div(table.n_rows(), kBlockRows), n_shards = std::min<size_t>(n_blocks, n_threads);
  size_t capacity = ceil_div(n_blocks, n_shards) * kBlockRows;
  for (size_t s = 0; s < n_shards; s++) shards_.push_back({{table, capacity}, {table, capacity}});
}

// Those of a held-out row count as zero, or its target would set the scale of quantisation.
inline std::pair<Doubles, Doubles> DenseRows::derivatives_at(size_t row, size_t count) const {
  auto [gradient, hessian] = gather_pairs(derivatives_ + 2 * row, count);
  if (!weights_.held_out) return {gradient, hessian};
  auto learns = gather(reinterpret_cast<const u8*>(weights_.held_out) + row, 1, count) == 0;
  return {learns ? gradient : 0, learns ? hessian : 0};
}

Magnitudes DenseRows::measure() {
  std::vector<Magnitudes> blocks(ceil_div(table_.n_rows(), kBlockRows));
  parallel_blocks(table_.n_rows(), kBlockRows, n_threads_, [&](size_t begin, size_t end, int) {
    auto [gradients, hessians, squares] = add_up<double>(end - begin, [=, this](u32 i) {
      size_t row = begin + i;
      auto [gradient, hessian] = derivatives_at(row, end - row);
      Doubles weight = weights_.values ? gather(weights_.values + row, 1, end - row) : broadcast(1.0);
      Doubles all = gradient * weight;
      return std::array{larger(all, -all), larger(hessian, -hessian) * weight,
                        all * (weights_.are_repeats ? gradient : all)};
    });
    blocks[begin / kBlockRows] = {gradients, hessians, squares};
  });
  Magnitudes all;
  for (const Magnitudes& block : blocks)
    all.sum_gradients += block.sum_gradients, all.sum_hessians += block.sum_hessians,
        all.sum_squares += block.sum_squares;
  return all;
}

Sums DenseRows::quantise(size_t begin, size_t end, Units units) const {
  double* derivatives = derivatives_;
  const auto [weights, are_repeats, _] = weights_;
  Longs gradients{}, hessians{};
  for (size_t row = begin; row < end; row += kWidth) {
    auto [real_gradient, real_hessian] = derivatives_at(row, end - row);
    Doubles weight = weights ? gather(weights + row, 1, end - row) : Doubles{};
    if (weights && !are_repeats) real_gradient *= weight, real_hessian *= weight;
    Longs gradient = to_longs(real_gradient * units.per_gradient);
    Longs hessian = to_longs(larger(real_hessian * units.per_hessian, broadcast(1.0)));
    if (are_repeats) gradient *= to_longs(weight), hessian *= to_longs(weight);
    hessian = lane_numbers<i64>() < i64(end - row) ? hessian + units.one_row() : 0;
    scatter_pairs(reinterpret_cast<i64*>(derivatives) + 2 * row, end - row, gradient, hessian);
    gradients += gradient, hessians += hessian;
  }
  return Sums{fold_lanes<i64>(gradients, std::plus()), fold_lanes<i64>(hessians, std::plus())};
}

Sums DenseRows::start(const Units& units, RowSample sample) {
  sums_of_row_ = reinterpret_cast<Sums*>(derivatives_);
  std::vector<Sums> totals(shards_.size());
  parallel_for(shards_.size(), n_threads_, [&](size_t s, int) {
    const bool* held_out = weights_.held_out;
    const Random random(sample.seed);
    const u64 cutoff = sample.share * 0x1p63;
    const bool all_learn = sample.share == 1 && !held_out;
    u32 *in_sample = shards_[s].in_sample.storage(), *out_of_sample = shards_[s].out_of_sample.storage();
    size_t n_in = 0, n_out = 0;
    Sums total{};
    for (size_t begin = s * kBlockRows; begin < table_.n_rows(); begin += shards_.size() * kBlockRows) {
      size_t end = std::min<size_t>(begin + kBlockRows, table_.n_rows()), first_out = n_out;
      total += quantise(begin, end, units);
      if (all_learn) {
        std::iota(in_sample + n_in, in_sample + n_in + (end - begin), u32(begin));
        n_in += end - begin;
      } else {
        for (size_t row = begin; row < end; row++) {
          bool learns = (random.at(sample.first_row + row) >> 1 < cutoff) & !(held_out && held_out[row]);
          in_sample[n_in] = out_of_sample[n_out] = row;
          n_in += learns, n_out += !learns;
        }
      }
      for (size_t i = first_out; i < n_out; i++) total -= sums_of_row_[out_of_sample[i]];
    }
    shards_[s].in_sample.start(n_in);
    shards_[s].out_of_sample.start(n_out);
    totals[s] = total;
  });
  return std::accumulate(totals.begin(), totals.end(), Sums{});
}

size_t DenseRows::count_rows(std::span<const i32> nodes) const {
  size_t n_rows = 0;
  for (const Shard& shard : shards_)
    for (i32 node : nodes) n_rows += shard.in_sample.rows_of(node).size();
  return n_rows;
}

void DenseRows::partition(const TreeView& tree, std::span<const i32> nodes) {
  parallel_for(shards_.size(), count_rows(nodes) >= kWorthAThread / 2 ? n_threads_ : 1, [&](size_t s, int) {
    for (i32 node : nodes) shards_[s].in_sample.partition(tree, node);
  });
}

Sums* const* DenseRows::lay_out(Scratch& scratch, u32 first, u32 last) const {
  auto room = [&](u32 feature) { return table_.most_codes() <= 256 ? kByteStride : table_.bins(feature).n_codes(); };
  size_t size = 0;
  for (u32 feature = first; feature < last; feature++) size += room(feature);
  Sums* next = scratch.sums.at_least(size);
  for (u32 feature = first; feature < last; next += room(feature++)) scratch.of_feature[feature - first] = next;
  return scratch.of_feature;
}

void DenseRows::fill(std::span<const u32> all_rows, u32 first, u32 last, Sums* const* sums) const {
  constexpr size_t kRowsPerCheckpoint = 1 << 20;
  for (size_t done = 0; done < all_rows.size(); done += kRowsPerCheckpoint) {
    std::span<const u32> rows = all_rows.subspan(done, std::min(kRowsPerCheckpoint, all_rows.size() - done));
    if (rows.size() >= kBlockRows) checkpoint();
    table_.with_code_type([&]<class Code>(Code) {
      Codes<Code> codes = table_.in_rows<Code>(first);
      size_t width = last - first;
      if constexpr (sizeof(Code) == 1) {
        kByteFills[width - 1](rows, codes, sums_of_row_, sums[0]);
      } else {
        for_scattered_rows(rows, reinterpret_cast<const u8*>(codes.first), codes.stride * sizeof(Code),
                           width * sizeof(Code), sums_of_row_, [=](const u8* row, Sums add) {
#pragma GCC unroll 4
                             for (size_t f = 0; f < width; f++) sums[f][reinterpret_cast<const Code*>(row)[f]] += add;
                           });
      }
    });
  }
}

void DenseRows::build_histograms(std::span<const i32> nodes, size_t n_entries, const Reader& read) {
  for (size_t i = 0; i < nodes.size(); i++) {
    size_t n_rows = count_rows(nodes.subspan(i, 1)), work = n_rows * table_.n_features() + 4 * n_entries / nodes.size();
    // Giving each thread some rows reads each of them once, but every part's sums must then be added together.
    size_t n_parts =
        std::min({shards_.size(), size_t(n_threads_ / n_panels_), n_rows / (4 * table_.most_codes() + 1024)});
    if (n_parts > 1)
      sum_by_rows(nodes[i], i, n_parts, read);
    else
      sum_by_features(nodes[i], i, std::clamp<size_t>(work / kWorthAThread, 1, n_threads_), read);
  }
}

void DenseRows::sum_by_features(i32 node, size_t i, int n_threads, const Reader& read) {
  // Few panels are cut into pieces, so that each thread gets as many as the others.
  u32 n_pieces = n_panels_ >= 4u * n_threads ? 1 : std::min<u32>(n_threads / std::gcd(n_panels_, n_threads), 8);
  parallel_for(n_panels_ * n_pieces, n_threads, [&](size_t task, int thread) {
    u32 start = task / n_pieces * table_.panel_width(), piece = task % n_pieces;
    u32 width = std::min(table_.panel_width(), table_.n_features() - start);
    u32 first = start + width * piece / n_pieces, last = start + width * (piece + 1) / n_pieces;
    if (first == last) return;
    Sums* const* sums = lay_out(scratch_[thread], first, last);
    for (const Shard& shard : shards_) fill(shard.in_sample.rows_of(node), first, last, sums);
    read(i, first, last, sums, thread);
  });
}

void DenseRows::sum_by_rows(i32 node, size_t i, size_t n_parts, const Reader& read) {
  u32 width = table_.panel_width(), n_features = table_.n_features();
  parallel_for(n_panels_ * n_parts, n_threads_, [&](size_t task, int) {
    u32 first = task / n_parts * width, last = std::min(first + width, n_features);
    Sums* const* sums = lay_out(parts_[task], first, last);
    // Cleared by its owner, in order, which is the quickest way to take it back from the other threads' caches.
    std::fill(sums[0], sums[last - first - 1] + table_.bins(last - 1).n_codes(), Sums{});
    for (size_t s = task % n_parts; s < shards_.size(); s += n_parts)
      fill(shards_[s].in_sample.rows_of(node), first, last, sums);
  });
  parallel_blocks(n_features, ceil_div(n_features, n_threads_), n_threads_, [&](u32 begin, u32 end, int thread) {
    for (u32 feature = begin; feature < end; feature++) {
      Sums* total = lay_out(scratch_[thread], feature, feature + 1)[0];
      for (size_t p = 0; p < n_parts; p++) {
        const Sums* part = parts_[feature / width * n_parts + p].of_feature[feature % width];
        for (u32 code = 0, n = table_.bins(feature).n_codes(); code < n; code++) total[code] += part[code];
      }
      read(i, feature, feature + 1, &total, thread);
    }
  });
}

std::vector<i64> DenseRows::weigh_leaves(const TreeView& tree, double scale) {
  std::vector<i64> totals(tree.nodes.size());
  parallel_for(totals.size(), shards_.size(), [&](size_t node, int) {
    if (!tree.nodes[node].is_leaf()) return;
    i64 total = 0;
    for (const Shard& shard : shards_)
      for (u32 row : shard.in_sample.rows_of(node)) total += std::max<i64>(1, weights_.values[row] * scale);
    totals[node] = total;
  });
  return totals;
}

void DenseRows::finish(const TreeView& tree, std::span<const i32> grown_as) {
  parallel_for(shards_.size(), n_threads_, [&](size_t s, int) {
    shards_[s].in_sample.renumber(grown_as);
    shards_[s].out_of_sample.follow(tree);
  });
}

void DenseRows::add_leaf_values(const TreeView& tree, double rate, double* scores) const {
  parallel_for(shards_.size(), n_threads_, [&](size_t s, int) {
    for_each_leaf(tree, [&](size_t leaf) {
      double step = rate * tree.values[leaf];
      for (u32 row : shards_[s].in_sample.rows_of(leaf)) scores[row] += step;
      for (u32 row : shards_[s].out_of_sample.rows_of(leaf)) scores[row] += step;
    });
  });
}

void DenseRows::write_leaves(const TreeView& tree, i32* leaves) const {
  parallel_for(shards_.size(), n_threads_, [&](size_t s, int) {
    for_each_leaf(tree, [&](size_t leaf) {
      for (u32 row : shards_[s].in_sample.rows_of(leaf)) leaves[row] = leaf;
    });
  });
}

}  // namespace weald
