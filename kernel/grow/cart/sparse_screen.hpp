// Tells from a sparse column's entries alone that it cannot give a node's best split, which is so of nearly all. Only
// the others are tried on all the node's rows, in the usual way. So a sparse table gives the trees of its dense copy.
#pragma once

#include "data/bins.hpp"
#include "grow/cart/node_targets.hpp"
#include "grow/limits.hpp"

namespace weald {

template <class Real>
class SparseScreen {
 public:
  SparseScreen(const BinnedTable& table, const Limits& limits, const NodeTargets<Real>& node)
      : table_(table), limits_(limits), node_(node) {}

  // Comes before each node's features.
  void enter_node() {
    u32* positions = positions_.at_least(table_.n_rows());
    for (u32 i = 0; i < node_.n; i++) positions[node_.samples.rows[i]] = i;
    parts_.assign(node_.channel_totals.size(), 0);
    sum_of_totals_ = 0;
    for (double total : node_.channel_totals) sum_of_totals_ += term(total);
  }

  // Whether the node has so few rows that looking each up is quicker than reading the column.
  bool is_worth_it(u32 feature) const { return table_.sparse()->column(feature).size() < 16 * u64(node_.n); }

  // Takes the node's entries of a feature, for `most_gain`. False if the feature is constant there.
  bool read(u32 feature) {
    std::span column = table_.sparse()->column(feature);
    Found* found = room_.at_least(column.size());
    const u32 *positions = positions_.data(), *rows = node_.samples.rows, n = node_.n;
    size_t n_found = 0;
    for (auto [code, row] : column) {
      u32 i = positions[row];  // which may be left from another node
      found[n_found] = {code, i};
      n_found += rows[std::min(i, n - 1)] == row;
    }
    feature_ = feature, found_ = {found, n_found};
    return n_found > 0 && (n_found < n || found[0].code != found[n_found - 1].code);
  }

  void write_codes(u32 feature, i32* codes) {
    read(feature);
    std::fill_n(codes, node_.n, table_.sparse()->default_codes()[feature_]);
    for (auto [code, i] : found_) codes[i] = code;
  }

  // No cut gains more, even as the search rounds it. One side of every cut has only entries, and no default code.
  double most_gain() {
    const FeatureBins& bins = table_.bins(feature_);
    if (bins.is_categorical() || node_.criterion >= Criterion::absolute_error) return kInfinity;
    auto from = [&](u32 code) { return std::ranges::lower_bound(found_, code, {}, &Found::code); };
    auto above = from(table_.sparse()->default_codes()[feature_]),
         gaps = bins.has_missing ? from(bins.missing_code()) : found_.end();
    std::span<const Found> low(found_.begin(), above), high(above, gaps), missing(gaps, found_.end());
    double most = std::max(sweep({}, low.begin(), low.end()), sweep({}, high.rbegin(), high.rend()));
    if (!missing.empty())
      most = std::max({most, sweep(missing, low.begin(), low.end()), sweep(missing, high.rbegin(), high.rend())});
    constexpr bool kIsCoarse = std::is_same_v<Real, float>;
    return most == -kInfinity
               ? most
               : most + std::abs(most) * 1e-3 + node_.total[0] * (kIsCoarse ? 1e-9 : 1e-12) + node_.cost * 1e-8;
  }

 private:
  struct Found {
    u32 code, i;
  };

  double term(double weight) const {
    if (node_.criterion == Criterion::gini) return weight * weight;
    return weight > 0 ? weight * log_of(weight) * std::numbers::log2e : 0;
  }

  // The best gain of a side that starts as `fixed`, and takes one code after another.
  template <class Iterator>
  double sweep(std::span<const Found> fixed, Iterator first, Iterator last) {
    const double all = node_.total[0], least_weight = limits_.min_weight_leaf * node_.weight_scale * (1 - 1e-6);
    const bool by_moments = node_.criterion == Criterion::squared_error;
    double weight = 0, sum = 0, rest = sum_of_totals_, most = -kInfinity;  // of the classes' terms, on the two sides
    u32 n_rows = 0;
    auto add = [&](u32 i) {
      double w = node_.moments[i][0];
      weight += w, n_rows++;
      if (by_moments) return void(sum += node_.moments[i][1]);
      double &part = parts_[node_.channels[i]], left = node_.channel_totals[node_.channels[i]] - part;
      sum += term(part + w) - term(part), rest += term(left - w) - term(left), part += w;
    };
    auto cut = [&] {
      double other = all - weight, excess = sum * all - weight * node_.total[1];
      if (std::min(n_rows, node_.n - n_rows) < limits_.min_rows_leaf ||
          std::min(weight, other + all * 1e-6) < least_weight)
        return;
      double gain = other < all * 1e-4 ? kInfinity  // too light to be told from rounding
                    : by_moments       ? excess * excess / (weight * other * all)
                    : node_.criterion == Criterion::gini
                        ? sum / weight + rest / other - sum_of_totals_ / all
                        : term(all) - sum_of_totals_ - (term(weight) - sum) - (term(other) - rest);
      most = std::max(most, gain);
    };
    for (Found entry : fixed) add(entry.i);
    if (!fixed.empty()) cut();
    for (Iterator at = first; at != last; at++) {
      add(at->i);
      if (at + 1 == last || at[1].code != at->code) cut();
    }
    if (by_moments) return most;
    for (Found entry : fixed) parts_[node_.channels[entry.i]] = 0;
    for (Iterator at = first; at != last; at++) parts_[node_.channels[at->i]] = 0;
    return most;
  }

  const BinnedTable& table_;
  const Limits& limits_;
  const NodeTargets<Real>& node_;
  Buffer<u32> positions_;  // of each row of the table among the node's samples
  Buffer<Found> room_;
  u32 feature_ = 0;
  std::span<const Found> found_;
  std::vector<double> parts_;  // zero between sweeps
  double sum_of_totals_ = 0;
};

}  // namespace weald
