// The vector logarithm.
#pragma once

#include <numbers>

#include "numerics/simd.hpp"

namespace hedgerow::simd {

// ln x for positive, finite, normal x, within 1e-15 of the larger of 1 and the result.
HEDGEROW_INLINE Vec log(Vec x) {
  // x = m 2^n with m in [sqrt(1/2), sqrt(2)): the offset carries into the exponent at sqrt(2).
  constexpr auto root_half = std::bit_cast<std::uint64_t>(0x1.6a09e667f3bcdp-1);
  constexpr auto one = std::bit_cast<std::uint64_t>(1.0);
  const Bits biased = (std::bit_cast<Bits>(x) + (one - root_half)) >> 52;
  const Vec n = std::bit_cast<Vec>(biased | std::bit_cast<std::uint64_t>(0x1p52)) - (0x1p52 + 1023);
  const Vec m = std::bit_cast<Vec>(std::bit_cast<Bits>(x) - (biased << 52) + one);

  // ln m = 2 atanh(s), with |s| < 0.172.
  const Vec s = (m - 1.0) / (m + 1.0), s2 = s * s, s4 = s2 * s2;
  const Vec even = (((s4 * (2.0 / 19) + 2.0 / 15) * s4 + 2.0 / 11) * s4 + 2.0 / 7) * s4 + 2.0 / 3;
  const Vec odd = ((s4 * (2.0 / 17) + 2.0 / 13) * s4 + 2.0 / 9) * s4 + 2.0 / 5;
  return n * 0x1.62e42fefa39efp-1 + ((odd * s2 + even) * s2 + 2.0) * s;
}

// The same for any x: 0 gives minus infinity, and a negative x NaN.
HEDGEROW_INLINE Vec log_of_any(Vec x) {
  const Mask tiny = x < 0x1p-1000;
  const Vec result = log(tiny ? x * 0x1p100 : x) - (tiny ? splat(100 * std::numbers::ln2) : Vec{});
  return x > 0 ? (x < infinity ? result : x) : (x == 0 ? splat(-infinity) : splat(NAN));
}

}  // namespace hedgerow::simd
