// The rates at which exponential weights can be played.
#pragma once

#include "learners/loss_range.hpp"

namespace hedgerow {

// The rate at which only the leaders have weight. Infinity would give them 0 * inf.
inline constexpr double leaders_only = std::numeric_limits<double>::max();

enum class RateRule {
  branching_hedge,  // Algorithm 1 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts".
  hedge,
  ada_hedge,  // De Rooij and others, "Follow the Leader If You Can, Hedge If You Must".
  follow_the_leader,
};

// Between branching steps, no rule's rate ever rises.
struct HedgeRule {
  RateRule kind;
  std::optional<double> eta;  // A fixed rate, in place of the kind's.
  LossRange range;

  // Whether the rate needs each round's mix loss. That costs a second exp an expert, and its rounds
  // cannot be tiled.
  bool adaptive() const { return kind == RateRule::ada_hedge; }

  // For the round after `rounds`, per unit of the user's loss.
  double rate(double log_experts, std::size_t rounds, double branching_steps,
              double mixability_gap) const {
    if (eta) return *eta;
    if (kind == RateRule::follow_the_leader) return leaders_only;
    if (adaptive()) {
      return mixability_gap > 0 ? std::min(log_experts / mixability_gap, leaders_only)
                                : leaders_only;
    }
    const double factor = kind == RateRule::hedge ? 8 : branching_steps;
    return std::sqrt(factor * log_experts / static_cast<double>(rounds + 1)) / range.width();
  }
};

}  // namespace hedgerow
