#include "losses/losses.hpp"

#include "bindings/arrays.hpp"
#include "losses/groups.hpp"

namespace weald {
namespace {

size_t count_outputs(const Array<const double>& scores, size_t n_rows) {
  require(scores.ndim() == 2 && scores.shape(0) > 0 && scores.shape(1) == n_rows, "scores need a row for each output");
  return scores.shape(0);
}

// Its own parameters, if it has any, come last.
template <class Target, class... Own>
void bind_loss(nb::module_& module, const char* name, double (*loss)(const LossTask<Target>&, Own...), auto... names) {
  auto call = [loss](Array<const Target> y, Array<const double> scores, Optional<const double> weights,
                     Optional<double> out, int n_threads, Own... own) {
    LossTask<Target> task{span_of(y),
                          scores.data(),
                          count_outputs(scores, y.size()),
                          data_of(weights, y.size()),
                          data_of(out, 2 * scores.size()),
                          std::max(1, n_threads)};
    WithoutGilIfLarge released(scores.size());
    return loss(task, own...);
  };
  module.def(name, call, "y"_a, "scores"_a, "weights"_a.none(), "out"_a.noconvert().none(), "n_threads"_a, names...);
}

double pinball_at(const LossTask<double>& task, std::vector<double> levels) {
  require(levels.size() == task.n_outputs, "each output needs a level");
  return pinball(task, levels.data());
}

// Without units, the targets are yes or no.
double several_losses(Array<const double> y, Array<const double> scores, Optional<const double> weights,
                      Optional<double> out, int n_threads, Optional<const double> units) {
  require(y.ndim() == 2, "y needs a row for each output");
  size_t n = y.shape(1), n_outputs = count_outputs(scores, n);
  LossTask<double> task{{data_of(y, scores.size()), n},  scores.data(),          n_outputs, data_of(weights, n),
                        data_of(out, 2 * scores.size()), std::max(1, n_threads), n};
  WithoutGilIfLarge released(scores.size());
  return units ? several_squared_errors(task, data_of(units, n_outputs)) : several_log_losses(task);
}

nb::object log_loss_values(Array<const i32> y, Array<const double> scores) {
  std::vector<double> losses(y.size());
  log_losses(span_of(y), scores.data(), count_outputs(scores, y.size()), losses.data());
  return to_numpy(std::move(losses));
}

nb::object quantiles(Array<const double> targets, Optional<const double> scores, bool as_sizes,
                     Optional<const double> weights, Array<const i32> groups, size_t n_groups, double level,
                     int n_threads) {
  size_t n = groups.size();
  std::vector<double> found(n_groups);
  {
    WithoutGilIfLarge released(n);
    group_quantiles({data_of(targets, n), data_of(scores, n), as_sizes},
                    {span_of(groups), n_groups, data_of(weights, n)}, level, found.data(), std::max(1, n_threads));
  }
  return to_numpy(std::move(found));
}

nb::object clipped(Array<const double> targets, Array<const double> scores, Optional<const double> weights,
                   Array<const i32> groups, Array<const double> centres, double reach, double scale, int n_threads) {
  size_t n = groups.size();
  std::vector<i64> sums(2 * centres.size());
  {
    WithoutGilIfLarge released(n);
    clipped_sums({data_of(targets, n), data_of(scores, n), false},
                 {span_of(groups), centres.size(), data_of(weights, n)}, centres.data(), reach, scale, sums.data(),
                 std::max(1, n_threads));
  }
  return to_numpy<i64>(std::move(sums), {centres.size(), 2});
}

const Binding binding([](nb::module_& module) {
  bind_loss(module, "squared_error", squared_error);
  bind_loss(module, "absolute_error", absolute_error);
  bind_loss(module, "huber", huber, "delta"_a);
  bind_loss(module, "poisson", poisson);
  bind_loss(module, "tweedie", tweedie, "power"_a);
  module.def("several_losses", several_losses, "y"_a, "scores"_a, "weights"_a.none(), "out"_a.noconvert().none(),
             "n_threads"_a, "units"_a.none());
  bind_loss(module, "pinball", pinball_at, "levels"_a);
  bind_loss(module, "log_loss", log_loss);
  bind_loss(module, "exponential", exponential);
  module.def("log_losses", log_loss_values, "y"_a, "scores"_a);
  module.def("group_quantiles", quantiles, "targets"_a, "scores"_a.none(), "as_sizes"_a, "weights"_a.none(), "groups"_a,
             "n_groups"_a, "level"_a, "n_threads"_a);
  module.def("clipped_sums", clipped, "targets"_a, "scores"_a, "weights"_a.none(), "groups"_a, "centres"_a, "reach"_a,
             "scale"_a, "n_threads"_a);
});

}  // namespace
}  // namespace weald
