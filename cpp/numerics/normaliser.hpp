// Finds the lambda at which sum_k exp(b_k - eta_k (P_k + lambda)) = 1, for rates eta_k > 0 that may
// differ by many decades. The caller supplies the pass over the experts; this file decides where to
// evaluate it, and usually needs it once.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <stdexcept>

#include "numerics/simd.hpp"

namespace hedgerow {

// lambda = base + offset. A pass adds `base` to P_k first, which cancels exactly for the leaders.
// One double cannot place lambda to 1e-12 / eta once the totals are large.
struct Shift {
  double base = 0;
  double offset = 0;

  // The point `step` further on, with as much of it in `base` as fits.
  Shift moved(double step) const {
    const double rest = offset + step;
    const double sum = base + rest;
    const double taken = sum - base;
    return {sum, (base - (sum - taken)) + (rest - taken)};
  }

  double minus(const Shift& other) const { return (base - other.base) + (offset - other.offset); }
};

namespace normaliser {

inline constexpr std::size_t order = 8;
// Exponents are capped here, so that moments stay finite however bad the guess.
inline constexpr double max_exponent = 50;
// A billion weights below exp(negligible) change their sum by about 1e-15.
inline constexpr double negligible = -55;
// A series is trusted while no exponent that matters rises by more than this.
inline constexpr double max_rise = 2;
// Limit on a bound of |sum w - 1|. The bound is typically a hundred times the error.
inline constexpr double tolerance = 5e-13;

inline constexpr auto inverse_factorial = [] {
  std::array<double, order + 1> table{1.0};
  for (std::size_t i = 1; i <= order; ++i) table[i] = table[i - 1] / static_cast<double>(i);
  return table;
}();

// What one pass reports about the exponents a_k at a trial lambda.
struct Moments {
  // power[i] = sum_k exp(a_k) (eta_k unit)^i.
  std::array<double, order + 1> power{};
  // max_k a_k / eta_k: the step that makes the largest weight 1, which is never right of the root.
  double edge = -infinity;
  // min_k max(max_rise, negligible - a_k) / eta_k: how far left the series holds. An expert whose
  // weight has underflowed is in no moment, and this is what notices its return.
  double reach = infinity;

  void merge(const Moments& other) {
    for (std::size_t i = 0; i <= order; ++i) power[i] += other.power[i];
    edge = std::max(edge, other.edge);
    reach = std::min(reach, other.reach);
  }
};

// sum_i coefficient[i] x^i / i!, with the even and odd terms apart to halve the latency.
template <std::size_t Terms>
double taylor(const double* coefficient, double x) {
  std::array<double, 2> half{};
  for (std::size_t i = Terms; i-- > 0;) {
    const double term = coefficient[i] * inverse_factorial[i];
    half[i % 2] = i + 2 >= Terms ? term : half[i % 2] * (x * x) + term;
  }
  return half[0] + x * half[1];
}

// Bounds the factor by which a weight that matters grows over a step to the left: a chord of exp.
inline double growth(double leftward, double reach) {
  static_assert(max_rise == 2);
  return 1 + 6.4 * std::max(leftward, 0.0) / reach;
}

struct SeriesRoot {
  double step;
  double error;  // bounds |sum w - 1| after the step
};

// The root of the Taylor series of the sum, if it lies where the series holds.
inline std::optional<SeriesRoot> series_root(const Moments& moments, double unit) {
  const double* power = moments.power.data();
  if (!(power[0] > 0.25 && power[0] < 4)) return std::nullopt;
  double x = 0;  // -step / unit
  double excess = power[0] - 1;
  double slope = power[1];
  for (int iteration = 0; std::abs(excess) > 1e-15; ++iteration) {
    if (iteration == 8 || !(slope > 0)) return std::nullopt;
    x -= excess / slope;
    excess = taylor<order + 1>(power, x) - 1;
    slope = taylor<order>(power + 1, x);
  }
  if (!(x * unit <= moments.reach)) return std::nullopt;
  static_assert(order == 8);
  const double x4 = (x * x) * (x * x);
  const double last_term = power[order] * inverse_factorial[order] * x4 * x4;
  return SeriesRoot{-x * unit, growth(x * unit, moments.reach) * last_term};
}

// A step that cannot end right of the root, because the log of the sum is convex.
inline double safe_step(const Moments& moments, double unit) {
  const double sum = moments.power[0];
  const bool undistorted = sum > 1e-6 && sum < 1e20;  // by negligible and max_exponent
  if (!undistorted) return moments.edge;
  return std::max(moments.edge, unit * std::log(sum) * sum / moments.power[1]);
}

// The lambda at which the weights sum to 1 within 1e-12. `moments` is the pass at `guess`, and
// `pass(Shift) -> Moments` makes another. `unit` only keeps the eighth powers in range.
template <class Pass>
Shift solve(Shift guess, Moments moments, double unit, Pass&& pass) {
  // Each Newton step divides (log of the sum) x (its slope) by four or more, so rates over thirty
  // decades need at most about 80.
  constexpr int max_passes = 200;
  for (int passes = 0; passes < max_passes; ++passes) {
    const double excess = std::abs(moments.power[0] - 1);
    const auto root = series_root(moments, unit);
    // Keeping `base` keeps the rounding of this pass, so the weights sum as the series says.
    if (root && root->error <= tolerance) return {guess.base, guess.offset + root->step};
    if (excess <= 1e-14) return guess;
    const bool series_gains = root && root->error <= 0.01 * excess;
    guess = guess.moved(series_gains ? root->step : safe_step(moments, unit));
    moments = pass(guess);
  }
  throw std::runtime_error("the weights could not be normalised");
}

}  // namespace normaliser
}  // namespace hedgerow
