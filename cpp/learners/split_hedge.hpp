#pragma once

#include "learners/offset_weights.hpp"

namespace hedgerow {

// Hedge at a fixed rate, in which a parent shares its weight with its children, after Gofer,
// Cesa-Bianchi, Gentile and Mansour. A share u is held as ln(1 / u) / eta on top of the total, so
// that no number of splits makes it underflow.
class SplitHedge final : public OffsetWeights {
 public:
  SplitHedge(std::size_t experts, const Values* prior, const HedgeRule& rule)
      : OffsetWeights(experts, prior, rule),
        eta_(rule.eta.value()),
        founding_cost_(std::log(standing().sum()) / eta_) {}

 private:
  // Splitting keeps the sum of the weights, so the bound is Hedge's with the share as the prior.
  void write_bounds(double* out) const override {
    const double common = books().mixability_gap + founding_cost_;
    for (std::size_t i = 0; i < size(); ++i) out[i] = common - offset(i);
    for (std::size_t i = 0; standing().priors() && i < size(); ++i) {
      out[i] -= std::log(standing().prior(i)) / eta_;
    }
  }

  double play(const Round& round) override {
    if (round.births.empty()) return OffsetWeights::play(round);
    const Values children = round.losses.slice(size(), round.births.parents.size());
    if (!range().admits(extent_of(children))) range().refuse(round.losses);
    const double paid = OffsetWeights::play({round.losses.slice(0, size()), {size()}});
    inherit(round.births);
    return paid;
  }

  void inherit(const Births& births) override {
    bool leader_split = false;
    births.for_families(scratch(), [&](std::size_t parent, double family) {
      leader_split |= totals()[parent] == books().least;
      move_total(parent, std::log(family) / eta_);
    });
    if (leader_split) find_least();
    OffsetWeights::inherit(births);
    copy_offsets(births);
  }

  void archive_state(Archive& archive) override {
    OffsetWeights::archive_state(archive);
    archive.field("founding_cost", founding_cost_);
  }

  double eta_, founding_cost_;
};

}  // namespace hedgerow
