#include "bindings/arrays.hpp"
#include "support/pool.hpp"

// The extra step lets the name expand before it is pasted.
#define DEFINE_MODULE(name) NB_MODULE(name, module)

DEFINE_MODULE(WEALD_MODULE) {
  using namespace weald;
  // Daemon threads and tracebacks may hold kernel objects at exit, which is no leak.
  nb::set_leak_warnings(false);
  check_for_interrupt = [] {
    nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  for (Binding::Bind bind : Binding::all()) bind(module);
}
