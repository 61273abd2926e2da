#include "bindings/arrays.hpp"
#include "explain/shapley.hpp"

namespace weald {
namespace {

nb::tuple shapley_values(nb::tuple trees, Array<const double> weights, Array<const i32> outputs, size_t n_outputs,
                         nb::handle X, int n_threads, i32 fixed, bool is_known) {
  require(n_threads > 0, "there must be a thread");
  MatrixArgument matrix(X);
  std::vector<TreeView> views = views_of(trees, matrix.n_features);
  const double* weight = data_of(weights, views.size());
  const i32* first_output = data_of(outputs, views.size());
  std::vector<Term> terms;
  for (size_t t = 0; t < views.size(); t++)
    for (u32 column = 0; column < views[t].width; column++) {
      i64 output = i64(first_output[t]) + column;
      require(output < i64(n_outputs), "a tree adds to an output that does not exist");
      if (output >= 0) terms.push_back({views[t], column, u32(output), weight[t]});
    }
  Buffer<double> contributions(matrix.n_rows * matrix.n_features * n_outputs);
  std::vector<double> expected_values(n_outputs);
  {
    nb::gil_scoped_release released;
    add_shapley_values(terms, matrix, {fixed, is_known}, contributions.data(), expected_values, n_threads);
  }
  return nb::make_tuple(to_numpy<double>(std::move(contributions), {matrix.n_rows, matrix.n_features, n_outputs}),
                        to_numpy(std::move(expected_values)));
}

const Binding binding([](nb::module_& module) {
  module.def("shapley_values", &shapley_values, "trees"_a, "weights"_a, "outputs"_a, "n_outputs"_a, "X"_a,
             "n_threads"_a, "fixed"_a = -1, "is_known"_a = false);
});

}  // namespace
}  // namespace weald
