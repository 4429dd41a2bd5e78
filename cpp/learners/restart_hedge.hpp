#pragma once

#include "learners/hedge.hpp"
#include "learners/offset_weights.hpp"

namespace hedgerow {

// Hedge, begun afresh at each branching step, after Cohen and Mannor.
class RestartHedge final : public OffsetWeights {
 public:
  RestartHedge(std::size_t experts, std::optional<double> eta, const LossRange& range)
      : OffsetWeights(experts, range), eta_(eta) {}

  // Each epoch's Hedge bound, plus whatever a child gained on its parent in its birth round.
  void regret_bound(double* out) const override {
    ExponentialWeights::regret_bound(out);
    for (std::size_t i = 0; i < size(); ++i) out[i] += birth_gains_;
  }

 private:
  double rate(const Tally& tally) const override {
    if (eta_) return *eta_;
    return hedge_rate(log_size(), tally.rounds - restart_round_ + 1) / range().width();
  }

  double play(const Values& losses, Ids parents) override {
    const double paid = OffsetWeights::play(losses, parents);
    if (parents.empty()) return paid;
    double gain = 0;
    for (std::size_t k = 0; k < parents.size(); ++k) {
      const double parents_loss = range().clamp(losses[static_cast<std::size_t>(parents[k])]);
      gain = std::max(gain, parents_loss - range().clamp(losses[size() + k]));
    }
    birth_gains_ += gain;
    copy_offsets(parents);
    restart();
    return paid;
  }

  void inherit(Ids parents) override {
    OffsetWeights::inherit(parents);
    copy_offsets(parents);
    if (restart_round_ != rounds()) restart();
  }

  void restart() {
    for_chunks(totals().size(), [this](std::size_t first, std::size_t count) {
      for (std::size_t i = first; i < first + count; ++i) move_total(i, -totals()[i]);
    });
    find_least();
    restart_round_ = tally().rounds;
  }

  void archive_state(Archive& archive) override {
    archive.field("restart_round", restart_round_);
    archive.field("birth_gains", birth_gains_);
    archive.require(restart_round_ <= rounds(), "the last restart lies in the future");
    OffsetWeights::archive_state(archive);
  }

  std::optional<double> eta_;
  std::size_t restart_round_ = 0;
  double birth_gains_ = 0;
};

}  // namespace hedgerow
