// A stable sort by whole-number keys, in time proportional to the items.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "support/types.hpp"

namespace weald {

// Returns the sorted items, which are in `items` or in `spare`. Bits on which all the keys agree cost nothing.
template <class Item, class KeyOf>
std::span<Item> radix_sort(std::span<Item> items, Item* spare, KeyOf key_of) {
  constexpr int kMostDigitBits = 11;
  size_t n = items.size();
  if (n < 48) {
    for (size_t i = 1; i < n; i++) {
      Item item = items[i];
      size_t at = i;
      for (; at > 0 && key_of(item) < key_of(items[at - 1]); at--) items[at] = items[at - 1];
      items[at] = item;
    }
    return items;
  }
  u64 differing = 0;
  for (const Item& item : items) differing |= key_of(item) ^ key_of(items[0]);
  if (differing == 0) return items;
  int shift = std::countr_zero(differing), n_bits = std::bit_width(differing) - shift;
  int n_passes = ceil_div(n_bits, n < 2048 ? 8 : kMostDigitBits), digit_bits = ceil_div(n_bits, n_passes);
  u32 starts[1 << kMostDigitBits], mask = (1 << digit_bits) - 1;
  for (int pass = 0; pass < n_passes; pass++, shift += digit_bits) {
    std::fill_n(starts, mask + 1, 0);
    for (const Item& item : items) starts[key_of(item) >> shift & mask]++;
    std::exclusive_scan(starts, starts + mask + 1, starts, 0u);
    for (const Item& item : items) spare[starts[key_of(item) >> shift & mask]++] = item;
    Item* emptied = items.data();
    items = {spare, n}, spare = emptied;
  }
  return items;
}

}  // namespace weald
