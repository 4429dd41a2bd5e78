#include "numerics/normaliser_pass.hpp"

#include "numerics/reductions.hpp"

namespace hedgerow::normaliser {

Solved solve_arrays(const double* log_priors, const double* rates, const double* totals,
                    std::size_t count, double guess) {
  const double unit = 1 / std::sqrt(least_of(rates, count)) / std::sqrt(greatest_of(rates, count));
  std::size_t passes = 0;
  const auto pass = [&](Shift shift) {
    ++passes;
    return gather(count, unit, [=](auto at) {
      const simd::Vec rate = at.load(rates, rates[0]);
      const simd::Vec lead = (at.load(totals) + shift.base) + shift.offset;
      return Term{at.load(log_priors) - rate * lead, rate};
    });
  };
  const Shift shift = solve({guess}, pass({guess}), unit, pass);
  return {shift, passes};
}

}  // namespace hedgerow::normaliser
