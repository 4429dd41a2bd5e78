// One round's forecasts, and the two things that every rule does with them.
#pragma once

#include <optional>

#include "forecasting/loss.hpp"
#include "learners/archive.hpp"
#include "numerics/padding.hpp"

namespace hedgerow::forecasting {

// No forecast or outcome is larger, so that squares and their sums stay finite.
inline constexpr double max_value = 1e100;

// At least one expert is awake. Those asleep, and the padding, have forecast and activity 0.
struct Row {
  std::size_t size;
  const double* forecasts;
  const double* activity;
  const double* prior;
  double lowest, highest;  // Of the forecasts of those awake.
};

struct Mixture {
  double forecast;
  double per_mass;  // Turns the masses into weights.
};

// Multiplies the masses by prior and activity, and returns the forecast that they give. If nobody
// awake has any mass, all are given the same.
[[gnu::flatten]] inline Mixture mix_row(const Row& row, double* masses) {
  using namespace simd;
  const double *forecasts = row.forecasts, *activity = row.activity, *prior = row.prior;
  double total, weighted;
  const auto weigh = [&](auto mass_at) {
    Vec mass_sum{}, weighted_sum{};
    for_padded(row.size, [&](std::size_t k) {
      const Vec mass = mass_at(k) * (load(activity + k) * load(prior + k));
      store(masses + k, mass);
      mass_sum += mass;
      weighted_sum += mass * load(forecasts + k);
    });
    total = sum(mass_sum);
    weighted = sum(weighted_sum);
  };
  weigh([&](std::size_t k) { return load(masses + k); });
  if (!(total > 1e-200)) [[unlikely]] {
    weigh([](std::size_t) { return splat(1); });
  }
  // Clamping makes the regrets of unanimous experts exactly 0, where rounding would teach noise.
  return {std::min(std::max(weighted / total, row.lowest), row.highest), 1 / total};
}

// Writes activity * factor * (own - theirs), and returns the greatest magnitude. With forecasts and
// the loss's slope these are the linearised regrets; with losses and 1, the true ones.
[[gnu::flatten]] inline double write_regrets(const Row& row, double own, const double* theirs,
                                             double factor, double* out) {
  using namespace simd;
  const double* activity = row.activity;
  Vec largest{};
  for_padded(row.size, [&](std::size_t k) {
    const Vec regret = load(activity + k) * (own - load(theirs + k)) * factor;
    store(out + k, regret);
    largest = max(largest, abs(regret));
  });
  return greatest(largest);
}

// The regrets of `forecast` under a loss. Those asleep are scored as `forecast`, since their 0 may
// be beyond what a custom loss can score.
inline double regrets_under(const Loss& loss, bool gradient, const Row& row, double forecast,
                            double outcome, double* out) {
  using namespace simd;
  if (gradient)
    return write_regrets(row, forecast, row.forecasts, loss.slope(forecast, outcome), out);
  for_padded(row.size, [&](std::size_t k) {
    store(out + k, load(row.activity + k) > 0 ? load(row.forecasts + k) : splat(forecast));
  });
  loss.values(out, row.size, outcome, out);
  return write_regrets(row, loss.value(forecast, outcome), out, 1, out);
}

}  // namespace hedgerow::forecasting
