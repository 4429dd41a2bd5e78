#pragma once

#include "forecasting/rule.hpp"
#include "learners/regret_learner.hpp"

namespace hedgerow::forecasting {

// Weighs the forecasts as a learner says. The learner must outlive the rule and have no other user.
class LearnerRule final : public Rule {
 public:
  LearnerRule(Learner& learner, Loss loss, bool gradient);

  void predict(const Row& row, std::size_t age, Ticket& ticket, double* weights) override;
  void learn(const Row& row, double outcome, const Ticket& issued) override;
  void place(std::size_t expert, std::optional<std::size_t> parent) override;
  bool reuses_positions() const override { return by_regret_ != nullptr; }
  void archive(Archive& archive, std::size_t experts) override;

 private:
  void size_scratch(std::size_t experts);
  std::size_t nearest_to_no_regret();

  Learner& learner_;
  RegretLearner* by_regret_;  // The same learner, if it is one.
  bool padded_masses_;
  Loss loss_;
  bool gradient_;

  Buffer<> masses_, regrets_;
  double forecast_ = 0;
};

}  // namespace hedgerow::forecasting
