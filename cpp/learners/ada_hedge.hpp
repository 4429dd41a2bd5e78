#pragma once

#include "learners/exponential_weights.hpp"

namespace hedgerow {

inline double ada_hedge_rate(double log_experts, double mixability_gap) {
  return mixability_gap > 0 ? std::min(log_experts / mixability_gap, leaders_only) : leaders_only;
}

// De Rooij, van Erven, Grünwald and Koolen, "Follow the Leader If You Can, Hedge If You Must".
class AdaHedge final : public ExponentialWeights {
 public:
  AdaHedge(std::size_t experts, const LossRange& range)
      : ExponentialWeights(experts, range, true) {}

 private:
  double rate(const Tally& tally) const override {
    return ada_hedge_rate(log_size(), tally.mixability_gap);
  }
};

}  // namespace hedgerow
