// The rows' gradients and hessians in floating point, and their quantisation.
#pragma once

#include "grow/rows/sums.hpp"

namespace weald {

struct RowWeights {
  const double* values = nullptr;  // null if all are 1
  bool are_repeats = false;        // whole numbers, which are applied after rounding so that they act like copies
  double observations = 0;         // that a weight of 1 stands for. A row is at least one.
  const bool* held_out = nullptr;  // rows that no tree learns from; null if none
};

// Each row has Width - 1 gradients and a hessian. Those of a held-out row count as zero, or its target would set the
// scale of quantisation. A row is rounded by its own value alone, so it is rounded alike wherever it is.
template <int Width>
struct Derivatives {
  double* values = nullptr;
  RowWeights weights;

  using Planes = std::array<Longs, Width>;

  Magnitudes measure(size_t begin, size_t end) const {
    Doubles most_gradient{}, most_hessian{};
    auto [gradients, hessians, squares] = add_up<double>(end - begin, [&, *this](u32 i) {
      size_t row = begin + i;
      std::array some = at(row, end - row);
      Doubles copies = weights.are_repeats ? weights_at(row, end - row) : broadcast(1.0), size{}, square{};
      for (int k = 0; k < Width - 1; k++) size += larger(some[k], -some[k]), square += some[k] * copies * some[k];
      if (weights.observations && !weights.are_repeats)
        square /= larger(weights_at(row, end - row) * weights.observations, broadcast(1.0));
      Doubles hessian = larger(some.back(), -some.back());
      most_gradient = larger(size, most_gradient), most_hessian = larger(hessian, most_hessian);
      return std::array{size * copies, hessian * copies, square};
    });
    return {gradients, hessians, squares, largest_lane<double>(most_gradient), largest_lane<double>(most_hessian)};
  }

  // Calls take(row, planes) with a vector of rows at a time, and returns their total. Lanes past `end` are zero.
  template <class Take>
  Sums<Width> quantise(size_t begin, size_t end, const Units units, Take take) const {
    const Derivatives own = *this;
    Planes totals{};
    for (size_t row = begin; row < end; row += kLanes<double>) {
      std::array some = own.at(row, end - row);
      Planes whole;
      for (int k = 0; k < Width - 1; k++) whole[k] = to_longs(some[k] * units.per_gradient);
      whole.back() = to_longs(larger(some.back() * units.per_hessian, broadcast(1.0)));
      if (own.weights.are_repeats)
        for (Longs& plane : whole) plane *= to_longs(own.weights_at(row, end - row));
      whole.back() = lane_numbers<i64>() < i64(end - row) ? whole.back() + units.one_row() : 0;
      take(row, whole);
      for (int k = 0; k < Width; k++) totals[k] += whole[k];
    }
    Sums<Width> total;
    for (int k = 0; k < Width; k++) total[k] = fold_lanes<i64>(totals[k], std::plus());
    return total;
  }

 private:
  Doubles weights_at(size_t row, size_t count) const { return gather(weights.values + row, 1, count); }

  // With the weights applied, unless they are repeats.
  std::array<Doubles, Width> at(size_t row, size_t count) const {
    std::array some = gather_planes<Width>(values + Width * row, count);
    if (weights.values && !weights.are_repeats)
      for (Doubles& plane : some) plane *= weights_at(row, count);
    if (weights.held_out) {
      auto learns = gather(reinterpret_cast<const u8*>(weights.held_out) + row, 1, count) == 0;
      for (Doubles& plane : some) plane = learns ? plane : 0;
    }
    return some;
  }
};

}  // namespace weald
