#include <nanobind/stl/array.h>

#include "bindings/arrays.hpp"
#include "losses/concordance.hpp"
#include "losses/cox.hpp"
#include "losses/lambda_rank.hpp"

namespace weald {
namespace {

// A loss that is bound to some rows of a table. One thread at a time may call it.
template <class Loss>
struct Bound {
  Loss loss;
  size_t n_rows;

  double call(Array<const double> scores, Optional<double> out, int n_threads) {
    const double* given = data_of(scores, n_rows);
    double* derivatives = data_of(out, 2 * n_rows);
    require(std::all_of(given, given + n_rows, [](double score) { return std::isfinite(score); }),
            "a score is not finite: lower learning_rate, or raise l2_regularization");
    WithoutGilIfLarge released(8 * n_rows);
    return loss(given, derivatives, std::max(1, n_threads));
  }
};

template <class Loss, class... Own>
void bind(nb::module_& module, const char* name, auto... names) {
  auto make = [](Bound<Loss>* bound, Array<const double> first, Array<const double> second,
                 Optional<const double> weights, Array<const i64> rows, Own... own) {
    size_t n = first.size();
    require(std::ranges::all_of(span_of(rows), [=](u64 row) { return row < n; }), "a row is out of range");
    for (const double* values : {first.data(), data_of(second, n)})
      require(std::none_of(values, values + n, [](double x) { return std::isnan(x); }), "a target is NaN");
    std::vector<u32> own_rows(rows.data(), rows.data() + rows.size());
    new (bound) Bound<Loss>{{first.data(), second.data(), data_of(weights, n), std::move(own_rows), own...}, n};
  };
  nb::class_<Bound<Loss>>(module, name)
      .def("__init__", make, "first"_a, "second"_a, "weights"_a.none(), "rows"_a, names...)
      .def("__call__", &Bound<Loss>::call, "scores"_a, "out"_a.noconvert().none(), "n_threads"_a);
}

std::array<double, 2> concordant(Array<const i64> stages, Array<const i64> ranks, Array<const double> events,
                                 Array<const double> weights) {
  size_t n = stages.size();
  require(std::ranges::all_of(span_of(ranks), [=](u64 rank) { return rank < n; }), "a rank is out of range");
  return count_concordant(span_of(stages), data_of(ranks, n), data_of(events, n), data_of(weights, n));
}

const Binding binding([](nb::module_& module) {
  bind<CoxLoss>(module, "CoxLoss");
  bind<LambdaRank, u32>(module, "LambdaRank", "depth"_a);
  module.def("count_concordant", concordant, "stages"_a, "ranks"_a, "events"_a, "weights"_a);
});

}  // namespace
}  // namespace weald
