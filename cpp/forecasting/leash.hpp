#pragma once

#include "forecasting/guard.hpp"
#include "learners/ml_poly.hpp"

namespace hedgerow::forecasting {

// Ties a forecast to plain MLPoly's, the anchor, and lets it stray only as far as it can afford to
// be wrong. Its allowance is a small share of the anchor's total loss, plus whatever straying has
// gained so far.
class Leash {
 public:
  Leash(std::size_t experts, Loss loss)
      : loss_(std::move(loss)), anchor_({experts}, 0), masses_(padded(experts)) {}

  // MLPoly's forecast for the row as it came, with no guard.
  Mixture anchor(const Row& row);
  const double* masses() const { return masses_.data(); }

  // The share of a departure from the anchor to take.
  double slack(double departure) const;

  // Trains MLPoly on the row just anchored. `scratch` is padded.
  void train(const Row& row, double outcome, bool gradient, double* scratch);

  // Learns what an error costs on each side, which may differ, from the experts' own.
  void gauge(const double* errors, const double* losses, std::size_t experts, double lift);

  // Books the losses of the forecasts as they were issued, `lag` outcomes ago.
  void account(double anchor_error, double anchor_loss, double own_loss, double lag);

  void place(std::size_t expert, std::optional<std::size_t> parent);
  void archive(Archive& archive, std::size_t experts);

 private:
  double risk(double departure) const;

  Loss loss_;
  MLPoly anchor_;
  double allowance_ = 0;
  double lag_ = 0;           // How many other forecasts have lately been open beside each.
  FadingMean error_;         // The square of the anchor's.
  FadingMean steepness_[2];  // Loss for each unit of error, below and above the outcome.

  Buffer<> masses_;
  double forecast_ = 0;
};

}  // namespace hedgerow::forecasting
