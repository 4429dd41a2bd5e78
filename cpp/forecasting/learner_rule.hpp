#pragma once

#include "forecasting/rule.hpp"
#include "learners/learner.hpp"

namespace hedgerow::forecasting {

// Weighs the forecasts as a learner says. The learner must outlive the rule and have no other user.
class LearnerRule final : public Rule {
 public:
  LearnerRule(Learner& learner, Loss loss, bool gradient);

  void predict(const Row& row, std::size_t age, Ticket& ticket, double* weights) override;
  void learn(const Row& row, double outcome, const Ticket& issued) override;
  void place(std::size_t expert, std::optional<std::size_t> parent) override;
  bool reuses_positions() const override { return !learner_.is_guest(); }
  void archive(Archive& archive, std::size_t experts) override;

 private:
  Mixture mix_in_full(const Row& row);

  Learner& learner_;
  Loss loss_;
  bool gradient_;

  Buffer<> scratch_;  // Padded.
  double forecast_ = 0;
};

}  // namespace hedgerow::forecasting
