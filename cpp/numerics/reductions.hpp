// Single-threaded passes over one array.
#pragma once

#include "numerics/simd.hpp"

namespace hedgerow {

// Combines all elements with `op`, on four accumulators to hide its latency.
template <class Op>
[[gnu::flatten]] double fold_array(const double* values, std::size_t count, double unit, Op op) {
  using namespace simd;
  Vec a = splat(unit), b = a, c = a, d = a;
  for (; count >= 4 * lanes; count -= 4 * lanes, values += 4 * lanes) {
    a = op(a, load(values));
    b = op(b, load(values + lanes));
    c = op(c, load(values + 2 * lanes));
    d = op(d, load(values + 3 * lanes));
  }
  for_vectors(count, [&](auto at) { a = op(a, at.load(values, unit)); });
  return fold(op(op(a, b), op(c, d)), op);
}

inline double sum_of(const double* values, std::size_t count) {
  return fold_array(values, count, 0, [](simd::Vec a, simd::Vec b) { return a + b; });
}

inline double least_of(const double* values, std::size_t count) {
  return fold_array(values, count, infinity, [](auto a, auto b) { return simd::min(a, b); });
}

// Among the values whose share is above 0.
[[gnu::flatten]] inline double least_of(const double* values, const double* shares,
                                        std::size_t count) {
  using namespace simd;
  Vec lowest = splat(infinity);
  for_vectors(count, [&](auto at) {
    lowest = min(at.load(shares) > 0 ? at.load(values) : splat(infinity), lowest);
  });
  return least(lowest);
}

inline double greatest_of(const double* values, std::size_t count) {
  return fold_array(values, count, -infinity, [](auto a, auto b) { return simd::max(a, b); });
}

}  // namespace hedgerow
