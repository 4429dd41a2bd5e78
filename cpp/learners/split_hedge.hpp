#pragma once

#include "learners/offset_weights.hpp"

namespace hedgerow {

// Hedge at a fixed rate, in which a parent shares its weight with its children, after Gofer,
// Cesa-Bianchi, Gentile and Mansour. A share u is held as ln(1 / u) / eta on top of the total, so
// that no number of splits makes it underflow.
class SplitHedge final : public OffsetWeights {
 public:
  SplitHedge(std::size_t experts, double eta, const LossRange& range)
      : OffsetWeights(experts, range),
        eta_(eta),
        founding_cost_(std::log(static_cast<double>(experts)) / eta) {}

  // Splitting keeps the sum of the weights, so the bound is Hedge's with the share as the prior.
  void regret_bound(double* out) const override {
    const double common = tally().mixability_gap + founding_cost_;
    for (std::size_t i = 0; i < size(); ++i) out[i] = common - offset(i);
  }

 private:
  double rate(const Tally&) const override { return eta_; }

  void reserve(std::size_t experts, std::size_t rounds) override {
    OffsetWeights::reserve(experts, rounds);
    sorted_parents_.resize(experts - size());
  }

  double play(const Values& losses, Ids parents) override {
    if (parents.empty()) return OffsetWeights::play(losses, {});
    if (!range().admits(extent_of(losses.slice(size(), parents.size())))) range().refuse(losses);
    const double paid = OffsetWeights::play(losses.slice(0, size()), {});
    inherit(parents);
    return paid;
  }

  void inherit(Ids parents) override {
    std::ranges::copy(parents, sorted_parents_.begin());
    std::ranges::sort(sorted_parents_);
    bool leader_split = false;
    for (auto* run = sorted_parents_.begin(); run != sorted_parents_.end();) {
      auto* const next = std::upper_bound(run, sorted_parents_.end(), *run);
      const auto parent = static_cast<std::size_t>(*run);
      leader_split |= totals()[parent] == tally().least;
      move_total(parent, std::log1p(static_cast<double>(next - run)) / eta_);
      run = next;
    }
    OffsetWeights::inherit(parents);
    copy_offsets(parents);
    if (leader_split) find_least();
  }

  void archive_state(Archive& archive) override {
    OffsetWeights::archive_state(archive);
    archive.field("founding_cost", founding_cost_);
  }

  double eta_, founding_cost_;
  Buffer<std::int64_t> sorted_parents_;
};

}  // namespace hedgerow
