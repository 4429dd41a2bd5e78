#pragma once

#include "learners/regret_learner.hpp"

namespace hedgerow {

// Herbster and Warmuth: an exponential step, then a share `alpha` of the weight is spread evenly.
// The state is the logarithm of the masses, so that with alpha = 0 no expert is lost to underflow.
class FixedShare final : public RegretLearner {
 public:
  // Without `eta`, the rate follows the size of the regrets.
  FixedShare(const Founding& founding, std::optional<double> eta, double alpha, double forgetting)
      : RegretLearner(founding, forgetting, {{"log_masses", 0}}), eta_(eta), alpha_(alpha) {}

  void masses(std::size_t first, std::size_t count, double* out) const override;
  double depths(std::size_t first, std::size_t count, double* out) const override;

 private:
  void step(const double* regrets, std::size_t count, double largest) override;
  void refresh(std::size_t count) override;
  void start(std::size_t expert) override { column(0)[expert] = sleeper_; }
  void archive_state(Archive& archive) override;

  double rate(std::size_t count, double largest);
  void share(std::size_t count);

  std::optional<double> eta_;
  double alpha_;
  double recent_ = 0;  // The root of the sum of squared largest regrets, over about 1/alpha rounds.
  double sleeper_ = 0;  // The state of an expert whose regrets have all been 0.
  double shift_ = 0;    // The greatest log mass.
};

}  // namespace hedgerow
