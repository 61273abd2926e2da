#include "bindings/arrays.hpp"
#include "grow/boost/coordinate_descent.hpp"
#include "grow/boost/gradient_grower.hpp"
#include "grow/rows/cluster_rows.hpp"
#include "grow/rows/dense_rows.hpp"
#include "grow/rows/sparse_rows.hpp"

namespace weald {
namespace {

struct Cluster {
  Cluster(u64 first_row, u64 n_table_rows, double table_weight, nb::callable function)
      : portion{first_row, n_table_rows, table_weight}, allreduce(std::move(function)) {}
  Portion portion;
  nb::callable allreduce;
};

void add_by_index(const double* __restrict table, const i32* indices, std::span<double> sums) {
#pragma GCC unroll 4
  for (size_t i = 0; i < sums.size(); i++) sums[i] += table[indices[i]];
}

// A grower with its row stores. It holds on to the arrays that they point into.
template <int Width>
class HeldGrower final : Communicator {
 public:
  HeldGrower(const BinnedTable& table, Optional<const double> weights, bool are_repeats, double observations,
             Optional<const bool> held_out, const Limits& limits, const Penalties& penalties, int n_threads,
             std::optional<Cluster> cluster)
      : n_rows_(table.n_rows()),
        n_threads_(std::max(1, n_threads)),
        weights_(weights),
        held_out_(held_out),
        cluster_(std::move(cluster)),
        rows_(make_rows(table, {data_of(weights, n_rows_), weights && are_repeats, weights ? observations : 0,
                                data_of(held_out, n_rows_)})),
        all_rows_(cluster_ ? new ClusterRows<Width>(*rows_, table.all_bins(), *this, n_threads_) : nullptr),
        grower_(all_rows_ ? *all_rows_ : *rows_, table.all_bins(), portion(), weights && are_repeats, limits, penalties,
                n_threads_) {
    require(penalties.monotone.empty() || penalties.monotone.size() == table.n_features(),
            "each feature needs a direction");
    size_t n_grouped = penalties.interactions.n_features();
    require(n_grouped == 0 || n_grouped == table.n_features(), "each feature needs its groups");
  }

  void set_limits(const Limits& limits) { grower_.set_limits(limits); }

  nb::tuple grow(Array<double> derivatives, double share_of_rows, u64 seed) {
    require(uintptr_t(derivatives.data()) % alignof(Sums<Width>) == 0, "the derivatives are not aligned");
    require(share_of_rows > 0 && share_of_rows <= 1, "the share of rows is out of range");
    rows_->set_derivatives(data_of(derivatives, Width * n_rows_));
    {
      nb::gil_scoped_release released;
      grower_.grow(share_of_rows, seed);
    }
    return to_numpy(grower_.tree());
  }

  // `values` have a row for each node, and `scores` a row for each of their columns.
  void add_values(Array<const double> values, double rate, Array<double> scores) const {
    size_t n_nodes = grower_.tree().nodes.size(), width = scores.size() / n_rows_;
    require(n_nodes > 0, "no tree has been grown");
    const double* by_node = data_of(values, n_nodes * width);
    double* out = data_of(scores, width * n_rows_);
    WithoutGilIfLarge released(scores.size());
    // Each output's steps lie twice about a middle, so that a leaf's complement finds them too.
    std::vector<double> steps(2 * n_nodes * width);
    auto steps_of = [&](size_t k) { return steps.data() + (2 * k + 1) * n_nodes; };
    for (size_t k = 0; k < width; k++)
      for (i64 at = 0; at < i64(n_nodes); at++) steps_of(k)[at] = steps_of(k)[~at] = rate * by_node[at * width + k];
    parallel_blocks(n_rows_, kBlockRows, n_threads_, [&](size_t begin, size_t end, int) {
      for (size_t k = 0; k < width; k++)
        add_by_index(steps_of(k), rows_->leaves() + begin, {out + k * n_rows_ + begin, end - begin});
    });
  }

  void write_leaves(Array<i32> out) const {
    i32 *to = data_of(out, n_rows_), none = grower_.tree().nodes.size();
    WithoutGilIfLarge released(n_rows_);
    parallel_blocks(n_rows_, kBlockRows, n_threads_, [=, leaves = rows_->leaves()](size_t begin, size_t end, int) {
      for (size_t row = begin; row < end; row++) to[row] = leaves[row] < 0 ? none : leaves[row];
    });
  }

 private:
  std::unique_ptr<LocalRows<Width>> make_rows(const BinnedTable& table, RowWeights weights) const {
    if (table.sparse()) return std::make_unique<SparseRows<Width>>(table, weights, n_threads_);
    return std::make_unique<DenseRows<Width>>(table, weights, n_threads_);
  }

  Portion portion() const {
    if (!cluster_)
      return {0, n_rows_, weights_ ? std::accumulate(weights_->data(), weights_->data() + n_rows_, 0.0) : 0};
    require(cluster_->portion.first_row + n_rows_ <= cluster_->portion.n_table_rows, "the rows run past the table");
    require(weights_ || !cluster_->portion.table_weight, "the table has a weight, but its rows have none");
    return cluster_->portion;
  }

  void allreduce(std::span<i64> numbers) override { call_with(numbers); }
  void allreduce(std::span<double> numbers) override { call_with(numbers); }
  void allreduce_largest(std::span<double> numbers) override { call_with(numbers, "maximum"); }

  // Python is given a view, which keeps this object and so the numbers alive.
  template <class T>
  void call_with(std::span<T> numbers, const char* operation = "add") {
    nb::gil_scoped_acquire gil;
    cluster_->allreduce(nb::ndarray<nb::numpy, T>(numbers.data(), {numbers.size()}, nb::find(this)).cast(),
                        nb::module_::import_("numpy").attr(operation));
  }

  size_t n_rows_;
  int n_threads_;
  Optional<const double> weights_;
  Optional<const bool> held_out_;
  std::optional<Cluster> cluster_;
  std::unique_ptr<LocalRows<Width>> rows_;
  std::unique_ptr<RowStore<Width>> all_rows_;  // null on one machine
  GradientGrower<Width> grower_;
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

template <int Width>
void bind_grower(nb::module_& module, const char* name) {
  nb::class_<HeldGrower<Width>>(module, name)
      .def(nb::init<const BinnedTable&, Optional<const double>, bool, double, Optional<const bool>, const Limits&,
                    const Penalties&, int, std::optional<Cluster>>(),
           "table"_a, nb::kw_only(), "weights"_a.none(), "are_repeats"_a, "observations"_a = 0.0, "held_out"_a.none(),
           "limits"_a, "penalties"_a, "n_threads"_a, "cluster"_a = nb::none(), nb::keep_alive<1, 2>())
      .def("set_limits", &HeldGrower<Width>::set_limits, "limits"_a)
      .def("grow", &HeldGrower<Width>::grow, "derivatives"_a.noconvert(), "share_of_rows"_a, "seed"_a)
      .def("add_values", &HeldGrower<Width>::add_values, "values"_a, "rate"_a, "scores"_a.noconvert())
      .def("write_leaves", &HeldGrower<Width>::write_leaves, "out"_a.noconvert());
}

const Binding binding([](nb::module_& module) {
  module.def("settle_steps", settle, "tree"_a, "penalties"_a, "steps"_a.noconvert());
  module.def("descend", fit_linear, "design"_a, "means"_a, "weights"_a, "l1"_a, "l2"_a, "residuals"_a.noconvert(),
             "coefficients"_a.noconvert());
  using Groups = std::vector<Interactions::Open>;
  nb::class_<Penalties>(module, "Penalties")
      .def(nb::init<double, double, double, std::vector<i8>, Groups>(), nb::kw_only(), "l1"_a = 0.0, "l2"_a = 0.0,
           "max_step"_a = kInfinity, "monotone"_a = std::vector<i8>(), "interactions"_a = Groups());
  nb::class_<Cluster>(module, "Cluster")
      .def(nb::init<u64, u64, double, nb::callable>(), nb::kw_only(), "first_row"_a, "n_table_rows"_a, "table_weight"_a,
           "allreduce"_a);
  bind_grower<kScalar>(module, "GradientGrower");
  bind_grower<kSketch>(module, "SketchGrower");
});

}  // namespace
}  // namespace weald
