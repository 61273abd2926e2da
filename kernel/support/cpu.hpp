// Which instruction sets this processor has.
#pragma once

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace weald {

#if defined(__x86_64__)
// The processor must have the `features`, and the system must keep the `registers`. __builtin_cpu_supports would ask
// the same, but some toolchains for Windows make it always say no.
inline bool supports(unsigned features, unsigned registers) {
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return false;
  asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & registers) == registers && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & features) == features;
}

inline bool has_avx2() { return supports(bit_AVX2 | bit_BMI | bit_BMI2, 0x06); }
inline bool has_avx512() {
  return has_avx2() && supports(bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL, 0xe6);
}
#else
inline bool has_avx2() { return false; }
inline bool has_avx512() { return false; }
#endif

}  // namespace weald
