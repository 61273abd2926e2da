#include "grow/boost/vector_leaves.hpp"

#include "bindings/arrays.hpp"

namespace weald {
namespace {

using Derivatives = nb::ndarray<const double, nb::shape<-1, -1, 2>, nb::c_contig, nb::device::cpu>;
using LeafSums = nb::ndarray<double, nb::shape<-1, -1, 2>, nb::c_contig, nb::device::cpu>;

// NumPy does not align its own arrays to a cache line.
nb::object empty_sketch(size_t n_rows) { return to_numpy<double>(Buffer<double>(n_rows * kSketch), {n_rows, kSketch}); }

void write_sketch(Derivatives derivatives, u64 seed, Array<double> out, int n_threads) {
  double* to = data_of(out, derivatives.shape(1) * kSketch);
  WithoutGilIfLarge released(derivatives.size());
  sketch(derivatives.data(), derivatives.shape(0), derivatives.shape(1), seed, to, n_threads);
}

void add_rows(Derivatives derivatives, Array<const i32> leaves, Optional<const double> weights, LeafSums sums,
              int n_threads) {
  size_t n_rows = derivatives.shape(1), n_groups = sums.shape(1);
  std::span groups(data_of(leaves, n_rows), n_rows);
  require(sums.shape(0) == derivatives.shape(0), "the sums need a row for each output");
  require(std::ranges::all_of(groups, [=](u32 group) { return group < n_groups; }), "a leaf is out of range");
  WithoutGilIfLarge released(derivatives.size());
  add_to_leaves(derivatives.data(), sums.shape(0), groups, n_groups, data_of(weights, n_rows), sums.data(), n_threads);
}

nb::object vector_steps(nb::handle tree, LeafSums sums, const Penalties& penalties) {
  std::span nodes = views_of(nb::make_tuple(tree), std::numeric_limits<i32>::max())[0].nodes;
  require(sums.shape(1) == nodes.size() + 1, "the sums need a column for each node, and one more");
  std::vector<double> steps(nodes.size() * sums.shape(0));
  write_vector_steps(nodes, sums.data(), sums.shape(0), penalties, steps.data());
  return to_numpy<double>(std::move(steps), {nodes.size(), sums.shape(0)});
}

const Binding binding([](nb::module_& module) {
  module.def("empty_sketch", empty_sketch, "n_rows"_a);
  module.def("write_sketch", write_sketch, "derivatives"_a, "seed"_a, "out"_a.noconvert(), "n_threads"_a);
  module.def("add_to_leaves", add_rows, "derivatives"_a, "leaves"_a, "weights"_a.none(), "sums"_a.noconvert(),
             "n_threads"_a);
  module.def("vector_steps", vector_steps, "tree"_a, "sums"_a.noconvert(), "penalties"_a);
});

}  // namespace
}  // namespace weald
