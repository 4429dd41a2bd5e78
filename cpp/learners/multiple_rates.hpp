// MLProd and BOA, which differ only in what an expert gains from a round's regret.
#pragma once

#include "learners/regret_learner.hpp"
#include "numerics/exp.hpp"
#include "numerics/log.hpp"

namespace hedgerow {

// Masses rate * exp(rate * G), where G sums Gain::of(regret, rate) and each expert has the rate
// min(1 / 2E, sqrt(ln N / V)): E is its largest regret and V the sum of its squared regrets.
// E and sqrt(V) are raised to a quarter of what the largest regrets give. Otherwise an expert that
// has only slept would have an unbounded rate, and with it nearly all the weight.
template <class Gain>
class MultipleRates final : public RegretLearner {
 public:
  MultipleRates(const Founding& founding, double forgetting)
      : RegretLearner(founding, forgetting,
                      {{"gains", 1}, {"squares", 2}, {"peaks", 1}, {"rates", 0}}) {}

  [[gnu::flatten]] void masses(std::size_t first, std::size_t count, double* out) const override {
    if (peak() == 0) return void(std::fill_n(out, count, 1.0));
    const double* gain = column(gains) + first;
    const double* rate = column(rates) + first;
    const double shift = shift_, bound = peak();
    simd::for_vectors(count, [&](auto at) {
      const simd::Vec eta = at.load(rate);
      at.store(out, eta * bound *
                        simd::exp_unchecked(simd::min(eta * at.load(gain) - shift, simd::Vec{})));
    });
  }

  double depths(std::size_t first, std::size_t count, double* out) const override {
    if (peak() == 0) return RegretLearner::depths(first, count, out);
    simd::for_vectors(count, [&](auto at) {
      const simd::Vec eta = at.load(column(rates) + first, 1);
      at.store(out, -(eta * at.load(column(gains) + first) + simd::log_of_any(eta)));
    });
    return 1;
  }

 private:
  // Rates need no change of unit: the step that follows one works them out afresh.
  enum { gains, squares, peaks, rates };

  auto rate_formula(std::size_t count) const {
    using namespace simd;
    const double log_size = std::log(static_cast<double>(std::max<std::size_t>(count, 2)));
    return [per_log = 1 / log_size, least_peak = splat(peak() / 4),
            least_square = splat(energy() / 16)](Vec peak, Vec square) {
      return 1.0 / max(2.0 * max(peak, least_peak), sqrt(max(square, least_square) * per_log));
    };
  }

  template <class Formula>
  [[gnu::flatten]] double step_chunk(const double* regrets, std::size_t first, std::size_t count,
                                     const Formula rate_of) {
    using namespace simd;
    double *gain = column(gains) + first, *square = column(squares) + first;
    double *own_peak = column(peaks) + first, *rate = column(rates) + first;
    const double unit = scale(), kept = memory(), root_kept = std::sqrt(kept);
    Vec best = splat(-infinity);
    for_vectors(count, [&](auto at) {
      const Vec regret = at.load(regrets + first) * unit;
      const Vec new_peak = max(at.load(own_peak) * root_kept + floor, abs(regret));
      const Vec new_square = (at.load(square) * kept + floor) + regret * regret;
      const Vec eta = rate_of(new_peak, new_square);
      const Vec new_gain = (at.load(gain) * kept - floor) + Gain::of(regret, eta);
      at.store(own_peak, new_peak);
      at.store(square, new_square);
      at.store(rate, eta);
      at.store(gain, new_gain);
      best = max(best, at.keep(eta * new_gain, -infinity));
    });
    return greatest(best);
  }

  void step(const double* regrets, std::size_t count, double) override {
    const auto rate_of = rate_formula(count);
    shift_ = reduce_chunks(
        count,
        [&](std::size_t first, std::size_t n) { return step_chunk(regrets, first, n, rate_of); },
        greater);
  }

  void start(std::size_t expert) override {
    if (peak() > 0) column(rates)[expert] = rate_formula(size())(simd::Vec{}, simd::Vec{})[0];
  }

  void refresh(std::size_t count) override {
    shift_ = -infinity;
    for (std::size_t k = 0; k < count; ++k) {
      shift_ = std::max(shift_, column(rates)[k] * column(gains)[k]);
    }
  }

  double shift_ = 0;  // The greatest rate * G.
};

struct ProdGain {
  HEDGEROW_INLINE static simd::Vec of(simd::Vec regret, simd::Vec rate) {
    return simd::log(1.0 + rate * regret) / rate;
  }
};

struct BernsteinGain {
  HEDGEROW_INLINE static simd::Vec of(simd::Vec regret, simd::Vec rate) {
    return regret - rate * regret * regret;
  }
};

using MLProd = MultipleRates<ProdGain>;    // Gaillard, Stoltz and van Erven, 2014.
using BOA = MultipleRates<BernsteinGain>;  // Wintenberger, 2017.

}  // namespace hedgerow
