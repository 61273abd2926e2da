#include <nanobind/stl/pair.h>

#include "bindings/arrays.hpp"
#include "pack/columns.hpp"

namespace weald {
namespace {

using Planes = nb::ndarray<const u8, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

nb::list trees_to_columns(nb::tuple trees, size_t n_features) {
  std::vector<TreeView> views = views_of(trees, n_features);
  std::vector<std::span<const double>> impurities;
  for (size_t t = 0; t < views.size(); t++) {
    require(views[t].values, "sparse values have columns of their own");
    impurities.push_back(contents_of<double>(trees[t][2]));
    require(impurities[t].empty() || impurities[t].size() == views[t].nodes.size(), "every node needs its impurity");
  }
  Columns<std::vector<u64>> columns;
  {
    nb::gil_scoped_release released;
    columns = to_columns(views, impurities);
  }
  nb::list arrays;
  for (std::vector<u64>& column : columns) arrays.append(to_numpy(std::move(column)));
  return arrays;
}

nb::list trees_from_columns(const std::vector<std::pair<Planes, Array<const u64>>>& stored,
                            Optional<const i32> n_levels, int n_threads) {
  require(stored.size() == kColumnCount, "the number of columns is wrong");
  Columns<StoredColumn> columns;
  for (int name = 0; name < kColumnCount; name++) {
    auto& [planes, dictionary] = stored[name];
    require(planes.shape(0) <= sizeof(u64), "a column has too many planes");
    columns[name] = {planes.data(), planes.shape(0), planes.shape(1), span_of(dictionary)};
  }
  std::vector<Tree> trees;
  {
    nb::gil_scoped_release released;
    trees = from_columns(columns, n_levels ? std::optional(span_of(*n_levels)) : std::nullopt, n_threads);
  }
  nb::list arrays;
  for (Tree& tree : trees) arrays.append(to_numpy(std::move(tree)));
  return arrays;
}

const Binding binding([](nb::module_& module) {
  module.def("trees_to_columns", trees_to_columns, "trees"_a, "n_features"_a);
  module.def("trees_from_columns", trees_from_columns, "columns"_a, "n_levels"_a.none(), "n_threads"_a);
});

}  // namespace
}  // namespace weald
