#include "bindings/arrays.hpp"
#include "grow/boost/coordinate_descent.hpp"
#include "grow/boost/gradient_grower.hpp"
#include "grow/boost/settle_steps.hpp"
#include "grow/rows/cluster_rows.hpp"
#include "grow/rows/dense_rows.hpp"

namespace weald {
namespace {

struct Cluster {
  Cluster(u64 first_row, u64 n_table_rows, double table_weight, nb::callable function)
      : portion{first_row, n_table_rows, table_weight}, allreduce(std::move(function)) {}
  Portion portion;
  nb::callable allreduce;
};

// A grower with its row stores. It holds on to the arrays that they point into.
class HeldGrower final : Communicator {
 public:
  HeldGrower(const BinnedTable& table, Optional<const double> weights, bool are_repeats, Optional<const bool> held_out,
             const Limits& limits, const Penalties& penalties, int n_threads, std::optional<Cluster> cluster)
      : n_rows_(table.n_rows()),
        n_threads_(std::max(1, n_threads)),
        weights_(weights),
        held_out_(held_out),
        cluster_(std::move(cluster)),
        rows_(table, {data_of(weights, n_rows_), weights && are_repeats, data_of(held_out, n_rows_)}, n_threads_),
        all_rows_(cluster_ ? new ClusterRows(rows_, table.all_bins(), *this, n_threads_) : nullptr),
        grower_(all_rows_ ? *all_rows_ : rows_, table.all_bins(), portion(), limits, penalties, n_threads_) {
    require(penalties.monotone.empty() || penalties.monotone.size() == table.n_features(),
            "each feature needs a direction");
  }

  nb::tuple grow(Array<double> derivatives, double share_of_rows, u64 seed) {
    require(uintptr_t(derivatives.data()) % alignof(Sums) == 0, "the derivatives are not aligned");
    require(share_of_rows > 0 && share_of_rows <= 1, "the share of rows is out of range");
    rows_.set_derivatives(data_of(derivatives, 2 * n_rows_));
    {
      nb::gil_scoped_release released;
      grower_.grow(share_of_rows, seed);
    }
    return to_numpy(grower_.tree());
  }

  void add_values(Array<const double> values, double rate, Array<double> scores) const {
    WithoutGilIfLarge released(n_rows_);
    TreeView view = grower_.tree().view();
    view.values = data_of(values, view.nodes.size());
    rows_.add_leaf_values(view, rate, data_of(scores, n_rows_));
  }

  nb::object leaves() const {
    std::vector<i32> found(n_rows_, grower_.tree().nodes.size());
    rows_.write_leaves(grower_.tree().view(), found.data());
    return to_numpy(std::move(found));
  }

 private:
  Portion portion() const {
    if (!cluster_)
      return {0, n_rows_, weights_ ? std::accumulate(weights_->data(), weights_->data() + n_rows_, 0.0) : 0};
    require(cluster_->portion.first_row + n_rows_ <= cluster_->portion.n_table_rows, "the rows run past the table");
    require(weights_ || !cluster_->portion.table_weight, "the table has a weight, but its rows have none");
    return cluster_->portion;
  }

  void allreduce(std::span<i64> numbers) override { call_with(numbers); }
  void allreduce(std::span<double> numbers) override { call_with(numbers); }

  // Python is given a view, which keeps this object and so the numbers alive.
  template <class T>
  void call_with(std::span<T> numbers) {
    nb::gil_scoped_acquire gil;
    cluster_->allreduce(nb::ndarray<nb::numpy, T>(numbers.data(), {numbers.size()}, nb::find(this)).cast());
  }

  size_t n_rows_;
  int n_threads_;
  Optional<const double> weights_;
  Optional<const bool> held_out_;
  std::optional<Cluster> cluster_;
  DenseRows rows_;
  std::unique_ptr<RowStore> all_rows_;  // null on one machine
  GradientGrower grower_;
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
  nb::class_<Cluster>(module, "Cluster")
      .def(nb::init<u64, u64, double, nb::callable>(), nb::kw_only(), "first_row"_a, "n_table_rows"_a, "table_weight"_a,
           "allreduce"_a);
  nb::class_<HeldGrower>(module, "GradientGrower")
      .def(nb::init<const BinnedTable&, Optional<const double>, bool, Optional<const bool>, const Limits&,
                    const Penalties&, int, std::optional<Cluster>>(),
           "table"_a, nb::kw_only(), "weights"_a.none(), "are_repeats"_a, "held_out"_a.none(), "limits"_a,
           "penalties"_a, "n_threads"_a, "cluster"_a = nb::none(), nb::keep_alive<1, 2>())
      .def("grow", &HeldGrower::grow, "derivatives"_a.noconvert(), "share_of_rows"_a, "seed"_a)
      .def("add_values", &HeldGrower::add_values, "values"_a, "rate"_a, "scores"_a.noconvert())
      .def("leaves", &HeldGrower::leaves);
});

}  // namespace
}  // namespace weald
