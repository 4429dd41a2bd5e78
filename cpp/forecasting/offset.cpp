#include "forecasting/offset.hpp"

#include <numeric>

#include "learners/snapshot.hpp"

namespace hedgerow::forecasting {
namespace {

enum { last, fast_mean, slow_mean, before_last, pull, consensus };

constexpr double fast_rate = 0.3, slow_rate = 0.05;
constexpr Offset::Features persistence{0.5, 1 - fast_rate, 1 - slow_rate, 0.5, 0.5, 1};
constexpr double fit_memory = 0.999, record_memory = 0.99;
constexpr double trust_rate = 0.4;  // Per typical loss.

// In rounds. A running mean varies less than a residual, so its penalty is lower in proportion.
constexpr double ridge_rounds = 4;
constexpr Offset::Features penalties{1, fast_rate, slow_rate, 1, 1, 1};

// The squared error, in rounds, that a fit must explain before it counts at all.
constexpr double least_explained = 0.5;

// In typical errors. One large residual then neither sets the coefficients nor echoes in full.
constexpr double largest_feature = 2.5, largest_target = 1.5;

double winsorised(double value, const Guard& guard, double limit = largest_feature) {
  return std::clamp(value, -limit * guard.typical_error(), limit * guard.typical_error());
}

[[gnu::flatten]] double plain_mean(const Row& row) {
  using namespace simd;
  Vec total{}, awake{};
  for_padded(row.size, [&](std::size_t k) {
    total += load(row.activity + k) * load(row.forecasts + k);
    awake += load(row.activity + k);
  });
  return sum(total) / sum(awake);
}

double dot(const Offset::Features& a, const Offset::Features& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

Offset::Features Offset::features(const Row& row, double mixture, std::size_t age,
                                  const Guard& guard) const {
  Features features = lags_;
  const double distance = guard.last_outcome() - mixture;
  features[pull] = std::isnan(distance) ? 0 : winsorised(distance, guard);
  features[consensus] = winsorised(plain_mean(row) - mixture, guard);
  for (std::size_t i = 0; age > 0 && i < terms; ++i) {
    features[i] *= std::pow(persistence[i], static_cast<double>(age));
  }
  return features;
}

double Offset::proposal(const Features& features, double mixture) const {
  const double floor =
      std::max(-lowest_negated_.bound(), lowest_negated_.value <= 0 ? 0 : -infinity);
  return std::clamp(strength_ * dot(coefficients_, features), std::min(floor - mixture, 0.0),
                    std::max(highest_.bound() - mixture, 0.0));
}

// One Gauss-Seidel sweep a round keeps up with normal equations that change so slowly.
void Offset::learn(const Features& features, double residual, double emphasis, double gain,
                   const Guard& guard) {
  residual = winsorised(residual, guard, largest_target);
  variance_.add(emphasis * residual * residual, fit_memory);
  record_ = record_ * record_memory + gain;
  Features unexplained;
  for (std::size_t i = 0; i < terms; ++i) {
    const double scaled = emphasis * features[i];
    moments_[i] = moments_[i] * fit_memory + scaled * residual;
    for (std::size_t j = 0; j < terms; ++j) {
      products_[i][j] = products_[i][j] * fit_memory + scaled * features[j];
    }
    unexplained[i] = moments_[i] - dot(products_[i], coefficients_);
  }
  if (variance_.mean > 1e-280) {
    // Passing each step on to the later equations keeps the dot products off the critical path.
#pragma GCC unroll 6
    for (std::size_t i = 0; i < terms; ++i) {
      const double ridge = ridge_rounds * penalties[i] * variance_.mean;
      const double per_curvature = 1 / (products_[i][i] + ridge);
      const double step = (unexplained[i] - ridge * coefficients_[i]) * per_curvature;
      coefficients_[i] += step;
      for (std::size_t j = i + 1; j < terms; ++j) unexplained[j] -= products_[j][i] * step;
    }
  }
  refresh();
}

void Offset::refresh() {
  const double explained = dot(coefficients_, moments_),
               expected = least_explained * variance_.mean;
  strength_ = explained > expected ? 1 - expected / explained : 0;
  trust_ = 1 / (1 + std::exp(-std::clamp(trust_rate * record_, -50.0, 50.0)));
}

void Offset::see_residual(double residual, const Guard& guard) {
  residual = winsorised(residual, guard);
  lags_[before_last] = std::exchange(lags_[last], residual);
  lags_[fast_mean] += fast_rate * (residual - lags_[fast_mean]);
  lags_[slow_mean] += slow_rate * (residual - lags_[slow_mean]);
}

void Offset::see_outcome(double outcome) {
  highest_.see(outcome);
  lowest_negated_.see(-outcome);
}

void Offset::archive(Archive& archive) {
  archive_array(archive, "lags", lags_);
  archive_array(archive, "coefficients", coefficients_);
  archive_array(archive, "moments", moments_);
  for (std::size_t i = 0; i < terms; ++i) {
    archive_array(archive, "products" + std::to_string(i), products_[i]);
  }
  variance_.archive(archive, "variance");
  archive.field("record", record_);
  archive.field("highest", highest_.value);
  archive.field("highest_visits", highest_.visits);
  archive.field("lowest_negated", lowest_negated_.value);
  archive.field("lowest_visits", lowest_negated_.visits);
  refresh();
}

}  // namespace hedgerow::forecasting
