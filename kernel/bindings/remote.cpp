#include "bindings/arrays.hpp"
#include "grow/remote/shared_grower.hpp"

namespace weald {
namespace {

// Its communicator is a Python function, which is given a view of the numbers.
class HeldSharedGrower final : Communicator {
 public:
  HeldSharedGrower(GradientGrower& local, const BinnedTable& table, u64 first_row, u64 n_table_rows,
                   double table_weight, nb::callable function, int n_threads)
      : function_(std::move(function)),
        grower_(local, table, {first_row, n_table_rows, table_weight}, *this, std::max(1, n_threads)) {}

  nb::tuple grow(Array<double> derivatives, double share_of_rows, u64 seed) {
    require(uintptr_t(derivatives.data()) % alignof(Sums) == 0, "the derivatives are not aligned");
    Tree tree;
    {
      nb::gil_scoped_release released;
      tree = grower_.grow(data_of(derivatives, 2 * size_t(grower_.n_rows())), share_of_rows, seed);
    }
    return to_numpy(std::move(tree));
  }

 private:
  void allreduce(std::span<i64> numbers) override { call_with(numbers); }
  void allreduce(std::span<double> numbers) override { call_with(numbers); }

  template <class T>
  void call_with(std::span<T> numbers) {
    nb::gil_scoped_acquire gil;
    function_(nb::ndarray<nb::numpy, T>(numbers.data(), {numbers.size()}, nb::find(this)).cast());
  }

  nb::callable function_;
  SharedGrower grower_;
};

const Binding binding([](nb::module_& module) {
  nb::class_<HeldSharedGrower>(module, "SharedGrower")
      .def(nb::init<GradientGrower&, const BinnedTable&, u64, u64, double, nb::callable, int>(), "local"_a, "table"_a,
           nb::kw_only(), "first_row"_a, "n_table_rows"_a, "table_weight"_a, "add_up"_a, "n_threads"_a,
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("grow", &HeldSharedGrower::grow, "derivatives"_a.noconvert(), "share_of_rows"_a, "seed"_a);
});

}  // namespace
}  // namespace weald
