// What a forecast costs once the outcome is known.
#pragma once

#include "learners/errors.hpp"
#include "learners/loss_choice.hpp"
#include "numerics/simd.hpp"

namespace hedgerow {

class Loss : private LossChoice {
 public:
  explicit Loss(LossChoice choice) : LossChoice(std::move(choice)) {}

  using LossChoice::kind;
  bool is_custom() const { return kind == LossKind::custom; }

  void check_outcome(double outcome, std::optional<std::size_t> row = {}) const {
    if (kind != LossKind::percentage || !(std::abs(outcome) < 1e-100)) return;
    throw BadValue("outcome", {}, outcome, "other than 0 for a percentage loss", row);
  }

  // Calls body(f), where f(forecast, outcome) is the built-in loss of a number or a vector.
  template <class Body>
  HEDGEROW_INLINE auto visit(const Body& body) const {
    const auto size = [](auto error) { return error > 0 ? error : -error; };
    if (kind == LossKind::square) return body([](auto f, double y) { return (f - y) * (f - y); });
    if (kind == LossKind::absolute) return body([=](auto f, double y) { return size(f - y); });
    if (kind == LossKind::percentage) {
      return body([=](auto f, double y) { return size(f - y) / std::abs(y); });
    }
    return body([tau = quantile](auto f, double y) {
      return f - y > 0 ? (f - y) * (1 - tau) : (f - y) * -tau;
    });
  }

  [[gnu::flatten]] void values(const double* forecasts, std::size_t count, double outcome,
                               double* out) const {
    if (is_custom()) return custom_values(forecasts, count, outcome, out);
    visit([&](auto of) {
      simd::for_vectors(count, [&](auto at) { at.store(out, of(at.load(forecasts), outcome)); });
    });
  }

  double value(double forecast, double outcome) const {
    if (is_custom()) return call(custom_values, forecast, outcome);
    return visit([&](auto of) { return of(forecast, outcome); });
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
  static double call(const Function& function, double forecast, double outcome) {
    double result;
    function(&forecast, 1, outcome, &result);
    return result;
  }
};

}  // namespace hedgerow
