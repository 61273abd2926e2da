#include "derive/cross_fitting.hpp"

#include "bindings/arrays.hpp"

namespace weald {
namespace {

// It holds on to the arrays of a weald.methods.features.cross_fits.CrossFits.
struct CrossFitsArgument : CrossFits {
  CrossFitsArgument(nb::handle fits, const Array<const double>& target, const Array<const double>& means)
      : weights_(nb::cast<Array<const double>>(fits.attr("weights"))),
        teaches_(nb::cast<Array<const bool>>(fits.attr("teaches"))),
        fit_of_row_(nb::cast<Array<const i32>>(fits.attr("fit_of_row"))) {
    n_rows = target.size(), n_fits = means.size();
    require(n_rows && n_fits, "there must be a row and a fit");
    n_folds = fit_of_row_.size() / n_rows;
    targets = target.data(), priors = means.data(), weights = data_of(weights_, n_rows);
    teaches = reinterpret_cast<const u8*>(data_of(teaches_, n_rows * n_fits));
    fit_of_row = data_of(fit_of_row_, n_folds * n_rows);
    auto is_fit = [&](i32 fit) { return fit >= -1 && fit < i64(n_fits); };
    require(std::ranges::all_of(span_of(fit_of_row_), is_fit), "a fit is out of range");
  }

 private:
  Array<const double> weights_;
  Array<const bool> teaches_;
  Array<const i32> fit_of_row_;
};

nb::tuple means(nb::handle given, Array<const double> targets, Array<const double> priors, Array<const i32> keys,
                size_t n_keys, double smoothing) {
  const CrossFitsArgument fits(given, targets, priors);
  require(std::ranges::all_of(span_of(keys), [=](u32 key) { return key < n_keys; }), "a key is out of range");
  const i32* key_of_row = data_of(keys, fits.n_rows);
  const size_t size = fits.n_folds * fits.n_rows;
  std::vector<double> by_row(2 * size), by_key(2 * n_keys);
  {
    WithoutGilIfLarge released(size);
    cross_fit_means(fits, key_of_row, n_keys, smoothing, by_row.data(), by_row.data() + size, by_key.data(),
                    by_key.data() + n_keys);
  }
  return nb::make_tuple(to_numpy<double>(std::move(by_row), {2, fits.n_folds, fits.n_rows}),
                        to_numpy<double>(std::move(by_key), {2, n_keys}));
}

nb::tuple ridge(nb::handle given, Array<const double> targets, Array<const double> priors, Array<const i64> starts,
                Array<const i32> columns, Array<const double> values, size_t n_columns, double penalty, int n_steps,
                int n_threads) {
  const CrossFitsArgument fits(given, targets, priors);
  std::span bounds(data_of(starts, fits.n_rows + 1), fits.n_rows + 1);
  require(bounds[0] == 0 && std::ranges::is_sorted(bounds), "the rows' starts are out of order");
  require(std::ranges::all_of(span_of(columns), [=](u32 j) { return j < n_columns; }), "a column is out of range");
  const SparseDesign design{bounds, data_of(columns, bounds.back()), data_of(values, bounds.back()), n_columns};
  std::vector<double> scores(fits.n_folds * fits.n_rows), coefficients(n_columns);
  {
    WithoutGilIfLarge released(values.size());
    cross_fit_ridge(fits, design, penalty, n_steps, scores.data(), coefficients.data(), n_threads);
  }
  return nb::make_tuple(to_numpy<double>(std::move(scores), {fits.n_folds, fits.n_rows}),
                        to_numpy(std::move(coefficients)));
}

const Binding binding([](nb::module_& module) {
  module.def("cross_fit_means", means, "fits"_a, "targets"_a, "priors"_a, "keys"_a, "n_keys"_a, "smoothing"_a);
  module.def("cross_fit_ridge", ridge, "fits"_a, "targets"_a, "priors"_a, "starts"_a, "columns"_a, "values"_a,
             "n_columns"_a, "penalty"_a, "n_steps"_a, "n_threads"_a);
});

}  // namespace
}  // namespace weald
