// Says which instruction sets this processor has, before any code that needs one is loaded.
#include <nanobind/nanobind.h>

NB_MODULE(_cpu, module) {
  nanobind::list paths;
  paths.append("baseline");
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    paths.append("avx2");
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
      paths.append("avx512");
  }
#endif
  module.attr("paths") = paths;
}
