// Says which instruction sets this processor has, before any code that needs one is loaded.
#include <nanobind/nanobind.h>

#include "support/cpu.hpp"

NB_MODULE(_cpu, module) {
  nanobind::list paths;
  paths.append("baseline");
  if (weald::has_avx2()) paths.append("avx2");
  if (weald::has_avx512()) paths.append("avx512");
  module.attr("paths") = paths;
}
