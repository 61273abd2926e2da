#include <utility>

#include "bindings/arrays.hpp"
#include "support/pool.hpp"

namespace {
thread_local PyObject* watcher = nullptr;
}

// The extra step lets the name expand before it is pasted.
#define DEFINE_MODULE(name) NB_MODULE(name, module)

DEFINE_MODULE(WEALD_MODULE) {
  using namespace weald;
  // Daemon threads and tracebacks may hold kernel objects at exit, which is no leak.
  nb::set_leak_warnings(false);
  check_for_interrupt = [] {
    nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (watcher) nb::borrow(watcher)();
  };
  module.def("checkpoint", checkpoint);
  auto watch = [](nb::object callback) {
    nb::steal(std::exchange(watcher, callback.is_none() ? nullptr : callback.release().ptr()));
  };
  module.def("watch", watch, "callback"_a.none());
  // Calls `work`, and returns its result and each of its parallel steps as (threads, seconds of each task).
  module.def("trace", [](nb::callable work) {
    std::vector<TracedStep> steps;
    std::unique_ptr<void, decltype([](void*) { trace_steps(nullptr); })> stops(&steps);
    trace_steps(&steps);
    nb::object result = work();
    nb::list found;
    for (TracedStep& step : steps) found.append(nb::make_tuple(step.n_threads, to_numpy(std::move(step.tasks))));
    return nb::make_tuple(result, found);
  });
  for (Binding::Bind bind : Binding::all()) bind(module);
}
