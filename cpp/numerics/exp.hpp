// The vector exponential.
#pragma once

#include "numerics/simd.hpp"

namespace hedgerow::simd {

// e^x for x <= 709.43, within 1.5 ulp down to -708.39. Below -708.75 the result is exactly 0, so
// subnormal numbers, which are slow, arise only in the sliver between. NaN gives NaN.
HEDGEROW_INLINE Vec exp_unchecked(Vec x) {
  // Adding this leaves round(x / ln 2) + 1023, the result's biased exponent, in the low bits.
  constexpr double rounder = 0x1.8p52 + 1023;
  constexpr double log2_e = 0x1.71547652b82fep0;
  constexpr double ln2_head = 0x1.62e42feep-1, ln2_tail = 0x1.a39ef35793c76p-33;

  x = max(splat(-709.0), x);  // Here the biased exponent is 0, which makes the scale 0.
  const Vec rounded = x * log2_e + rounder;
  const Vec n = rounded - rounder;
  const Vec r = x - n * ln2_head - n * ln2_tail;

  // A Chebyshev fit of (e^r - 1 - r) / r^2 on |r| <= ln(2) / 2, as two chains that run in parallel.
  const Vec r2 = r * r;
  Vec even = r2 * 0x1.289185613a3d6p-22 + 0x1.a019b90d2ae7ap-16;
  Vec odd = r2 * 0x1.af38a9b0ec855p-26 + 0x1.71de0dae63bb3p-19;
  even = even * r2 + 0x1.6c16c1788bd90p-10;
  odd = odd * r2 + 0x1.a01a01a7c41d5p-13;
  even = even * r2 + 0x1.5555555553d63p-5;
  odd = odd * r2 + 0x1.11111111109b3p-7;
  even = even * r2 + 0x1.0000000000001p-1;
  odd = odd * r2 + 0x1.5555555555556p-3;
  const Vec expm1_r = (odd * r + even) * r2 + r;

  return (expm1_r + 1.0) * std::bit_cast<Vec>(std::bit_cast<Bits>(rounded) << 52);
}

// The same for any x: above 709.44 the result is infinity.
HEDGEROW_INLINE Vec exp(Vec x) { return exp_unchecked(min(splat(710.0), x)); }

}  // namespace hedgerow::simd
