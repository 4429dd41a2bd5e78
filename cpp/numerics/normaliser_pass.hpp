// The pass over the experts that normaliser::solve asks for.
#pragma once

#include "numerics/exp.hpp"
#include "numerics/normaliser.hpp"

namespace hedgerow::normaliser {

// Exponent, exp and moments make one chain too long for a CPU to overlap with the next, so kernels
// take a batch of vectors through one stage at a time.
inline constexpr std::size_t batch = simd::lanes == 8 ? 8 : 16;

// The exponent of a lane that holds no expert.
inline constexpr double absent = -1e200;

// Calls stage(at, slot) -> exponents for each vector, then finish(slots) for each batch that has an
// exponent above `floor`. Deciding for each vector instead made a dense pass an eighth slower.
template <class Stage, class Finish>
HEDGEROW_INLINE void for_batches(std::size_t count, double floor, Stage&& stage, Finish&& finish) {
  for (std::size_t first = 0; first < count; first += batch * simd::lanes) {
    std::size_t slots = 0;
    simd::Vec highest = simd::splat(absent);
    simd::for_vectors(std::min(batch * simd::lanes, count - first), [&](auto at) {
      at.index += first;
      highest = simd::max(highest, stage(at, slots++));
    });
    if (simd::any(highest > floor)) finish(slots);
  }
}

// exp(exponent), but 0 up to `floor`: products with it must not become subnormal, which is slow.
// For a floor above -200 it is within a relative 3e-14.
HEDGEROW_INLINE simd::Vec weight(simd::Vec exponent, double floor) {
  using namespace simd;
  const Vec held = max(min(exponent, splat(max_exponent)), splat(floor));
  return exponent > floor ? exp_of_moderate(held) : Vec{};
}

// Each expert's own Moments::reach. `temperature` is 1 / eta.
HEDGEROW_INLINE simd::Vec reach_of(simd::Vec exponent, simd::Vec temperature) {
  return simd::max(simd::splat(max_rise), negligible - exponent) * temperature;
}

struct Term {
  simd::Vec exponent, rate;
};

// The moments of `count` experts. term(at) -> Term is called once for each vector, in order.
template <class TermAt>
[[gnu::flatten]] Moments gather(std::size_t count, double unit, const TermAt term) {
  using namespace simd;
  static_assert(order == 8);
  Vec weights[batch], rates[batch];
  Vec power[order + 1]{}, edge = splat(-infinity), reach = splat(infinity);
  const auto stage = [&](auto at, std::size_t slot) {
    const auto [raw_exponent, rate] = term(at);
    const Vec exponent = at.keep(raw_exponent, absent), temperature = 1 / rate;
    edge = max(edge, exponent * temperature);
    reach = min(reach, reach_of(exponent, temperature));
    weights[slot] = exponent;
    rates[slot] = rate * unit;
    return exponent;
  };
  for_batches(count, negligible, stage, [&](std::size_t slots) {
    for (std::size_t k = 0; k < slots; ++k) weights[k] = weight(weights[k], negligible);
    for (std::size_t k = 0; k < slots; ++k) {
      const Vec w = weights[k], r = rates[k], r2 = r * r, r3 = r2 * r, r4 = r2 * r2, w4 = w * r4;
      power[0] += w, power[1] += w * r, power[2] += w * r2, power[3] += w * r3, power[4] += w4;
      power[5] += w4 * r, power[6] += w4 * r2, power[7] += w4 * r3, power[8] += w4 * r4;
    }
  });
  Moments moments{{}, greatest(edge), least(reach)};
#pragma GCC unroll 9
  for (std::size_t i = 0; i <= order; ++i) moments.power[i] = sum(power[i]);
  return moments;
}

struct Solved {
  Shift shift;
  std::size_t passes;
};

// The solver over plain arrays of b, eta and P, so that tests reach the code that ships.
Solved solve_arrays(const double* log_priors, const double* rates, const double* totals,
                    std::size_t count, double guess);

}  // namespace hedgerow::normaliser
