// The compiler's vector types, as wide as the instruction set allows. The only file with intrinsics.
//
// Every path must give the same bits, so lanes are never added to each other: the order would depend on the width.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/types.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace weald {

#if defined(__AVX512BW__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};
template <class T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::type;
using Doubles = Vector<double>;
using Longs = Vector<i64>;
using Bytes = Vector<i8>;

template <class T, int Lanes = kLanes<T>>
Vector<T, Lanes> load(const T* from) {
  Vector<T, Lanes> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class T, class V>
void store(T* to, V vector) {
  std::memcpy(static_cast<void*>(to), &vector, sizeof vector);
}

template <class T>
Vector<T> broadcast(T value) {
  return value - Vector<T>{};
}

template <class T>
Vector<T> lane_numbers() {
  Vector<T> numbers{};
  for (int i = 0; i < kLanes<T>; i++) numbers[i] = i;
  return numbers;
}

template <class V>
V larger(V a, V b) {
  return a > b ? a : b;
}

template <class V>
V smaller(V a, V b) {
  return a < b ? a : b;
}

// One bit for each byte of a comparison's result.
template <class Mask>
u64 byte_bits(Mask mask) {
#if defined(__AVX512BW__)
  return _mm512_movepi8_mask((__m512i)mask);
#elif defined(__AVX2__)
  return u32(_mm256_movemask_epi8((__m256i)mask));
#elif defined(__x86_64__)
  return _mm_movemask_epi8((__m128i)mask);
#elif defined(__aarch64__)
  uint8x16_t bits = (uint8x16_t)mask & uint8x16_t{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  return vaddv_u8(vget_low_u8(bits)) | vaddv_u8(vget_high_u8(bits)) << 8;
#else
  u64 bits = 0;
  for (int i = 0; i < kVectorBytes; i++) bits |= u64(((Bytes)mask)[i] & 1) << i;
  return bits;
#endif
}

// Folds the lanes with `larger` or `smaller`, for which the order does not matter.
template <class T, int Lanes = kLanes<T>, class Pick>
T fold_lanes(Vector<T, Lanes> vector, Pick pick) {
  if constexpr (Lanes == 2) {
    return pick(vector[0], vector[1]);
  } else {
    Vector<T, Lanes / 2> halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return fold_lanes<T, Lanes / 2>(pick(halves[0], halves[1]), pick);
  }
}

template <class T>
T largest_lane(Vector<T> vector) {
  return fold_lanes<T>(vector, [](auto a, auto b) { return larger(a, b); });
}

template <class T>
T smallest_lane(Vector<T> vector) {
  return fold_lanes<T>(vector, [](auto a, auto b) { return smaller(a, b); });
}

// The first position in [begin, end) whose score is within `tolerance` of the highest, or -1 if no score exceeds
// `floor`. `scores_at(i)` gives the scores from position i on; they are left in `scores`.
template <class T, class Scores>
int first_best(int begin, int end, T floor, T tolerance, T* scores, Scores scores_at) {
  Vector<T> top = broadcast(floor);
  int i = begin;
  for (; i + kLanes<T> <= end; i += kLanes<T>) {
    Vector<T> some = scores_at(i);
    store(scores + i, some);
    top = larger(some, top);
  }
  if (i < end) {
    Vector<T> some = lane_numbers<T>() < T(end - i) ? scores_at(i) : top;
    store(scores + i, some);
    top = larger(some, top);
  }
  if (!byte_bits(top > floor)) return -1;
  T enough = largest_lane<T>(top) - tolerance;
  for (i = begin;; i += kLanes<T>)
    if (u64 bits = byte_bits(load(scores + i) >= enough)) return i + std::countr_zero(bits) / sizeof(T);
}

inline void pause_briefly() {
#if defined(__x86_64__)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace weald
