#pragma once

#include "learners/exponential_weights.hpp"

namespace hedgerow {

// Uniform over the experts with the least total: exponential weights at an unbounded rate.
class FollowTheLeader final : public ExponentialWeights {
 public:
  FollowTheLeader(std::size_t experts, const LossRange& range)
      : ExponentialWeights(experts, range, false) {}

  void regret_bound(double* out) const override { Learner::regret_bound(out); }

 private:
  double rate(const Tally&) const override { return leaders_only; }
};

}  // namespace hedgerow
