// One round's forecasts, and the two things that every rule does with them.
#pragma once

#include <optional>

#include "learners/archive.hpp"
#include "learners/loss.hpp"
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

// Multiplies the masses by prior and activity, and returns the forecast that they give. Unlike
// Masses::weigh it needs padding and checks nothing, which halves the time of a short row.
// Returns nothing if those awake have too little mass to trust.
[[gnu::flatten]] inline std::optional<Mixture> try_mix_row(const Row& row, double* masses) {
  using namespace simd;
  const double *forecasts = row.forecasts, *activity = row.activity, *prior = row.prior;
  Vec mass_sum{}, weighted_sum{};
  for_padded(row.size, [&](std::size_t k) {
    const Vec mass = load(masses + k) * (load(activity + k) * load(prior + k));
    store(masses + k, mass);
    mass_sum += mass;
    weighted_sum += mass * load(forecasts + k);
  });
  const double total = sum(mass_sum), mean = sum(weighted_sum) / total;
  if (!(total > 1e-200)) [[unlikely]]
    return {};
  // Clamping makes the regrets of unanimous experts exactly 0, where rounding would teach noise.
  return Mixture{std::min(std::max(mean, row.lowest), row.highest), 1 / total};
}

// The same, for masses that may all be 0: then those awake are given the same.
[[gnu::flatten]] inline Mixture mix_row(const Row& row, double* masses) {
  if (const auto mixture = try_mix_row(row, masses)) [[likely]]
    return *mixture;
  std::fill_n(masses, padded(row.size), 2.0);  // Priors and activities are at least 1e-100.
  return try_mix_row(row, masses).value();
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
