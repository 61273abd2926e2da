#include "bindings/arrays.hpp"
#include "grow/boost/gradient_grower.hpp"

namespace weald {
namespace {

// Holds on to the arrays that the grower points into.
struct HeldGrower : GradientGrower {
  HeldGrower(const BinnedTable& table, Optional<const double> weights, bool are_repeats, Optional<const bool> held_out,
             const Limits& limits, const Penalties& penalties, int n_threads)
      : GradientGrower(table, {data_of(weights, table.n_rows()), weights && are_repeats, data_of(held_out, table.n_rows())},
                       limits, penalties, std::max(1, n_threads)),
        weights_(weights), held_out_(held_out) {
    require(penalties.monotone.empty() || penalties.monotone.size() == table.n_features(), "each feature needs a direction");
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

const Binding binding([](nb::module_& module) {
  nb::class_<Penalties>(module, "Penalties")
      .def(nb::init<double, double, double, std::vector<i8>>(), nb::kw_only(), "l1"_a = 0.0, "l2"_a = 0.0,
           "max_step"_a = kInfinity, "monotone"_a = std::vector<i8>());
  nb::class_<HeldGrower>(module, "GradientGrower")
      .def(nb::init<const BinnedTable&, Optional<const double>, bool, Optional<const bool>, const Limits&, const Penalties&, int>(),
           "table"_a, nb::kw_only(), "weights"_a.none(), "are_repeats"_a, "held_out"_a.none(), "limits"_a, "penalties"_a,
           "n_threads"_a, nb::keep_alive<1, 2>())
      .def("grow", &HeldGrower::grow_tree, "derivatives"_a.noconvert(), "share_of_rows"_a, "seed"_a)
      .def("add_values", &HeldGrower::add_values, "values"_a, "rate"_a, "scores"_a.noconvert())
      .def("leaves", &HeldGrower::leaves);
});

}  // namespace
}  // namespace weald
