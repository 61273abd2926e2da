#include "grow/cart/cart.hpp"

#include <nanobind/stl/string.h>

#include <map>

#include "bindings/arrays.hpp"

namespace weald {
namespace {

nb::list grow(const BinnedTable& table, Array<const double> targets, Optional<const double> weights,
              Optional<const double> repeats, u32 n_classes, const std::string& criterion, bool exact,
              bool fit_every_row, bool sparse_values, u32 features_per_tree, const Limits& limits, const Bag& bag,
              Array<const u64> seeds, Optional<i32> leaves, int n_threads, std::vector<i8> monotone) {
  static const std::map<std::string, Criterion> kCriteria{{"gini", Criterion::gini},
                                                          {"entropy", Criterion::entropy},
                                                          {"squared_error", Criterion::squared_error},
                                                          {"absolute_error", Criterion::absolute_error},
                                                          {"poisson", Criterion::poisson}};
  size_t n = table.n_rows();
  u32 n_targets = targets.ndim() == 2 ? targets.shape(1) : 1;
  require(n_targets == 1 || (n_targets > 1 && criterion == "squared_error" && monotone.empty()),
          "several targets need squared error, and no constraint");
  require(monotone.empty() || (monotone.size() == table.n_features() && n_classes <= 2), "the directions do not fit");
  CartTask task{data_of(targets, n * n_targets),
                data_of(weights, n),
                data_of(repeats, n),
                n_classes,
                n_targets > 1 ? Criterion::several_targets : kCriteria.at(criterion),
                exact,
                fit_every_row,
                sparse_values,
                features_per_tree,
                data_of(leaves, n),
                n_targets,
                monotone};
  auto is_class = [&](double y) { return y >= 0 && y < n_classes; };
  require(!n_classes || std::all_of(task.targets, task.targets + n, is_class), "a class number is out of range");
  require((n_classes > 0) == (task.criterion <= Criterion::entropy), "the criterion does not suit the target");
  require(n_classes || !sparse_values, "only class shares can be sparse");
  require(features_per_tree <= table.n_features(), "a subspace has more features than the table");
  require(bag.suits(n), "the bag is for another number of rows");
  require(!leaves || seeds.size() == 1, "only a lone tree can write its leaves");
  std::vector<Tree> trees;
  {
    nb::gil_scoped_release released;
    trees = grow_cart_trees(table, task, limits, bag, span_of(seeds), n_threads);
  }
  nb::list grown;
  for (Tree& tree : trees) grown.append(to_numpy(std::move(tree)));
  return grown;
}

void make_bag(Bag* bag, u32 n_draws, bool with_replacement, Optional<const double> given) {
  std::span<const double> chances = given ? span_of(*given) : std::span<const double>();
  double total = std::accumulate(chances.begin(), chances.end(), 0.0);
  bool are_usable = total > 0 && total < kInfinity && std::ranges::min(chances) >= 0;
  require(!given || (with_replacement && are_usable), "the rows' chances of being drawn are not usable");
  new (bag) Bag(n_draws, with_replacement, chances);
}

nb::object draw(const Bag& bag, u64 seed, u32 n_rows) {
  require(n_rows > 0 && bag.suits(n_rows), "the bag is for another number of rows");
  std::vector<u32> counts(n_rows);
  bag.draw(seed, counts);
  return to_numpy(std::move(counts));
}

const Binding binding([](nb::module_& module) {
  nb::class_<Limits>(module, "Limits")
      .def(nb::init<i32, i32, u32, u32, double, double, u32, double, bool, double>(), nb::kw_only(), "max_depth"_a = 0,
           "max_leaves"_a = 0, "min_rows_split"_a = 2, "min_rows_leaf"_a = 1, "min_weight_leaf"_a = 0.0,
           "min_gain"_a = 0.0, "max_features"_a = 0, "share_of_features"_a = 1.0, "random_thresholds"_a = false,
           "category_guard"_a = 0.0);
  nb::class_<Bag>(module, "Bag")
      .def("__init__", make_bag, "n_draws"_a = 0, "with_replacement"_a = false, "chances"_a = nb::none())
      .def_ro("n_draws", &Bag::n_draws)
      .def_ro("with_replacement", &Bag::with_replacement)
      .def("draw", draw, "seed"_a, "n_rows"_a);
  module.def("grow_cart_trees", grow, "table"_a, nb::kw_only(), "targets"_a, "weights"_a.none(), "repeats"_a.none(),
             "n_classes"_a, "criterion"_a, "exact"_a, "fit_every_row"_a, "sparse_values"_a = false,
             "features_per_tree"_a, "limits"_a, "bag"_a, "seeds"_a, "leaves"_a.noconvert().none(), "n_threads"_a,
             "monotone"_a = std::vector<i8>());
});

}  // namespace
}  // namespace weald
