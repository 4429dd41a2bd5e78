// The vector exponential.
#pragma once

#include <array>

#include "numerics/simd.hpp"

namespace hedgerow::simd {
namespace exp_parts {

// x = (k + j / 2^step_bits) ln 2 + r, so e^x = 2^k * 2^(j / 2^step_bits) * e^r. Where one
// instruction looks up 16 doubles, the finer steps pay for themselves with a shorter series. Each
// series is a Chebyshev fit of (e^r - 1 - r) / r^2 over the r that can occur.
#if defined(__AVX512F__)
inline constexpr int step_bits = 4;
inline constexpr std::array series{0x1p-1, 0x1.55555554dcc9bp-3, 0x1.55555555190f9p-5,
                                   0x1.11120b77051e7p-7, 0x1.6c17bbd1f560ap-10};

// The bits of 2^(j / 16), less what adding the step number puts back.
alignas(64) inline constexpr auto step_offsets = [] {
  std::array powers{
      0x1.0000000000000p0, 0x1.0b5586cf9890fp0, 0x1.172b83c7d517bp0, 0x1.2387a6e756238p0,
      0x1.306fe0a31b715p0, 0x1.3dea64c123422p0, 0x1.4bfdad5362a27p0, 0x1.5ab07dd485429p0,
      0x1.6a09e667f3bcdp0, 0x1.7a11473eb0187p0, 0x1.8ace5422aa0dbp0, 0x1.9c49182a3f090p0,
      0x1.ae89f995ad3adp0, 0x1.c199bdd85529cp0, 0x1.d5818dcfba487p0, 0x1.ea4afa2a490dap0};
  std::array<std::uint64_t, 16> offsets{};
  for (std::uint64_t j = 0; j < 16; ++j) {
    offsets[j] = std::bit_cast<std::uint64_t>(powers[j]) - ((1023 * 16 + j) << 48);
  }
  return offsets;
}();

HEDGEROW_INLINE Bits step_offset(Bits step) { return look_up_16(step_offsets.data(), step); }
#else
inline constexpr int step_bits = 0;
inline constexpr std::array series{
    0x1.0000000000001p-1,  0x1.5555555555556p-3,  0x1.5555555553d63p-5,  0x1.11111111109b3p-7,
    0x1.6c16c1788bd90p-10, 0x1.a01a01a7c41d5p-13, 0x1.a019b90d2ae7ap-16, 0x1.71de0dae63bb3p-19,
    0x1.289185613a3d6p-22, 0x1.af38a9b0ec855p-26};

HEDGEROW_INLINE Bits step_offset(Bits) { return Bits{}; }
#endif

inline constexpr double log2_e = 0x1.71547652b82fep0;
inline constexpr double ln2_head = 0x1.62e42feep-1, ln2_tail = 0x1.a39ef35793c76p-33;

// Adding this to x / ln 2 leaves the step number, with the exponent's bias, in the low bits.
inline constexpr double rounder = 0x1.8p52 / (1 << step_bits) + 1023;

// (e^(unit r) - 1) / r.
template <bool in_powers_of_two>
HEDGEROW_INLINE Vec expm1_over(Vec r) {
  static constexpr auto terms = [] {
    constexpr long double unit = in_powers_of_two ? 0.693147180559945309417232L : 1;
    std::array<double, series.size() + 1> scaled{static_cast<double>(unit)};
    long double power = unit;
    for (std::size_t k = 0; k < series.size(); ++k) {
      scaled[k + 1] = static_cast<double>(series[k] * (power *= unit));
    }
    return scaled;
  }();
  // Every `stride`-th term from `first` on, as a polynomial in x.
  const auto horner = [](Vec x, std::size_t first, std::size_t stride)
                          __attribute__((always_inline)) {
                            std::size_t k = terms.size() - 1 - (terms.size() - 1 - first) % stride;
                            Vec sum = splat(terms[k]);
#pragma GCC unroll 16
                            for (; k > first; k -= stride) sum = sum * x + terms[k - stride];
                            return sum;
                          };
  if constexpr (step_bits > 0) return horner(r, 0, 1);
  // The long series runs as two chains, so that each step need not wait for the one before.
  return (horner(r * r, 2, 2) * r + horner(r * r, 1, 2)) * r + terms[0];
}

template <bool in_powers_of_two>
HEDGEROW_INLINE Vec assemble(Vec rounded, Vec r) {
  const Bits step = std::bit_cast<Bits>(rounded);
  const Vec scale = std::bit_cast<Vec>((step << (52 - step_bits)) + step_offset(step));
  const Vec slope = expm1_over<in_powers_of_two>(r);
  // The first form saves a rounding, but would pass through subnormal numbers if it were not fused.
  return step_bits ? slope * r * scale + scale : (slope * r + 1.0) * scale;
}

// 2^(x factor), for a product from -1023 to 1023.
HEDGEROW_INLINE Vec two_to_the(Vec x, double factor) {
  const Vec rounded = x * factor + rounder;
  return assemble<true>(rounded, x * factor - (rounded - rounder));
}

}  // namespace exp_parts

// e^x for x <= 709.43, within 1.5 ulp down to -708.04. Below -709.09 the result is exactly 0, so
// subnormal numbers, which are slow, arise only in the sliver between. NaN gives NaN.
HEDGEROW_INLINE Vec exp_unchecked(Vec x) {
  using namespace exp_parts;
  x = max(splat(-709.0895), x);  // -1023 ln 2: the step number is 0, and so is the scale.
  const Vec rounded = x * log2_e + rounder;
  const Vec n = rounded - rounder;
  return assemble<false>(rounded, x - n * ln2_head - n * ln2_tail);
}

// The same for any x: above 709.43 the result is infinity.
HEDGEROW_INLINE Vec exp(Vec x) { return x > 709.43 ? splat(infinity) : exp_unchecked(x); }

// e^x for |x| <= 700, by way of base 2. It saves three steps, and errs as rounding x itself would.
HEDGEROW_INLINE Vec exp_of_moderate(Vec x) { return exp_parts::two_to_the(x, exp_parts::log2_e); }

// e^(-rate gap) for many gaps >= 0 at one finite rate >= 0. Turning the rate to base 2 once saves
// two steps an element, and errs no more than rounding rate * gap would.
class Decay {
 public:
  explicit Decay(double rate)
      : slope_(-std::min(rate * exp_parts::log2_e, std::numeric_limits<double>::max())),
        vanishing_gap_(-1023 / slope_) {}

  HEDGEROW_INLINE Vec operator()(Vec gap) const {
    return exp_parts::two_to_the(min(splat(vanishing_gap_), gap), slope_);
  }

  // If so, the result is exactly 0 in every lane.
  HEDGEROW_INLINE bool vanishes(Vec gap) const { return !any(gap < vanishing_gap_); }

 private:
  double slope_, vanishing_gap_;
};

}  // namespace hedgerow::simd
