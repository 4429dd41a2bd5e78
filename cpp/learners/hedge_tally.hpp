#pragma once

#include "learners/archive_column.hpp"
#include "learners/sweep.hpp"

namespace hedgerow {

// All that exponential weights keep beside the totals: what the rate needs, and the running terms
// of the regret bound that docs/hedge.md derives. One learner, a bank's row and Dask each hold one.
struct HedgeTally {
  double mixability_gap = 0;      // The sum of paid - mix loss, or of a bound on it.
  double open_epoch_cost = 0;     // ln N / rate, for the rounds since the last branching step.
  double closed_epochs_cost = 0;  // The same for earlier epochs, plus what children undercut.
  double least = 0;               // The smallest total of an expert with weight.
  double log_size = 0;

  // The gaps between rounds in which a child was born. Several roots count as one, before round 1.
  std::uint32_t branching_steps = 0;
  std::uint32_t branched_since_round = 0;  // 1 or 0.

  explicit HedgeTally(std::size_t experts = 1) {
    if (experts > 1) begin_epoch(experts);
  }

  double rate(const HedgeRule& rule, std::size_t rounds) const {
    return rule.rate(log_size, rounds, branching_steps, mixability_gap);
  }

  // Books a round and returns the loss paid, less the origin. Only adaptive rules use the mix loss.
  HEDGEROW_INLINE double settle(const HedgeRule& rule, const Sweep& sweep, double rate,
                                double mix_loss) {
    const double paid = sweep.paid(rule.range);
    if (rule.adaptive()) {
      open_epoch_cost = mixability_gap += std::max(0.0, paid - mix_loss);
    } else if (log_size > 0) {
      const double spread =
          rule.range.clamp(sweep.losses.highest) - rule.range.clamp(sweep.losses.lowest);
      mixability_gap += rate * spread * spread / 8;  // Hoeffding's lemma.
      open_epoch_cost = log_size / rate;
    }
    least = sweep.after.shift;
    branched_since_round = 0;
    return paid;
  }

  // Children born in a round may have undercut the leader.
  void admit_children(double childrens_least) {
    closed_epochs_cost += std::max(0.0, least - childrens_least);
    least = std::min(least, childrens_least);
  }

  // `log_odds` is ln(sum of the priors / the least), if that is not ln N.
  void begin_epoch(std::size_t experts, std::optional<double> log_odds = {}) {
    closed_epochs_cost += epoch_cost(log_odds);
    open_epoch_cost = 0;
    log_size = std::log(static_cast<double>(experts));
    branching_steps += !std::exchange(branched_since_round, 1U);
  }

  // Against an expert whose ln(sum of the priors / its own) is `log_odds`, or else ln N.
  double bound(const HedgeRule& rule, std::size_t rounds,
               std::optional<double> log_odds = {}) const {
    if (rule.kind == RateRule::follow_the_leader) return infinity;
    const double sum = mixability_gap + epoch_cost(log_odds) + closed_epochs_cost;
    const LossRange& range = rule.range;
    return range.bounded() ? std::min(sum, static_cast<double>(rounds) * range.width()) : sum;
  }

  // After loading, call `resume` for each.
  template <class Tally>
  static void archive(Archive& archive, std::span<Tally> tallies) {
    archive_column(archive, "mixability_gap", tallies, &HedgeTally::mixability_gap);
    archive_column(archive, "open_epoch_cost", tallies, &HedgeTally::open_epoch_cost);
    archive_column(archive, "closed_epochs_cost", tallies, &HedgeTally::closed_epochs_cost);
    archive_column(archive, "branching_steps", tallies, &HedgeTally::branching_steps);
    archive_column(archive, "branched_since_round", tallies, &HedgeTally::branched_since_round);
  }

  void resume(const double* totals, std::size_t experts) {
    least = extent_of(Values::of(totals, experts)).lowest;
    log_size = std::log(static_cast<double>(experts));
    if (!std::isfinite(least)) throw std::invalid_argument("a total is not finite");
    if (!(mixability_gap >= 0)) throw std::invalid_argument("the rate is invalid");
  }

 private:
  double epoch_cost(std::optional<double> log_odds) const {
    if (!log_odds || log_size == 0) return open_epoch_cost;
    return *log_odds > 0 ? open_epoch_cost * (*log_odds / log_size) : 0;
  }
};

}  // namespace hedgerow
