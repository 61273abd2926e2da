#include "bindings/arrays.hpp"
#include "losses/links.hpp"

namespace weald {
namespace {

template <Doubles (*Function)(Doubles)>
nb::object each(Array<const double> x) {
  size_t n = x.size();
  Buffer<double> out(n);
  for (size_t i = 0; i < n; i += kLanes<double>) store(&out[i], Function(gather(x.data() + i, 1, n - i)));
  return to_numpy<double>(std::move(out), {n});
}

nb::object logistic(Array<const double> scores) {
  size_t n = scores.size();
  Buffer<double> out(2 * n);
  for (size_t i = 0; i < n; i += kLanes<double>) {
    Logistic p(gather(scores.data() + i, 1, n - i));
    scatter(&out[2 * i], 2, n - i, p.no);
    scatter(&out[2 * i + 1], 2, n - i, p.yes);
  }
  return to_numpy<double>(std::move(out), {n, 2});
}

nb::object softmax_rows(Array<const double> scores) {
  require(scores.ndim() == 2, "scores need a row a case and a column a class");
  size_t n = scores.shape(0), width = scores.shape(1);
  Buffer<double> out(n * width);
  Buffer<Doubles> some(width);
  for (size_t i = 0; i < n; i += kLanes<double>) {
    for (size_t k = 0; k < width; k++) some[k] = gather(scores.data() + i * width + k, width, n - i);
    softmax(some.data(), width);
    for (size_t k = 0; k < width; k++) scatter(&out[i * width + k], width, n - i, some[k]);
  }
  return to_numpy<double>(std::move(out), {n, width});
}

const Binding binding([](nb::module_& module) {
  module.def("exp", each<exp_of>);
  module.def("log", each<log_of>);
  module.def("logistic", logistic);
  module.def("softmax", softmax_rows);
});

}  // namespace
}  // namespace weald
