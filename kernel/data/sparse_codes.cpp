#include "data/sparse_codes.hpp"

#include <numeric>
#include <stdexcept>

#include "support/pool.hpp"
#include "support/radix_sort.hpp"

namespace weald {

namespace {

// As BinnedTable::encode gives it.
u32 code_of(const FeatureBins& bins, double x) {
  if (std::isnan(x)) return bins.has_missing ? bins.missing_code() : 0;
  if (bins.is_categorical()) return x >= 0 && x < bins.n_levels ? x : 0;
  u32 above = std::ranges::lower_bound(bins.highest, x) - bins.highest.begin();
  if (above == bins.highest.size()) return above - 1;
  return above - (above > 0 && x <= bins.threshold_between(above - 1, above));
}

}  // namespace

SparseCodes::SparseCodes(const Matrix& X, std::span<const FeatureBins> bins, int n_threads)
    : entries_(X.n_stored()),
      starts_(X.column_starts, X.column_starts + X.n_features),
      sizes_(X.n_features),
      default_codes_(X.n_features),
      first_slots_(X.n_features) {
  encode_columns(X, bins, n_threads);
  lay_out_panels(bins, X.n_rows);
  parallel_for(panels_.size(), n_threads, [&](size_t p, int) { fill_panel(panels_[p], X.n_rows); });
}

void SparseCodes::encode_columns(const Matrix& X, std::span<const FeatureBins> bins, int n_threads) {
  std::vector<Buffer<Entry>> spares(n_threads);
  parallel_blocks(X.n_features, 64, n_threads, [&](size_t first, size_t last, int thread) {
    checkpoint();
    for (size_t feature = first; feature < last; feature++) {
      u32 usual = default_codes_[feature] = code_of(bins[feature], 0), n = 0;
      Entry* entries = &entries_[starts_[feature]];
      X.for_each_stored(feature, [&](u32 row, double x) {
        entries[n] = {code_of(bins[feature], x), row};
        n += entries[n].code != usual;
      });
      sizes_[feature] = n;
      std::span sorted = radix_sort<Entry>({entries, n}, spares[thread].at_least(n), [](Entry e) { return e.code; });
      if (sorted.data() != entries) std::ranges::copy(sorted, entries);
    }
  });
}

void SparseCodes::lay_out_panels(std::span<const FeatureBins> bins, size_t n_rows) {
  // Every panel is visited for every row, so there are no more than a row has a few entries for.
  size_t n_panels = std::bit_floor(std::clamp<size_t>(entries_.size() / n_rows / 4, 4, 64));
  // A bin is scanned at every split, but an entry is added only a few times in a tree.
  auto work = [&](u32 feature) { return sizes_[feature] + 8 * u64(bins[feature].n_codes()); };
  u64 total = 0, done = 0;
  for (u32 feature = 0; feature < bins.size(); feature++) total += work(feature);
  for (u32 feature = 0; feature < bins.size(); done += work(feature++)) {
    if (done * n_panels >= total * panels_.size()) panels_.emplace_back().features.begin = feature;
    Panel& panel = panels_.back();
    first_slots_[feature] = panel.n_slots;
    panel.features.end = feature + 1, panel.n_slots += bins[feature].n_codes();
  }
}

void SparseCodes::fill_panel(Panel& panel, size_t n_rows) {
  checkpoint();
  auto [first, last] = panel.features;
  size_t n_cells = std::accumulate(&sizes_[first], sizes_.data() + last, size_t(0));
  if (std::max(n_cells, panel.n_slots) >> 32) throw std::invalid_argument("the sparse table has too many entries");
  u32* starts = panel.row_starts.at_least(n_rows + 2);
  Cell* cells = panel.cells.at_least(n_cells);
  for (size_t feature = first; feature < last; feature++)
    for (Entry entry : column(feature)) starts[entry.row + 2]++;
  std::partial_sum(starts, starts + n_rows + 2, starts);
  for (size_t feature = first; feature < last; feature++)
    for (u32 slot = first_slots_[feature]; Entry entry : column(feature))
      cells[starts[entry.row + 1]++] = {slot + entry.code, slot + default_codes_[feature]};
}

void SparseCodes::look_up(u32 feature, std::span<const u32> rows, i32* codes) const {
  const Panel& panel = *std::ranges::partition_point(panels_, [=](auto& p) { return p.features.end <= feature; });
  u32 first_slot = first_slots_[feature], wanted = first_slot + default_codes_[feature];
  for (u32 row : rows) {
    std::span cells = panel.row(row);
    auto found = std::ranges::lower_bound(cells, wanted, {}, &Cell::default_slot);
    *codes++ = (found != cells.end() && found->default_slot == wanted ? found->slot : wanted) - first_slot;
  }
}

}  // namespace weald
