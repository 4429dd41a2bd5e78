#pragma once

#include <optional>

#include "learners/exponential_weights.hpp"

namespace hedgerow {

// For losses in [0, 1].
inline double hedge_rate(double log_experts, std::size_t round) {
  return std::sqrt(8 * log_experts / static_cast<double>(round));
}

class Hedge final : public ExponentialWeights {
 public:
  Hedge(std::size_t experts, std::optional<double> eta, const LossRange& range)
      : ExponentialWeights(experts, range, false), eta_(eta) {}

 private:
  double rate(const Tally& tally) const override {
    return eta_ ? *eta_ : hedge_rate(log_size(), tally.rounds + 1) / range().width();
  }

  std::optional<double> eta_;
};

}  // namespace hedgerow
