#include "bindings/arrays.hpp"
#include "grow/boost/coordinate_descent.hpp"
#include "grow/boost/gradient_grower.hpp"
#include "grow/boost/settle_steps.hpp"

namespace weald {
namespace {

// Holds on to the arrays that the grower points into.
struct HeldGrower : GradientGrower {
  HeldGrower(const BinnedTable& table, Optional<const double> weights, bool are_repeats, Optional<const bool> held_out,
             const Limits& limits, const Penalties& penalties, int n_threads)
      : GradientGrower(table,
                       {data_of(weights, table.n_rows()), weights && are_repeats, data_of(held_out, table.n_rows())},
                       limits, penalties, std::max(1, n_threads)),
        weights_(weights),
        held_out_(held_out) {
    require(penalties.monotone.empty() || penalties.monotone.size() == table.n_features(),
            "each feature needs a direction");
  }

  nb::tuple grow_tree(Array<double> derivatives, double share_of_rows, u64 seed) {
    require(uintptr_t(derivatives.data()) % alignof(Sums) == 0, "the derivatives are not aligned");
    require(share_of_rows > 0 && share_of_rows <= 1, "the share of rows is out of range");
    {
      nb::gil_scoped_release released;
      grow(data_of(derivatives, 2 * size_t(n_rows())), share_of_rows, seed);
    }
    return to_numpy(tree());
  }

  void add_values(Array<const double> values, double rate, Array<double> scores) const {
    WithoutGilIfLarge released(n_rows());
    TreeView view = tree().view();
    view.values = data_of(values, view.nodes.size());
    rows().add_leaf_values(view, rate, data_of(scores, n_rows()));
  }

  nb::object leaves() const {
    std::vector<i32> found(n_rows(), tree().nodes.size());
    rows().write_leaves(tree().view(), found.data());
    return to_numpy(std::move(found));
  }

 private:
  Optional<const double> weights_;
  Optional<const bool> held_out_;
};

void settle(nb::handle tree, const Penalties& penalties, Array<double> steps) {
  std::span nodes = views_of(nb::make_tuple(tree), std::numeric_limits<i32>::max())[0].nodes;
  settle_steps(nodes, penalties, data_of(steps, nodes.size()));
}

void fit_linear(nb::handle columns, Array<const double> means, Array<const double> weights, double l1, double l2,
                Array<double> residuals, Array<double> coefficients) {
  MatrixArgument X(columns);
  require(X.column_starts && X.is_double && means.size() == X.n_features, "the design must be sparse float64");
  nb::gil_scoped_release released;
  descend({X.column_starts, X.row_numbers, static_cast<const double*>(X.values), span_of(means)},
          data_of(weights, X.n_rows), l1, l2, data_of(residuals, X.n_rows), data_of(coefficients, X.n_features));
}

const Binding binding([](nb::module_& module) {
  module.def("settle_steps", settle, "tree"_a, "penalties"_a, "steps"_a.noconvert());
  module.def("descend", fit_linear, "design"_a, "means"_a, "weights"_a, "l1"_a, "l2"_a, "residuals"_a.noconvert(),
             "coefficients"_a.noconvert());
  nb::class_<Penalties>(module, "Penalties")
      .def(nb::init<double, double, double, std::vector<i8>>(), nb::kw_only(), "l1"_a = 0.0, "l2"_a = 0.0,
           "max_step"_a = kInfinity, "monotone"_a = std::vector<i8>());
  nb::class_<GradientGrower>(module, "_GradientGrower");  // as SharedGrower takes it
  nb::class_<HeldGrower, GradientGrower>(module, "GradientGrower")
      .def(nb::init<const BinnedTable&, Optional<const double>, bool, Optional<const bool>, const Limits&,
                    const Penalties&, int>(),
           "table"_a, nb::kw_only(), "weights"_a.none(), "are_repeats"_a, "held_out"_a.none(), "limits"_a,
           "penalties"_a, "n_threads"_a, nb::keep_alive<1, 2>())
      .def("grow", &HeldGrower::grow_tree, "derivatives"_a.noconvert(), "share_of_rows"_a, "seed"_a)
      .def("add_values", &HeldGrower::add_values, "values"_a, "rate"_a, "scores"_a.noconvert())
      .def("leaves", &HeldGrower::leaves);
});

}  // namespace
}  // namespace weald
