#pragma once

#include "forecasting/row.hpp"

namespace hedgerow::forecasting {

// A mean in which each round counts `memory` times as much as the next.
struct FadingMean {
  double mean = 0, count = 0;

  void add(double value, double memory) {
    count = count * memory + 1;
    mean += (value - mean) / count;
  }

  void archive(Archive& archive, const std::string& name) {
    archive.field(name, mean);
    archive.field(name + "_count", count);
  }
};

// Draws a round's forecasts towards its outcome, so that no round and no expert teaches too much.
struct Taming {
  double outcome, shrink, limit;

  simd::Vec operator()(simd::Vec forecasts) const {
    using namespace simd;
    if (shrink < 1) forecasts = outcome + shrink * (forecasts - outcome);
    return min(max(forecasts, splat(outcome - limit)), splat(outcome + limit));
  }
  double operator()(double forecast) const { return (*this)(simd::splat(forecast))[0]; }
};

// Keeps wild numbers away from a rule. It benches experts that have diverged or that spike, and
// scales down rounds far larger than the usual. Every threshold is relative to recent errors.
class Guard {
 public:
  explicit Guard(std::size_t experts);

  // The row with the benched experts asleep. It lasts until the next call.
  Row screen(const Row& row);

  // How far the round is from its mixture: the error, or the experts' mean distance if greater.
  static double magnitude(const Row& screened, double mixture, double outcome);

  // Whether a round shows that the only one before it was an outlier, which nothing could tell
  // then.
  bool disowns_first_round(double magnitude) const {
    return error_.count == 1 && magnitude < 1e-4 * typical_error();
  }

  Taming taming(double magnitude, double mixture, double outcome) const;

  // `mixture_error` is tamed.
  void learn(const Row& row, double outcome, double mixture_error);
  void see_outcome(double outcome);

  double typical_error() const { return typical_error_; }
  double last_outcome() const { return last_outcome_; }  // NaN before any.

  void place(std::size_t expert, std::optional<std::size_t> parent);
  void archive(Archive& archive, std::size_t experts);

 private:
  void bench_spikes(const Row& row, double jump);
  void resize(std::size_t experts);

  Buffer<> recent_;          // Each expert's mean squared error over its last few rounds.
  FadingMean error_, step_;  // The squares of the mixture's error, and of the outcome's change.
  FadingMean least_recent_;  // Of the least of `recent_`, which diverging experts cannot inflate.
  double typical_error_ = 0, last_outcome_ = NAN;
  Buffer<> activity_, sorted_;
};

}  // namespace hedgerow::forecasting
