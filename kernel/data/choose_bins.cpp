// Where a numeric feature's bins end. Every row is looked at, so that no rare value is missed.
#include "data/feature_bins.hpp"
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

  Cell(Real x, const double* /*weights*/, size_t /*row*/) : key(std::bit_cast<Key>(x)) {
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

struct Rows {
  size_t count;
  const double* weights;  // null if all are 1
  double weight;
};

// One thread's memory, for one feature after another.
template <class Real, class Item>
class BinChooser {
 public:
  // `for_each(visit)` calls visit(row, x) for at least the cells that are not zero, of which there are at most `most`.
  // The zeros are counted and not sorted, so a sparse column gets the bins of its dense copy.
  FeatureBins choose(auto for_each, size_t most, const Rows& rows, size_t max_bins) {
    Item* items = items_.at_least(most);
    size_t n_items = 0, n_missing = 0;
    double other_weight = 0;
    for_each([&](size_t row, Real x) {
      items[n_items] = Item(x, rows.weights, row);
      if constexpr (!std::is_same_v<Item, Cell<Real>>) other_weight += x != 0 ? items[n_items].weight : 0;
      n_items += std::islessgreater(x, Real(0)), n_missing += std::isnan(x);
    });
    if (n_missing == rows.count) return {{0}, {0}, 0, true};
    double zeros = rows.count - n_items - n_missing;
    if (zeros && rows.weights) zeros = std::max(rows.weight - other_weight, rows.weight * 1e-30);
    std::span sorted = radix_sort<Item>({items, n_items}, spare_.at_least(n_items), [](Item item) { return item.key; });
    std::span<Real> values = distinct(sorted, zeros, sorted.data() == items ? spare_.data() : items);

    FeatureBins bins{{}, {}, 0, n_missing > 0};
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
  // Writes the distinct values over the idle half of the sort, and their shares of the weight to `shares_`.
  std::span<Real> distinct(std::span<const Item> sorted, double weight_of_zeros, void* idle) {
    double total = weight_of_zeros;
    if constexpr (std::is_same_v<Item, Cell<Real>>)
      total += sorted.size();
    else
      for (const Item& item : sorted) total += item.weight;
    const double scale = unit_scale(total);
    Real* values = static_cast<Real*>(idle);
    float* shares = shares_.at_least(sorted.size() + 1);
    size_t n = 0;
    auto add = [&](std::span<const Item> some) {
      double weight = 0;
      for (size_t i = 0; i < some.size(); i++) {
        weight += some[i].weight;
        if (i + 1 < some.size() && some[i + 1].key == some[i].key) continue;
        values[n] = some[i].value(), shares[n++] = std::exchange(weight, 0) * scale;
      }
    };
    size_t n_negative =
        std::ranges::partition_point(sorted, [](const Item& item) { return item.value() < 0; }) - sorted.begin();
    add(sorted.first(n_negative));
    if (weight_of_zeros) values[n] = 0, shares[n++] = weight_of_zeros * scale;
    add(sorted.subspan(n_negative));
    total_share_ = total * scale;
    return {values, n};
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
  const Rows rows{X.n_rows, weights, weights ? std::accumulate(weights, weights + X.n_rows, 0.0) : 0};
  auto choose = [&](size_t feature, auto for_each, size_t most, int thread) {
    checkpoint();
    if (n_levels[feature] == 0) return void(bins[feature] = choosers[thread].choose(for_each, most, rows, max_bins));
    bins[feature].n_levels = n_levels[feature];
    for_each([&](size_t, Real x) { bins[feature].has_missing |= std::isnan(x); });
  };
  if (X.column_starts) {
    parallel_blocks(X.n_features, ceil_div(X.n_features, 64 * n_threads), n_threads,
                    [&](size_t first, size_t last, int thread) {
                      for (size_t f = first; f < last; f++)
                        choose(
                            f, [&](auto visit) { X.for_each_stored(f, visit); },
                            X.column_starts[f + 1] - X.column_starts[f], thread);
                    });
    return bins;
  }
  // Neighbouring features share cache lines, so as many are read together as a few megabytes hold.
  size_t together = std::min({Matrix::kColumnsAtOnce, (size_t(1) << 22) / X.n_rows, X.n_features / (2 * n_threads)});
  parallel_blocks(X.n_features, std::max<size_t>(1, together), n_threads, [&](size_t first, size_t last, int thread) {
    X.for_each_column({first, last}, {0, X.n_rows}, choosers[thread].columns, [&](size_t feature, const Real* values) {
      auto for_each = [=, n = X.n_rows](auto visit) {
        for (size_t row = 0; row < n; row++) visit(row, values[row]);
      };
      choose(feature, for_each, X.n_rows, thread);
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
