#pragma once

#include <utility>

#include "numerics/simd.hpp"

namespace hedgerow {
namespace simd {

// Alternates the lanes of `a` and `b`, from lane `first` on.
template <std::size_t first, std::size_t... lane>
HEDGEROW_INLINE Vec interleave(Vec a, Vec b, std::index_sequence<lane...>) {
  return __builtin_shufflevector(a, b, (first + lane / 2 + lane % 2 * lanes)...);
}

// Each perfect shuffle moves one bit of the row number into the lane number.
HEDGEROW_INLINE void transpose_square(const double* from, std::ptrdiff_t from_stride, double* to,
                                      std::ptrdiff_t to_stride) {
  constexpr auto all = std::make_index_sequence<lanes>();
  Vec rows[lanes], next[lanes];
#pragma GCC unroll 8
  for (std::size_t i = 0; i < lanes; ++i, from += from_stride) rows[i] = load(from);
#pragma GCC unroll 3
  for (std::size_t done = 1; done < lanes; done *= 2) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < lanes / 2; ++i) {
      next[2 * i] = interleave<0>(rows[i], rows[i + lanes / 2], all);
      next[2 * i + 1] = interleave<lanes / 2>(rows[i], rows[i + lanes / 2], all);
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < lanes; ++i) rows[i] = next[i];
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < lanes; ++i, to += to_stride) store(to, rows[i]);
}

}  // namespace simd

// to[column][row] = from[row][column]. Strides are in elements.
inline void transpose(const double* from, std::ptrdiff_t from_stride, double* to,
                      std::ptrdiff_t to_stride, std::size_t rows, std::size_t columns) {
  const auto height = static_cast<std::ptrdiff_t>(rows),
             width = static_cast<std::ptrdiff_t>(columns);
  constexpr auto side = static_cast<std::ptrdiff_t>(simd::lanes);
  if (height < side || width < side) {
    for (std::ptrdiff_t r = 0; r < height; ++r) {
      for (std::ptrdiff_t c = 0; c < width; ++c) to[c * to_stride + r] = from[r * from_stride + c];
    }
    return;
  }
  // The last square of each direction overlaps the one before it.
  const auto square = [&](std::ptrdiff_t r, std::ptrdiff_t c) {
    r = std::min(r, height - side);
    c = std::min(c, width - side);
    simd::transpose_square(from + r * from_stride + c, from_stride, to + c * to_stride + r,
                           to_stride);
  };
  // The short direction is the inner one, so that the far side is visited in runs.
  const bool tall = height > width;
  for (std::ptrdiff_t outer = 0; outer < std::max(height, width); outer += side) {
    for (std::ptrdiff_t inner = 0; inner < std::min(height, width); inner += side) {
      square(tall ? outer : inner, tall ? inner : outer);
    }
  }
}

}  // namespace hedgerow
