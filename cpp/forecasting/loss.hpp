// What a forecast costs once the outcome is known.
#pragma once

#include "forecasting/loss_choice.hpp"
#include "numerics/simd.hpp"

namespace hedgerow::forecasting {

class Loss : private LossChoice {
 public:
  explicit Loss(LossChoice choice) : LossChoice(std::move(choice)) {}

  using LossChoice::kind;
  bool is_custom() const { return kind == LossKind::custom; }

  [[gnu::flatten]] void values(const double* forecasts, std::size_t count, double outcome,
                               double* out) const {
    if (is_custom()) return custom_values(forecasts, count, outcome, out);
    simd::for_vectors(count,
                      [&](auto at) { at.store(out, of(at.load(forecasts) - outcome, outcome)); });
  }

  double value(double forecast, double outcome) const {
    return is_custom() ? call(custom_values, forecast, outcome) : of(forecast - outcome, outcome);
  }

  // The derivative in the forecast.
  double slope(double forecast, double outcome) const {
    const double error = forecast - outcome;
    if (kind == LossKind::square) return 2 * error;
    if (is_custom()) return call(custom_slopes, forecast, outcome);
    if (kind == LossKind::pinball) return (error > 0) - quantile;
    const double sign = (error > 0) - (error < 0);
    return kind == LossKind::absolute ? sign : sign / std::abs(outcome);
  }

 private:
  template <class Number>
  HEDGEROW_INLINE Number of(Number error, double outcome) const {
    if (kind == LossKind::square) return error * error;
    if (kind == LossKind::pinball) return error > 0 ? error * (1 - quantile) : error * -quantile;
    const Number size = error > 0 ? error : -error;
    return kind == LossKind::absolute ? size : size / std::abs(outcome);
  }

  static double call(const Function& function, double forecast, double outcome) {
    double result;
    function(&forecast, 1, outcome, &result);
    return result;
  }
};

}  // namespace hedgerow::forecasting
