// Adding a dense table's rows to a histogram: the hottest loops in boosting.
#pragma once

#include "data/bins.hpp"
#include "grow/rows/sums.hpp"

namespace weald {

// A little over 256, so that the same code of neighbouring features falls in different cache sets.
constexpr size_t kByteStride = 264;

template <class Bin, class AddRow>
void for_scattered_rows(std::span<const u32> rows, const u8* codes, size_t stride, size_t n_bytes, const Bin* of_row,
                        AddRow add_row) {
  auto ask_for = [=](size_t row, auto fetch) {
    fetch(codes + row * stride), fetch(codes + row * stride + n_bytes - 1), fetch(of_row + row);
  };
  // The processor follows rows that lie close together by itself.
  if (!rows.empty() && rows.back() - rows.front() < 2 * rows.size()) {
    for (u32 row : rows) add_row(codes + row * stride, of_row[row]);
    return;
  }
  for (const u32& row : rows) {
    // In two steps, which takes about 5% off a fit on a wide table. A row set has slack to read into.
    ask_for((&row)[48], prefetch);
    ask_for((&row)[4], prefetch_closer);
    add_row(codes + row * stride, of_row[row]);
  }
}

// With the number of features known, each is a load of its code and one addition in memory.
template <class Bin, size_t Features>
void fill_bytes(std::span<const u32> rows, Codes<u8> codes, const Bin* of_row, Bin* bins) {
  for_scattered_rows(rows, codes.first, codes.stride, Features, of_row, [=](const u8* row, Bin add) {
#pragma GCC unroll 32
    for (size_t f = 0; f < Features; f++) bins[f * kByteStride + row[f]] += add;
  });
}

template <class Bin>
constexpr auto kByteFills = []<size_t... Less>(std::index_sequence<Less...>) {
  return std::array{fill_bytes<Bin, Less + 1>...};
}(std::make_index_sequence<BinnedTable::kMaxPanelWidth>());

// For codes of any size. Feature f's bins start at slots + first_slots[f].
template <class Bin, class Code>
void fill_codes(std::span<const u32> rows, Codes<Code> codes, size_t n_features, const Bin* of_row, Bin* slots,
                const u32* first_slots) {
  for_scattered_rows(rows, reinterpret_cast<const u8*>(codes.first), codes.stride * sizeof(Code),
                     n_features * sizeof(Code), of_row, [=](const u8* row, Bin add) {
#pragma GCC unroll 4
                       for (size_t f = 0; f < n_features; f++)
                         slots[first_slots[f] + reinterpret_cast<const Code*>(row)[f]] += add;
                     });
}

// Empties narrow bins into wide ones. Both have room up to a multiple of the lanes.
inline void widen(i64* narrow, size_t n_codes, int hessian_bits, Sums<kScalar>* wide) {
  i64* pairs = reinterpret_cast<i64*>(wide);
  for (size_t code = 0; code < n_codes; code += kLanes<i64>, pairs += 2 * kLanes<i64>) {
    auto [gradients, hessians] = Narrow::unpack(load(narrow + code), hessian_bits);
    auto [first, second] = interleave(gradients, hessians);
    store(pairs, load(pairs) + first), store(pairs + kLanes<i64>, load(pairs + kLanes<i64>) + second);
    store(narrow + code, Longs{});
  }
}

}  // namespace weald
