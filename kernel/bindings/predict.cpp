#include "bindings/arrays.hpp"
#include "predict/predictor.hpp"

namespace weald {
namespace {

struct HeldPredictor : Predictor {
  HeldPredictor(nb::tuple trees, Array<const double> weights, Array<const i32> outputs, Array<const double> offset,
                size_t n_features)
      : Predictor(views_of(trees, n_features), span_of(weights), span_of(outputs), span_of(offset), n_features),
        held_(trees) {}

  // Calls `method` on a new array of `width` numbers a row.
  template <class T, class Method>
  nb::object fill(nb::handle X, size_t width, Method method, int n_threads) const {
    MatrixArgument matrix(X);
    require(matrix.n_features == n_features(), "X has the wrong number of features");
    Buffer<T> out(matrix.n_rows * width);
    {
      std::optional<nb::gil_scoped_release> released;  // for one row, taking the lock back would be the slow part
      if (matrix.n_rows > 1) released.emplace();
      (this->*method)(matrix, out.data(), n_threads);
    }
    return to_numpy<T>(std::move(out), {matrix.n_rows, width});
  }

  nb::object sums(nb::handle X, int n_threads) const {
    return fill<double>(X, n_outputs(), &Predictor::sum, n_threads);
  }
  nb::object leaves(nb::handle X, int n_threads) const {
    return fill<i32>(X, n_trees(), &Predictor::find_leaves, n_threads);
  }

 private:
  nb::tuple held_;
};

const Binding binding([](nb::module_& module) {
  nb::class_<HeldPredictor>(module, "Predictor")
      .def(nb::init<nb::tuple, Array<const double>, Array<const i32>, Array<const double>, size_t>(), "trees"_a,
           "weights"_a, "outputs"_a, "offset"_a, "n_features"_a)
      .def("sums", &HeldPredictor::sums, "X"_a, "n_threads"_a)
      .def("leaves", &HeldPredictor::leaves, "X"_a, "n_threads"_a);
});

}  // namespace
}  // namespace weald
