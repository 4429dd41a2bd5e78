// Numbers as a fraction and a power of two, for products that leave the range of a double.
#pragma once

#include "numerics/exp.hpp"

namespace hedgerow::simd {

// fraction * 2^exponent, with a fraction near 1 and a whole exponent. 0 has the exponent -infinity.
struct Parts {
  Vec fraction, exponent;
};

// Exact, for any finite x >= 0.
HEDGEROW_INLINE Parts parts_of(Vec x) {
  constexpr auto one = std::bit_cast<std::uint64_t>(1.0);
  const Mask tiny = x < 0x1p-1000;
  const Bits bits = std::bit_cast<Bits>(tiny ? x * 0x1p100 : x);
  const Vec biased = std::bit_cast<Vec>(bits >> 52 | std::bit_cast<std::uint64_t>(0x1p52)) - 0x1p52;
  const Vec exponent = biased - (tiny ? splat(1123) : splat(1023));
  return {std::bit_cast<Vec>(bits << 12 >> 12 | one), x > 0 ? exponent : splat(-infinity)};
}

// e^x, for any x below +infinity.
HEDGEROW_INLINE Parts parts_of_exp(Vec x) {
  using namespace exp_parts;
  const Vec scaled = x * log2_e;
  const Vec n = abs(scaled) < 0x1p51 ? (scaled + 0x1.8p52) - 0x1.8p52 : scaled;
  // So far out that x has no digits left for the fraction, the remainder is only rounding.
  return {exp_unchecked(max(min(x - n * ln2_head - n * ln2_tail, splat(0.5)), splat(-0.5))), n};
}

// 2^n for a whole n from -1022 to 1023; 0 below that.
HEDGEROW_INLINE Vec power_of_two(Vec n) {
  return std::bit_cast<Vec>(std::bit_cast<Bits>(max(n, splat(-1023)) + (0x1p52 + 1023)) << 52);
}

}  // namespace hedgerow::simd
