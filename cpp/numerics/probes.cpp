#include "numerics/probes.hpp"

#include "numerics/chunks.hpp"
#include "numerics/log_sum_exp.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {

std::size_t vector_lanes() { return simd::lanes; }

void exp_each(const double* values, std::size_t count, double* out) {
  simd::for_vectors(count, [&](auto at) { at.store(out, simd::exp(at.load(values))); });
}

double log_sum_exp(const double* values, std::size_t count, double rate) {
  const auto sum = [&](std::size_t first, std::size_t length) {
    return shifted_sum(values + first, length, rate, least_of(values + first, length));
  };
  const auto merge = [&](const ShiftedSum& a, const ShiftedSum& b) { return a.merged(b, rate); };
  return reduce_chunks(count, sum, merge).log(rate);
}

}  // namespace hedgerow
