// Where a numeric feature's bins end. Every row is looked at, so that no rare value is missed.
#include "data/bins.hpp"
#include "support/pool.hpp"
#include "support/radix_sort.hpp"

namespace weald {

namespace {

// Quantiles alone would lump a long tail into one bin, so this share of the edges is spread evenly over the range.
constexpr double kShareByRange = 0.15;

// A number as a whole one that sorts in the same order.
template <class Real>
struct Cell {
  using Key = std::conditional_t<sizeof(Real) == 4, u32, u64>;
  static constexpr Key kSign = Key(1) << (8 * sizeof(Key) - 1);
  static constexpr double weight = 1;

  // Adding zero turns -0 into 0.
  Cell(Real x, const double* /*weights*/, size_t /*row*/) : key(std::bit_cast<Key>(x + Real(0))) {
    key ^= key & kSign ? ~Key(0) : kSign;
  }
  Real value() const { return std::bit_cast<Real>(key ^ (key & kSign ? kSign : ~Key(0))); }

  Key key;
};

template <class Real>
struct WeightedCell : Cell<Real> {
  WeightedCell(Real x, const double* weights, size_t row) : Cell<Real>(x, weights, row), weight(weights[row]) {}
  double weight;
};

// The factor that makes the claims add up to `n_edges`, when no gap can take more than one edge.
double edges_per_claim(std::span<const float> claims, size_t n_edges) {
  double factor = 0;
  size_t n_full_before = -1;
  for (int round = 0; round < 10; round++) {
    size_t n_full = 0;
    double rest = 0;
    for (float claim : claims) factor* claim >= 1 ? void(n_full++) : void(rest += claim);
    if (n_full == n_full_before || n_full >= n_edges || rest == 0) break;
    factor = (n_edges - n_full) / rest;
    n_full_before = n_full;
  }
  return factor;
}

// One thread's memory, for one feature after another.
template <class Real, class Item>
class BinChooser {
 public:
  // Overwrites `column`.
  FeatureBins choose(std::span<Real> column, const double* weights, size_t max_bins) {
    Item* items = items_.at_least(column.size());
    size_t n_present = 0;
    for (size_t row = 0; row < column.size(); row++) {
      items[n_present] = Item(column[row], weights, row);
      n_present += !std::isnan(column[row]);
    }
    if (n_present == 0) return {{0}, {0}, 0, true};
    std::span<Real> values = distinct(
        radix_sort<Item>({items, n_present}, spare_.at_least(n_present), [](Item item) { return item.key; }), column);

    FeatureBins bins{{}, {}, 0, n_present < column.size()};
    size_t first = 0;
    auto close_bin = [&](size_t last) {
      bins.lowest.push_back(values[first]), bins.highest.push_back(values[last]);
      first = last + 1;
    };
    if (values.size() <= max_bins) {
      for (size_t i = 0; i + 1 < values.size(); i++) close_bin(i);
    } else {
      std::span<const float> claims = gap_claims(values);
      double factor = edges_per_claim(claims, max_bins - 1), earned = 0.5;
      for (size_t i = 0; i < claims.size() && bins.lowest.size() + 1 < max_bins; i++) {
        earned += std::min(1.0, claims[i] * factor);
        if (earned >= bins.lowest.size() + 1) close_bin(i);
      }
    }
    close_bin(values.size() - 1);
    return bins;
  }

  Buffer<Real> columns;

 private:
  // Writes the distinct values to `room`, and their shares of the weight to `shares_`.
  std::span<Real> distinct(std::span<const Item> sorted, std::span<Real> room) {
    double total = 0, weight = 0;
    for (const Item& item : sorted) total += item.weight;
    const double scale = unit_scale(total);
    float* shares = shares_.at_least(sorted.size());
    size_t n = 0;
    for (size_t i = 0; i < sorted.size(); i++) {
      weight += sorted[i].weight;
      if (i + 1 < sorted.size() && sorted[i + 1].key == sorted[i].key) continue;
      room[n] = sorted[i].value(), shares[n++] = std::exchange(weight, 0) * scale;
    }
    total_share_ = total * scale;
    return room.first(n);
  }

  // How much each gap between neighbouring values deserves an edge.
  std::span<const float> gap_claims(std::span<const Real> values) {
    auto half = [=](size_t i) { return double(values[i]) / 2; };  // so that differences are finite
    size_t n_gaps = values.size() - 1, first_finite = std::isinf(half(0));
    double range = half(n_gaps - std::isinf(half(n_gaps))) - half(first_finite);
    double per_range = kShareByRange / std::max(range, 1e-300), per_share = (1 - kShareByRange) / (2 * total_share_);
    float* cells = shares_.data();
    for (size_t i = 0; i < n_gaps; i++)
      cells[i] = std::min(1.0, (cells[i] + cells[i + 1]) * per_share + (half(i + 1) - half(i)) * per_range);
    return {cells, n_gaps};
  }

  Buffer<Item> items_, spare_;
  Buffer<float> shares_;
  double total_share_ = 1;
};

template <class Real, class Item>
std::vector<FeatureBins> choose_all(const Matrix& X, const i32* n_levels, const double* weights, size_t max_bins,
                                    int n_threads) {
  std::vector<FeatureBins> bins(X.n_features);
  std::vector<BinChooser<Real, Item>> choosers(n_threads);
  // Neighbouring features share cache lines, so as many are read together as a few megabytes hold.
  size_t together = std::min({Matrix::kColumnsAtOnce, (size_t(1) << 22) / X.n_rows, X.n_features / (2 * n_threads)});
  parallel_blocks(X.n_features, std::max<size_t>(1, together), n_threads, [&](size_t first, size_t last, int thread) {
    X.for_each_column({first, last}, {0, X.n_rows}, choosers[thread].columns, [&](size_t feature, Real* values) {
      checkpoint();
      std::span column(values, X.n_rows);
      if (n_levels[feature] > 0) {
        bins[feature] = {{}, {}, u32(n_levels[feature]), std::ranges::any_of(column, [](Real x) { return x != x; })};
      } else {
        bins[feature] = choosers[thread].choose(column, weights, max_bins);
      }
    });
  });
  return bins;
}

}  // namespace

std::vector<FeatureBins> choose_bins(const Matrix& X, const i32* n_levels, const double* weights, size_t max_bins,
                                     int n_threads) {
  auto with = [&]<class Real>(Real) {
    return weights ? choose_all<Real, WeightedCell<Real>> : choose_all<Real, Cell<Real>>;
  };
  return X.is_double ? with(0.0)(X, n_levels, weights, max_bins, n_threads)
                     : with(0.0f)(X, n_levels, weights, max_bins, n_threads);
}

}  // namespace weald
