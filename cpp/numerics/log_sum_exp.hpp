// Sums of exponentials that neither overflow nor underflow, and that merge across chunks.
#pragma once

#include "numerics/exp.hpp"

namespace hedgerow {

// The sum of exp(-rate x) over some values x, held as mass * exp(-rate shift).
struct ShiftedSum {
  double shift = infinity;
  double mass = 0;

  // What `mass` must be multiplied by to be relative to a lower shift.
  double factor_to(double lower, double rate) const {
    return shift == lower ? 1 : std::exp(rate * (lower - shift));
  }

  ShiftedSum merged(const ShiftedSum& other, double rate) const {
    const double lower = std::min(shift, other.shift);
    return {lower, mass * factor_to(lower, rate) + other.mass * other.factor_to(lower, rate)};
  }

  double log(double rate) const { return std::log(mass) - rate * shift; }
};

// With `least` the smallest value, one term is 1, so the mass is never 0. With `factors`, each term
// is multiplied by its own, and `least` is the smallest where that is above 0.
[[gnu::flatten]] inline ShiftedSum shifted_sum(const double* values, std::size_t count, double rate,
                                               double least, const double* factors = nullptr) {
  const simd::Decay decay(rate);
  const auto term = [&](auto at) { return decay(at.load(values, least) - least); };
  simd::Vec mass{};
  if (factors) {
    simd::for_vectors(count, [&](auto at) {
      mass += at.load(factors) > 0 ? term(at) * at.load(factors) : simd::Vec{};
    });
  } else {
    simd::for_vectors(count, [&](auto at) { mass += at.keep(term(at)); });
  }
  return {least, simd::sum(mass)};
}

// Turns values into ln of their shares of the sum of exp(-rate value), each times its factor if
// there are any. A rate so great that only the least count still keeps the others in order.
void write_log_shares(const double* values, const double* factors, std::size_t count, double rate,
                      double* out);

}  // namespace hedgerow
