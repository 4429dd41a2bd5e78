#pragma once

#include "forecasting/guard.hpp"
#include "forecasting/leash.hpp"
#include "forecasting/least_squares.hpp"
#include "forecasting/offset.hpp"
#include "forecasting/rule.hpp"
#include "learners/ml_poly.hpp"

namespace hedgerow::forecasting {

// The default rule. Behind a guard, five members each weigh the experts; exponential weights blend
// the members by their recent losses; an offset corrects the blend; a leash ties the result to
// plain MLPoly. docs/auto.md explains each part.
class AutoRule final : public Rule {
 public:
  // Beyond this many experts, the two members that cost N^2 a round stand down.
  static constexpr std::size_t most_for_least_squares = 128;

  AutoRule(std::size_t experts, Loss loss, bool gradient);

  void predict(const Row& row, std::size_t age, Ticket& ticket, double* weights) override;
  void learn(const Row& row, double outcome, const Ticket& issued) override;
  void place(std::size_t expert, std::optional<std::size_t> parent) override;
  bool ignores_overflow() const override { return true; }
  void archive(Archive& archive, std::size_t experts) override;

 private:
  enum Member { steady_poly, fading_poly, accuracy, steady_fit, quick_fit, members };

  // A value for each member, the blend, the blend with the proposed offset, and the final forecast.
  enum { blend = members, corrected, leashed, candidates };
  using PerCandidate = std::array<double, candidates>;
  static_assert(candidates % simd::lanes == 0);

  // What a ticket holds.
  struct Notes {
    PerCandidate forecasts;
    Offset::Features features;
    double anchor, outcomes_known;
  };

  void size_scratch(std::size_t experts);
  void write_accuracy_masses(double* out) const;
  PerCandidate member_weights() const;
  void tame_row(const Row& row, const Taming& tame);
  void add_to_totals(std::size_t experts, double blend_loss, double lift);
  double emphasis(double forecast, double outcome) const;

  Loss loss_;
  bool gradient_;

  Guard guard_;
  std::array<MLPoly, 2> polys_;
  Buffer<> totals_;       // Each expert's fading total loss.
  FadingMean own_total_;  // The blend's, as a mean.
  std::vector<LeastSquares> fits_;
  PerCandidate member_totals_{};
  FadingMean typical_loss_;
  Offset offset_;
  Leash leash_;
  double outcomes_known_ = 0, newest_ticket_ = 0;

  // From the last `predict`.
  Row screened_{};
  PerCandidate forecasts_{};
  std::array<Buffer<>, members> masses_;

  Buffer<> tamed_, errors_, losses_, regrets_;
};

}  // namespace hedgerow::forecasting
