#pragma once

#include "learners/exponential_weights.hpp"

namespace hedgerow {

// For losses in [0, 1].
inline double branching_hedge_rate(std::size_t branching_steps, double log_experts,
                                   std::size_t round) {
  return std::sqrt(static_cast<double>(branching_steps) * log_experts / static_cast<double>(round));
}

// Algorithm 1 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts".
class BranchingHedge final : public ExponentialWeights {
 public:
  BranchingHedge(std::size_t experts, const LossRange& range)
      : ExponentialWeights(experts, range, false) {}

 private:
  double rate(const Tally& tally) const override {
    return branching_hedge_rate(tree().branching_steps(), log_size(), tally.rounds + 1) /
           range().width();
  }
};

}  // namespace hedgerow
