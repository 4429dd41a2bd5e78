#include "numerics/log_sum_exp.hpp"

#include "numerics/log.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {

[[gnu::flatten]] void write_log_shares(const double* values, const double* factors,
                                       std::size_t count, double rate, double* out) {
  using namespace simd;
  const double least = factors ? least_of(values, factors, count) : least_of(values, count);
  const double log_total = std::log(shifted_sum(values, count, rate, least, factors).mass);
  const bool only_least = rate == std::numeric_limits<double>::max();
  const double slope =
      only_least ? 1e300 / std::max(greatest_of(values, count) - least, 1.0) : rate;
  for_vectors(count, [&](auto at) {
    const Vec share = (least - at.load(values)) * slope - log_total;
    const Vec factor = factors ? at.load(factors) : splat(1);
    at.store(out, !factors ? share : factor > 0 ? share + log_of_any(factor) : splat(-infinity));
  });
}

}  // namespace hedgerow
