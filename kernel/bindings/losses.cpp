#include "losses/losses.hpp"

#include "bindings/arrays.hpp"

namespace weald {
namespace {

size_t count_outputs(const Array<const double>& scores, size_t n_rows) {
  require(scores.ndim() == 2 && scores.shape(0) > 0 && scores.shape(1) == n_rows, "scores need a row for each output");
  return scores.shape(0);
}

double sum_squared_error(Array<const double> y, Array<const double> scores, Optional<const double> weights,
                         Optional<double> out, int n_threads) {
  WithoutGilIfLarge released(y.size());
  return squared_error(span_of(y), data_of(scores, y.size()), data_of(weights, y.size()), data_of(out, 2 * y.size()),
                       n_threads);
}

double sum_log_loss(Array<const i32> y, Array<const double> scores, Optional<const double> weights,
                    Optional<double> out, int n_threads) {
  WithoutGilIfLarge released(scores.size());
  return log_loss(span_of(y), scores.data(), count_outputs(scores, y.size()), data_of(weights, y.size()),
                  data_of(out, 2 * scores.size()), n_threads);
}

nb::object log_loss_values(Array<const i32> y, Array<const double> scores) {
  std::vector<double> losses(y.size());
  log_losses(span_of(y), scores.data(), count_outputs(scores, y.size()), losses.data());
  return to_numpy(std::move(losses));
}

nb::object quantiles(Array<const double> values, Optional<const double> weights, Array<const i32> groups,
                     size_t n_groups, double level) {
  size_t n = values.size();
  std::vector<double> found(n_groups);
  {
    nb::gil_scoped_release released;
    require(std::ranges::none_of(span_of(values), [](double x) { return std::isnan(x); }), "a residual is NaN");
    group_quantiles(span_of(values), data_of(weights, n), data_of(groups, n), level, found);
  }
  return to_numpy(std::move(found));
}

const Binding binding([](nb::module_& module) {
  module.def("squared_error", sum_squared_error, "y"_a, "scores"_a, "weights"_a.none(), "out"_a.noconvert().none(),
             "n_threads"_a);
  module.def("log_loss", sum_log_loss, "y"_a, "scores"_a, "weights"_a.none(), "out"_a.noconvert().none(),
             "n_threads"_a);
  module.def("log_losses", log_loss_values, "y"_a, "scores"_a);
  module.def("group_quantiles", quantiles, "values"_a, "weights"_a.none(), "groups"_a, "n_groups"_a, "level"_a);
});

}  // namespace
}  // namespace weald
