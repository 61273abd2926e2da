#include "data/bins.hpp"

#include <stdexcept>

#include "data/ranks.hpp"
#include "support/pool.hpp"

namespace weald {

namespace {

// Quantiles alone would lump a long tail into one bin, so this share of the edges is spread evenly over the range.
constexpr double kShareByRange = 0.15;

// How much each gap between neighbouring distinct values deserves an edge. `starts` are the values' first positions.
template <class Real>
std::vector<float> gap_claims(std::span<const Real> sorted, const double* weights, const std::vector<u32>& starts) {
  size_t n_values = starts.size() - 1;
  auto value = [&](size_t i) { return double(sorted[starts[i]]) / 2; };  // halved, so that differences are finite
  auto weight = [&](size_t begin, size_t end) {
    if (!weights) return double(starts[end] - starts[begin]);
    double sum = 0;
    for (size_t row = starts[begin]; row < starts[end]; row++) sum += weights[row];
    return sum;
  };
  size_t first_finite = std::isinf(value(0)), last_finite = n_values - 1 - std::isinf(value(n_values - 1));
  double per_range = kShareByRange / std::max(value(last_finite) - value(first_finite), 1e-300);
  double per_weight = (1 - kShareByRange) / (2 * weight(0, n_values));
  std::vector<float> claims(n_values - 1);
  for (size_t i = 0; i + 1 < n_values; i++)
    claims[i] = std::min(1.0, weight(i, i + 2) * per_weight + (value(i + 1) - value(i)) * per_range);
  return claims;
}

// The factor that makes the claims add up to `n_edges`, when no gap can take more than one edge.
double edges_per_claim(const std::vector<float>& claims, size_t n_edges) {
  double factor = 0;
  size_t n_full_before = -1;
  for (int round = 0; round < 10; round++) {
    size_t n_full = 0;
    double rest = 0;
    for (float claim : claims) claim* factor >= 1 ? void(n_full++) : void(rest += claim);
    if (n_full == n_full_before || n_full >= n_edges || rest == 0) break;
    factor = (n_edges - n_full) / rest;
    n_full_before = n_full;
  }
  return factor;
}

}  // namespace

template <class Real>
FeatureBins choose_bins(std::span<const Real> sorted, const double* weights, size_t max_bins) {
  FeatureBins bins;
  size_t n_present = std::partition_point(sorted.begin(), sorted.end(), [](Real x) { return x == x; }) - sorted.begin();
  bins.has_missing = n_present < sorted.size();
  if (n_present == 0) return {{0}, {0}, 0, true};

  std::vector<u32> starts{0};
  for (u32 row = 1; row < n_present; row++)
    if (sorted[row] != sorted[row - 1]) starts.push_back(row);
  size_t n_values = starts.size();
  starts.push_back(n_present);

  size_t first = 0;
  auto close_bin = [&](size_t last) {
    // Adding zero turns -0 into 0, whichever of them the sort put first.
    bins.lowest.push_back(sorted[starts[first]] + 0.0);
    bins.highest.push_back(sorted[starts[last]] + 0.0);
    first = last + 1;
  };
  if (n_values <= max_bins) {
    for (size_t i = 0; i + 1 < n_values; i++) close_bin(i);
  } else {
    std::vector<float> claims = gap_claims(sorted, weights, starts);
    double factor = edges_per_claim(claims, max_bins - 1), earned = 0.5;
    for (size_t i = 0; i < claims.size() && bins.lowest.size() + 1 < max_bins; i++) {
      earned += std::min(1.0, claims[i] * factor);
      if (earned >= bins.lowest.size() + 1) close_bin(i);
    }
  }
  close_bin(n_values - 1);
  return bins;
}

template FeatureBins choose_bins(std::span<const float>, const double*, size_t);
template FeatureBins choose_bins(std::span<const double>, const double*, size_t);

BinnedTable::BinnedTable(const Matrix& X, std::vector<FeatureBins> bins, int n_threads)
    : bins_(std::move(bins)), n_rows_(X.n_rows) {
  if (bins_.empty() || bins_.size() != X.n_features) throw std::invalid_argument("every feature needs its bins");
  if (X.n_rows >= size_t(1) << 31) throw std::invalid_argument("one machine can fit at most 2,147,483,647 rows");
  size_t n_panels = ceil_div(n_features(), kMaxPanelWidth);
  panel_width_ = ceil_div(n_features(), n_panels);
  for (u32 feature = 0; feature < n_features(); feature++) {
    most_codes_ = std::max(most_codes_, bins_[feature].n_codes());
    row_offsets_.push_back(size_t(feature - feature % panel_width_) * n_rows_ + feature % panel_width_);
  }
  with_code_type([&]<class Code>(Code) {
    by_column_ = Buffer<u8>(X.n_rows * n_features() * sizeof(Code));
    by_row_ = Buffer<u8>(X.n_rows * n_panels * panel_width_ * sizeof(Code));
    X.is_double ? encode<Code, double>(X, n_threads) : encode<Code, float>(X, n_threads);
  });
}

template <class Code, class Real>
void BinnedTable::encode(const Matrix& X, int n_threads) {
  std::vector<Edges> edges(n_features());
  parallel_for(n_features(), n_threads, [&](size_t feature, int) {
    const FeatureBins& bins = bins_[feature];
    std::vector<double> between;
    for (u32 bin = 1; bin < bins.lowest.size(); bin++) between.push_back(bins.threshold_between(bin - 1, bin));
    edges[feature] = Edges(std::move(between));
  });

  // A block's rows should stay in cache from feature to feature, but many edges need many rows to repay loading them.
  size_t block = std::clamp<size_t>(most_codes_ / 4, 512, 16384);
  parallel_blocks(n_rows_, block, n_threads, [&](size_t begin, size_t end, int) {
    size_t count = end - begin;
    Buffer<Real> values(count);
    Buffer<u32> codes(count);
    for (u32 feature = 0; feature < n_features(); feature++) {
      checkpoint();
      const FeatureBins& bins = bins_[feature];
      X.read(feature, begin, count, values.data());
      if (bins.is_categorical()) {
        for (size_t i = 0; i < count; i++) codes[i] = values[i] >= 0 && values[i] < bins.n_levels ? values[i] : 0;
      } else {
        edges[feature].rank(values.data(), count, codes.data());
      }
      if (u32 missing = bins.missing_code(); bins.has_missing)
        for (size_t i = 0; i < count; i++) codes[i] = std::isnan(values[i]) ? missing : codes[i];

      Code* down = const_cast<Code*>(column<Code>(feature)) + begin;
      Code* across = const_cast<Code*>(in_rows<Code>(feature).first) + begin * panel_width_;
      std::copy_n(codes.data(), count, down);
      for (size_t i = 0, stride = panel_width_; i < count; i++) across[i * stride] = down[i];
    }
  });
}

}  // namespace weald
