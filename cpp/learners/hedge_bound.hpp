#pragma once

#include <utility>

#include "learners/loss_range.hpp"

namespace hedgerow {

// The running terms of the regret bound for exponential weights, which docs/hedge.md derives.
struct HedgeBound {
  double mixability_gap = 0;      // The sum of paid - mix loss, or of a bound on it.
  double open_epoch_cost = 0;     // ln N / rate, for the rounds since the last branching step.
  double closed_epochs_cost = 0;  // The same for earlier epochs, plus what children undercut.

  // A round at AdaHedge's rate, ln N / mixability_gap.
  void add_adaptive_round(double paid, double mix_loss) {
    mixability_gap += std::max(0.0, paid - mix_loss);
    open_epoch_cost = mixability_gap;
  }

  // A round at a rate that was set beforehand.
  void add_round(double rate, double log_size, const Extent& losses, const LossRange& range) {
    if (log_size == 0) return;
    const double spread = range.clamp(losses.highest) - range.clamp(losses.lowest);
    mixability_gap += rate * spread * spread / 8;  // Hoeffding's lemma.
    open_epoch_cost = log_size / rate;
  }

  // Returns the least total once children are counted, who may have undercut the leader.
  double admit_children(double least, double childrens_least) {
    closed_epochs_cost += std::max(0.0, least - childrens_least);
    return std::min(least, childrens_least);
  }

  void close_epoch() { closed_epochs_cost += std::exchange(open_epoch_cost, 0); }

  double bound(std::size_t rounds, const LossRange& range) const {
    const double sum = mixability_gap + open_epoch_cost + closed_epochs_cost;
    return range.bounded() ? std::min(sum, static_cast<double>(rounds) * range.width()) : sum;
  }
};

}  // namespace hedgerow
