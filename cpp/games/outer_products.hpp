// The kernel of both dense eliminations: subtracting a batch of rank-one updates at once.
#pragma once

#include "games/vectors.hpp"

namespace hedgerow::games {

// Padded rows of doubles, `stride` apart.
template <class T>
struct Strided {
  T* data;
  std::size_t stride;

  T* operator[](std::size_t row) const { return data + row * stride; }
};

// An odd number of cache lines, so that a column does not fall in one cache set.
constexpr std::size_t stride_for(std::size_t width) { return padded(width) + 8; }

inline constexpr std::size_t batch = 16;
inline constexpr std::size_t tile_rows = RowBands::group;
inline constexpr std::size_t tile_vectors = lanes == 8 ? 4 : 2;  // As many as the registers hold.

// out[j] = start[j] - sum over k < count of weights[k][0] * vectors[k][j], for j < width.
inline void subtract_multiples(const double* start, std::size_t width, std::size_t count,
                               Strided<const double> weights, Strided<const double> vectors,
                               double* out) {
  constexpr std::size_t chains = lanes == 8 ? 4 : 8;  // Enough to hide the latency of each.
  for (std::size_t j = 0; j < width; j += chains * lanes) {
    Vec total[chains];
#pragma GCC unroll 8
    for (std::size_t s = 0; s < chains; ++s) total[s] = load(start + j + s * lanes);
    for (std::size_t k = 0; k < count; ++k) {
#pragma GCC unroll 8
      for (std::size_t s = 0; s < chains; ++s) {
        total[s] -= *weights[k] * load(vectors[k] + j + s * lanes);
      }
    }
#pragma GCC unroll 8
    for (std::size_t s = 0; s < chains; ++s) store(out + j + s * lanes, total[s]);
  }
}

// target[i][j] -= sum over k < batch of weights[k][i] * vectors[k][j], for i < tile_rows, j <
// width.
inline void subtract_outer_products(Strided<double> target, std::size_t width,
                                    Strided<const double> weights, Strided<const double> vectors) {
  for (std::size_t j = 0; j < width; j += tile_vectors * lanes) {
    Vec tile[tile_rows * tile_vectors] = {};
    for (std::size_t k = 0; k < batch; ++k) {
#pragma GCC unroll 16
      for (std::size_t t = 0; t < std::size(tile); ++t) {
        tile[t] += weights[k][t / tile_vectors] * load(vectors[k] + j + t % tile_vectors * lanes);
      }
    }
#pragma GCC unroll 16
    for (std::size_t t = 0; t < std::size(tile); ++t) {
      double* cell = target[t / tile_vectors] + j + t % tile_vectors * lanes;
      store(cell, load(cell) - tile[t]);
    }
  }
}

}  // namespace hedgerow::games
