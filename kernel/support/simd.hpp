// The compiler's vector types, as wide as the instruction set allows. The only file with intrinsics.
//
// Every path must give the same bits, so only `add_up` adds lanes to each other: its order ignores the width.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <tuple>
#include <utility>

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

// Adds `more` in the lanes where a comparison holds. Only AVX-512 picks lanes for free; elsewhere a mask is quicker.
template <class V, class Mask>
V add_where(Mask holds, V vector, V more) {
  if constexpr (kVectorBytes == 64) return holds ? vector + more : vector;
  return vector + (holds & more);
}

// `to` in the lanes where `bytes` equal `from` and `keys` are over `above`. Only the last two steps wait for `bytes`.
inline Bytes replace_where(Bytes bytes, Bytes from, Bytes keys, Bytes above, Bytes to) {
#if defined(__AVX512BW__)
  __mmask64 passes = _mm512_cmpgt_epi8_mask((__m512i)keys, (__m512i)above);
  __mmask64 moves = _mm512_mask_cmpeq_epi8_mask(passes, (__m512i)bytes, (__m512i)from);
  return (Bytes)_mm512_mask_mov_epi8((__m512i)bytes, moves, (__m512i)to);
#else
  return ((bytes == from) & (keys > above)) ? to : bytes;
#endif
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

// One bit for each lane of a comparison's result, whose lanes have 4 or 8 bytes.
template <class Mask>
u32 lane_bits(Mask mask) {
  constexpr int kBytes = sizeof(mask[0]);
#if defined(__AVX512BW__)
  return kBytes == 4 ? _mm512_movepi32_mask((__m512i)mask) : _mm512_movepi64_mask((__m512i)mask);
#elif defined(__AVX2__)
  return kBytes == 4 ? _mm256_movemask_ps((__m256)mask) : _mm256_movemask_pd((__m256d)mask);
#else
  u32 bits = 0;
  for (int i = 0; i < kVectorBytes / kBytes; i++) bits |= mask[i] & 1 << i;
  return bits;
#endif
}

inline u32 low_bits(size_t count) { return (u64(1) << std::min<size_t>(count, 32)) - 1; }

#if defined(__AVX2__) && !defined(__AVX512BW__)
// For each choice of lanes, the positions of their 4-byte words, a byte each. The places left over repeat the
// first lane whole: halves of it would make a number large enough to overflow a later sum.
template <int Words>
inline constexpr auto kChosenWords = [] {
  std::array<u64, 1 << 8 / Words> table;
  table.fill(Words == 2 ? 0x0100'0100'0100'0100 : 0);
  for (size_t bits = 0; bits < table.size(); bits++)
    for (u64 word = 8; word-- > 0;)
      if (bits >> word / Words & 1) table[bits] = table[bits] << 8 | word;
  return table;
}();
#endif

// Writes the lanes whose bits are set next to each other, and may overwrite as much as a whole vector would.
// It takes a full vector, or half of one with lanes of 4 bytes.
template <class T, class V>
void store_chosen(T* to, V vector, u32 bits) {
#if defined(__AVX512BW__)
  if constexpr (sizeof(V) == 32)
    store(to, _mm256_maskz_compress_epi32(bits, (__m256i)vector));
  else
    store(to, sizeof(T) == 4 ? _mm512_maskz_compress_epi32(bits, (__m512i)vector)
                             : _mm512_maskz_compress_epi64(bits, (__m512i)vector));
#elif defined(__AVX2__)
  __m128i words = _mm_cvtsi64_si128(kChosenWords<sizeof(T) / 4>[bits]);
  if constexpr (sizeof(V) == 16)
    store(to, _mm_permutevar_ps((__m128)vector, _mm_cvtepu8_epi32(words)));
  else
    store(to, _mm256_permutevar8x32_epi32((__m256i)vector, _mm256_cvtepu8_epi32(words)));
#else
  for (size_t i = 0; i < sizeof(V) / sizeof(T); i++) *to = vector[i], to += bits >> i & 1;
#endif
}

// Lane i is lane pick(i) of the two vectors laid end to end.
template <auto Pick, class V>
V shuffle(V first, V second) {
  return [&]<size_t... I>(std::index_sequence<I...>) {
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(first, second, Pick(I)...);
#else  // g++ 11
    return __builtin_shuffle(first, second, decltype(first < second){Pick(I)...});
#endif
  }(std::make_index_sequence<sizeof(V) / sizeof(first[0])>());
}

// Up to a vector of numbers that lie `stride` apart. The lanes past `count` are zero.
template <class T>
Doubles gather(const T* from, size_t stride, size_t count) {
  if (stride == 1 && count >= kLanes<double>) return __builtin_convertvector((load<T, kLanes<double>>(from)), Doubles);
  Doubles some{};
  for (size_t i = 0; i < std::min<size_t>(count, kLanes<double>); i++) some[i] = from[i * stride];
  return some;
}

inline void scatter(double* to, size_t stride, size_t count, Doubles some) {
  if (stride == 1 && count >= kLanes<double>) return store(to, some);
  for (size_t i = 0; i < std::min<size_t>(count, kLanes<double>); i++) to[i * stride] = some[i];
}

// Up to a vector of pairs, as their firsts and their seconds. The lanes past `count` are zero.
template <class T>
std::pair<Vector<T>, Vector<T>> gather_pairs(const T* from, size_t count) {
  if (count < kLanes<T>) {
    Vector<T> first{}, second{};
    for (size_t i = 0; i < count; i++) first[i] = from[2 * i], second[i] = from[2 * i + 1];
    return {first, second};
  }
  Vector<T> low = load(from), high = load(from + kLanes<T>);
  return {shuffle<[](size_t i) { return 2 * i; }>(low, high), shuffle<[](size_t i) { return 2 * i + 1; }>(low, high)};
}

// The lanes of two vectors in turn.
template <class V>
std::pair<V, V> interleave(V first, V second) {
  constexpr size_t kWidth = sizeof(V) / sizeof(first[0]);
  return {shuffle<[](size_t i) { return i / 2 + i % 2 * kWidth; }>(first, second),
          shuffle<[](size_t i) { return (kWidth + i) / 2 + i % 2 * kWidth; }>(first, second)};
}

template <class T, class V>
void store_pairs(T* to, V first, V second) {
  auto [low, high] = interleave(first, second);
  store(to, low), store(to + sizeof(V) / sizeof(T), high);
}

template <class T>
void scatter_pairs(T* to, size_t count, Vector<T> first, Vector<T> second) {
  if (count >= kLanes<T>) return store_pairs(to, first, second);
  for (size_t i = 0; i < count; i++) to[2 * i] = first[i], to[2 * i + 1] = second[i];
}

// Vectors laid end to end, with their two halves interleaved `times` times. Repeated, that transposes.
template <class V, size_t N>
[[gnu::always_inline]] inline std::array<V, N> riffle(std::array<V, N> vectors, int times) {
#pragma GCC unroll 4
  for (int time = 0; time < times; time++) {
    const std::array<V, N> before = vectors;
#pragma GCC unroll 4
    for (size_t i = 0; i < N / 2; i++)
      std::tie(vectors[2 * i], vectors[2 * i + 1]) = interleave(before[i], before[N / 2 + i]);
  }
  return vectors;
}

// Up to a vector of records of Width numbers, as a vector for each of those. The lanes past `count` are zero.
template <size_t Width, class T>
[[gnu::always_inline]] inline std::array<Vector<T>, Width> gather_planes(const T* from, size_t count) {
  if constexpr (Width == 2) {
    auto [first, second] = gather_pairs(from, count);
    return {first, second};
  }
  std::array<Vector<T>, Width> records{};
  count >= kLanes<T> ? std::memcpy(&records, from, sizeof records)
                     : std::memcpy(&records, from, count * Width * sizeof(T));
  return riffle(records, std::countr_zero(u32(kLanes<T>)));
}

template <class T, size_t Width>
[[gnu::always_inline]] inline void scatter_planes(T* to, size_t count, const std::array<Vector<T>, Width>& planes) {
  std::array records = riffle(planes, std::countr_zero(Width));
  if (count < kLanes<T>) return void(std::memcpy(to, &records, count * Width * sizeof(T)));
  for (size_t k = 0; k < Width; k++) store(to + k * kLanes<T>, records[k]);
}

// Folds the upper half of the lanes into the lower, again and again.
template <class T, int Lanes = kLanes<T>, class Pick>
T fold_lanes(Vector<T, Lanes> vector, Pick pick) {
  if constexpr (Lanes == 2) {
    return pick(T(vector[0]), T(vector[1]));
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

// Several sums over [0, n), where terms(i) gives an array of vectors for the positions from i on.
template <class T, class Terms>
auto add_up(u32 n, Terms terms) {
  constexpr size_t kParts = 64 / kVectorBytes, kSums = std::tuple_size_v<decltype(terms(0))>;
  Vector<T> parts[kSums][kParts] = {};
  for (u32 start = 0; start < n; start += kParts * kLanes<T>) {
    for (u32 part = 0, i = start; part < kParts && i < n; part++, i += kLanes<T>) {
      auto some = terms(i);
      auto is_inside = lane_numbers<T>() < T(n - i);
      for (size_t s = 0; s < kSums; s++) parts[s][part] += is_inside ? some[s] : 0;
    }
  }
  std::array<T, kSums> sums;
  for (size_t s = 0; s < kSums; s++) {
    for (size_t half = kParts / 2; half > 0; half /= 2)
      for (size_t part = 0; part < half; part++) parts[s][part] += parts[s][part + half];
    sums[s] = fold_lanes<T>(parts[s][0], std::plus());
  }
  return sums;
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

// Into the second cache: a request for the first holds one of its few slots until the data is there.
inline void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

// From there into the first.
inline void prefetch_closer(const void* address) { __builtin_prefetch(address); }

inline void pause_briefly() {
#if defined(__x86_64__)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace weald
