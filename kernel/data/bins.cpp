#include "data/bins.hpp"

#include <stdexcept>

#include "data/ranks.hpp"
#include "support/pool.hpp"

namespace weald {

BinnedTable::BinnedTable(const Matrix& X, std::vector<FeatureBins> bins, bool in_panels, int n_threads)
    : bins_(std::move(bins)), n_rows_(X.n_rows) {
  if (bins_.empty() || bins_.size() != X.n_features) throw std::invalid_argument("every feature needs its bins");
  if (X.n_rows >= size_t(1) << 31) throw std::invalid_argument("one machine can fit at most 2,147,483,647 rows");
  size_t n_panels = in_panels ? ceil_div(n_features(), kMaxPanelWidth) : 1;
  panel_width_ = ceil_div(n_features(), n_panels);
  for (u32 feature = 0; feature < n_features(); feature++) {
    most_codes_ = std::max(most_codes_, bins_[feature].n_codes());
    row_offsets_.push_back(size_t(feature - feature % panel_width_) * n_rows_ + feature % panel_width_);
  }
  // An entry takes 16 bytes, and a dense cell 2 or more.
  if (X.column_starts && X.n_stored() <= X.n_rows * X.n_features / 12) {
    sparse_.emplace(X, bins_, std::max(1, n_threads));
    return;
  }
  with_code_type([&]<class Code>(Code) {
    by_column_ = Buffer<u8>(X.n_rows * n_features() * sizeof(Code));
    by_row_ = Buffer<u8>(X.n_rows * n_panels * panel_width_ * sizeof(Code));
    X.is_double ? encode<Code, double>(X, n_threads) : encode<Code, float>(X, n_threads);
  });
}

template <class Code, class Real>
void BinnedTable::encode(const Matrix& X, int n_threads) {
  std::vector<Edges<Real>> edges(n_features());
  parallel_for(n_features(), n_threads, [&](size_t feature, int) {
    const FeatureBins& bins = bins_[feature];
    std::vector<double> between;
    for (u32 bin = 1; bin < bins.lowest.size(); bin++) between.push_back(bins.threshold_between(bin - 1, bin));
    edges[feature] = Edges<Real>(between);
  });

  // A block's rows should stay in cache from feature to feature, but many edges need many rows to repay loading them.
  size_t block = std::clamp<size_t>(most_codes_ / 4, 512, 16384);
  std::vector<std::pair<Buffer<Real>, Buffer<u32>>> rooms(std::max(1, n_threads));
  parallel_blocks(n_rows_, block, n_threads, [&](size_t begin, size_t end, int thread) {
    size_t count = end - begin;
    u32* codes = rooms[thread].second.at_least(block);
    X.for_each_column({0, n_features()}, {begin, end}, rooms[thread].first, [&](size_t feature, const Real* values) {
      if (feature % 64 == 0) checkpoint();
      const FeatureBins& bins = bins_[feature];
      if (bins.is_categorical()) {
        for (size_t i = 0; i < count; i++) codes[i] = values[i] >= 0 && values[i] < bins.n_levels ? values[i] : 0;
      } else {
        edges[feature].rank(values, count, codes);
      }
      if (u32 missing = bins.missing_code(); bins.has_missing)
        for (size_t i = 0; i < count; i++) codes[i] = std::isnan(values[i]) ? missing : codes[i];

      Code* down = const_cast<Code*>(column<Code>(feature)) + begin;
      Code* across = const_cast<Code*>(in_rows<Code>(feature).first) + begin * panel_width_;
      std::copy_n(codes, count, down);
#pragma GCC unroll 4
      for (size_t i = 0, n = count, stride = panel_width_; i < n; i++) across[i * stride] = down[i];
    });
  });
}

}  // namespace weald
