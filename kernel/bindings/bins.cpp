#include "data/bins.hpp"

#include "bindings/arrays.hpp"

namespace weald {
namespace {

std::vector<FeatureBins> bins_of(nb::handle X, Array<const i32> n_levels, Optional<const double> weights,
                                 size_t max_bins, int n_threads) {
  MatrixArgument matrix(X);
  require(max_bins >= 2, "a feature needs two bins or more");
  require(matrix.n_rows > 0 && matrix.n_rows < size_t(1) << 31, "one machine can fit 1 to 2,147,483,647 rows");
  nb::gil_scoped_release released;
  return choose_bins(matrix, data_of(n_levels, matrix.n_features), data_of(weights, matrix.n_rows), max_bins,
                     std::max(1, n_threads));
}

void make_bins(FeatureBins* self, Array<const double> lowest, Array<const double> highest, u32 n_levels,
               bool has_missing) {
  size_t size = lowest.size();
  require((size > 0) != (n_levels > 0), "a feature has either bins or levels");
  const double *low = lowest.data(), *high = data_of(highest, size);
  new (self) FeatureBins{{low, low + size}, {high, high + size}, n_levels, has_missing};
}

void make_table(BinnedTable* self, nb::handle X, std::vector<FeatureBins> bins, int n_threads, bool in_panels) {
  MatrixArgument matrix(X);
  nb::gil_scoped_release released;
  new (self) BinnedTable(matrix, std::move(bins), in_panels, n_threads);
}

size_t count_bins(const BinnedTable& table) {
  size_t n_bins = 0;
  for (const FeatureBins& bins : table.all_bins()) n_bins += bins.n_codes();
  return n_bins;
}

const Binding binding([](nb::module_& module) {
  nb::class_<FeatureBins>(module, "FeatureBins")
      .def("__init__", make_bins, "lowest"_a, "highest"_a, "n_levels"_a, "has_missing"_a)
      .def_prop_ro("lowest", [](const FeatureBins& bins) { return to_numpy(bins.lowest); })
      .def_prop_ro("highest", [](const FeatureBins& bins) { return to_numpy(bins.highest); })
      .def_ro("n_levels", &FeatureBins::n_levels)
      .def_ro("has_missing", &FeatureBins::has_missing);
  module.def("choose_bins", bins_of, "X"_a, "n_levels"_a, "weights"_a.none(), "max_bins"_a, "n_threads"_a);
  nb::class_<BinnedTable>(module, "BinnedTable")
      .def("__init__", make_table, "X"_a, "bins"_a, "n_threads"_a, "in_panels"_a = true)
      .def_prop_ro("n_rows", &BinnedTable::n_rows)
      .def_prop_ro("n_bins", count_bins)
      .def_prop_ro("is_sparse", [](const BinnedTable& table) { return table.sparse() != nullptr; })
      .def_prop_ro("n_features", &BinnedTable::n_features);
});

}  // namespace
}  // namespace weald
