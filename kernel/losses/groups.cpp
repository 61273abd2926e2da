#include "losses/groups.hpp"

#include <numeric>
#include <stdexcept>
#include <vector>

#include "support/pool.hpp"
#include "support/simd.hpp"

namespace weald {

namespace {

constexpr size_t kChunkRows = 2 * kBlockRows;

struct Weighed {
  double value, weight;
};

double weigh(std::span<const Weighed> rows) {
  return std::accumulate(rows.begin(), rows.end(), 0.0, [](double sum, Weighed row) { return sum + row.weight; });
}

// Quickselect by weight: the value at which the weight reaches `wanted`.
double select(std::span<Weighed> rows, double wanted, double rounding) {
  double next = std::ranges::max(rows, {}, &Weighed::value).value;
  while (rows.size() > 1) {
    size_t half = rows.size() / 2;
    std::ranges::nth_element(rows, rows.begin() + half, {}, &Weighed::value);
    if (double below = weigh(rows.first(half)); below >= wanted - rounding) {
      next = rows[half].value, rows = rows.first(half);
    } else {
      wanted -= below, rows = rows.subspan(half);
    }
  }
  return rows[0].weight <= wanted + rounding ? rows[0].value / 2 + next / 2 : rows[0].value;
}

struct Band {
  double low = -kInfinity, high = kInfinity;
};

// From a sample of each group, a range that nearly always holds its quantile.
std::vector<Band> bands_of(Residuals values, GroupedRows rows, double level, int n_threads) {
  constexpr size_t kOneIn = 31, kFewest = 24;
  std::vector<std::vector<Weighed>> samples(rows.n_groups + 1);
  for (size_t row = 0; row < rows.groups.size(); row += kOneIn)
    if (!std::isnan(values[row])) samples[rows.group_of(row)].push_back({values[row], rows.weight_of(row)});
  std::vector<Band> bands(rows.n_groups + 1);
  bands.back() = {kInfinity, -kInfinity};
  parallel_for(rows.n_groups, n_threads, [&](size_t g, int) {
    if (samples[g].size() < kFewest) return;
    double total = weigh(samples[g]),
           margin = (3.2 * std::sqrt(level * (1 - level) * samples[g].size()) + 2) / samples[g].size();
    if (level - margin > 0) bands[g].low = select(samples[g], (level - margin) * total, 0);
    if (level + margin < 1) bands[g].high = select(samples[g], (level + margin) * total, 0);
  });
  return bands;
}

// What some rows hold of each group: its weight below its band and in all, and its rows within the band.
struct Chunk {
  std::vector<Vector<double, 2>> weights;
  std::vector<u32> starts;
  std::vector<Weighed> within;

  void sift(Residuals values, GroupedRows rows, const Band* bands, size_t begin, size_t end) {
    weights.resize(rows.n_groups + 1), starts.resize(rows.n_groups + 2);
    u32 kept[kChunkRows], n_kept = 0;
    bool has_nan = false;
    for (size_t row = begin; row < end; row++) {
      size_t g = rows.group_of(row);
      double value = values[row];
      weights[g] += Vector<double, 2>{double(value < bands[g].low), 1} * rows.weight_of(row);
      kept[n_kept] = row, n_kept += (value >= bands[g].low) & (value <= bands[g].high), has_nan |= std::isnan(value);
    }
    if (has_nan) throw std::invalid_argument("a residual is NaN");
    for (u32 row : std::span(kept, n_kept)) starts[rows.groups[row] + 2]++;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    within.resize(n_kept);
    for (u32 row : std::span(kept, n_kept)) within[starts[rows.groups[row] + 1]++] = {values[row], rows.weight_of(row)};
  }
};

}  // namespace

void group_quantiles(Residuals values, GroupedRows rows, double level, double* quantiles, int n_threads) {
  size_t n_rows = rows.groups.size();
  n_threads = std::min<size_t>(n_threads, ceil_div(n_rows, kChunkRows));
  std::vector<Band> bands = bands_of(values, rows, level, n_threads);
  std::vector<Chunk> chunks(ceil_div(n_rows, kChunkRows));
  parallel_blocks(n_rows, kChunkRows, n_threads, [&](size_t begin, size_t end, int) {
    chunks[begin / kChunkRows].sift(values, rows, bands.data(), begin, end);
  });
  parallel_for(rows.n_groups, n_threads, [&](size_t g, int) {
    std::vector<Weighed> some;
    double below = 0, total = 0;
    for (const Chunk& chunk : chunks) {
      below += chunk.weights[g][0], total += chunk.weights[g][1];
      some.insert(some.end(), chunk.within.begin() + chunk.starts[g], chunk.within.begin() + chunk.starts[g + 1]);
    }
    double wanted = level * total, rounding = total * 1e-13;
    bool is_lower = bands[g].low > -kInfinity && wanted <= below + 2 * rounding;
    if (is_lower || (bands[g].high < kInfinity && wanted >= below + weigh(some) - 2 * rounding)) {
      below = 0, some.clear();
      for (size_t row = 0; row < n_rows; row++)
        if (rows.group_of(row) == g) some.push_back({values[row], rows.weight_of(row)});
    }
    quantiles[g] = some.empty() ? 0 : select(some, wanted - below, rounding);
  });
}

void clipped_sums(Residuals values, GroupedRows rows, const double* centres, double reach, double scale, i64* sums,
                  int n_threads) {
  std::vector<double> padded(centres, centres + rows.n_groups);
  padded.push_back(0);
  std::vector<std::vector<Vector<u64, 2>>> parts(n_threads);
  parallel_blocks(rows.groups.size(), kBlockRows, n_threads, [&](size_t begin, size_t end, int thread) {
    parts[thread].resize(rows.n_groups + 1);
    for (size_t row = begin; row < end; row++) {
      size_t g = rows.group_of(row);
      double weight = rows.weight_of(row) * scale,
             share = larger(smaller((values[row] - padded[g]) / reach, 1.0), -1.0);
      parts[thread][g] += Vector<u64, 2>{u64(i64(weight)), u64(i64(weight * share))};
    }
  });
  for (const auto& part : parts)
    for (size_t g = 0; g + 1 < part.size(); g++) sums[2 * g] += part[g][0], sums[2 * g + 1] += part[g][1];
}

}  // namespace weald
