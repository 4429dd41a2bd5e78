#pragma once

#include <array>

#include "forecasting/guard.hpp"

namespace hedgerow::forecasting {

// Predicts a mixture's next residual, by ridge regression on its last two residuals, two running
// means of them, and its distances from the last outcome and from the experts' plain mean. The
// prediction is held back while the fit explains little, and whenever it has not been
// lowering the loss.
class Offset {
 public:
  static constexpr std::size_t terms = 6;
  using Features = std::array<double, terms>;

  // The older the last outcome, the less it says: the features fade with `age`.
  Features features(const Row& row, double mixture, std::size_t age, const Guard& guard) const;

  // The correction that the regression proposes, and the share of it that has been earned.
  double proposal(const Features& features, double mixture) const;
  double trust() const { return trust_; }

  // `gain` is what the proposal took off the loss, in typical losses.
  void learn(const Features& features, double residual, double emphasis, double gain,
             const Guard& guard);

  // Moves the features on. Only for outcomes that arrive in order.
  void see_residual(double residual, const Guard& guard);
  void see_outcome(double outcome);

  void archive(Archive& archive);

 private:
  // An extreme that outcomes have reached twice, such as 0 or 1, is taken to be a bound.
  struct Extreme {
    double value = -infinity, visits = 0;

    void see(double outcome) {
      if (outcome > value) *this = {outcome, 0};
      visits += outcome == value;
    }
    double bound() const { return visits >= 2 ? value : infinity; }
  };

  void refresh();

  Features lags_{}, coefficients_{}, moments_{};
  std::array<Features, terms> products_{};
  FadingMean variance_;
  double record_ = 0;
  Extreme highest_, lowest_negated_;
  double strength_ = 0, trust_ = 0.5;
};

}  // namespace hedgerow::forecasting
