#pragma once

#include "learners/offset_weights.hpp"

namespace hedgerow {

// Hedge, begun afresh at each branching step, after Cohen and Mannor.
class RestartHedge final : public OffsetWeights {
 public:
  using OffsetWeights::OffsetWeights;

 private:
  // Each epoch's Hedge bound, plus whatever a child gained on its parent in its birth round.
  void write_bounds(double* out) const override {
    OffsetWeights::write_bounds(out);
    for (std::size_t i = 0; i < size(); ++i) out[i] += birth_gains_;
  }

  double play(const Round& round) override {
    const double paid = OffsetWeights::play(round);
    const Births& births = round.births;
    if (births.empty()) return paid;
    const auto loss = [&](std::size_t expert) { return range().clamp(round.losses[expert]); };
    double gain = 0;
    for (std::size_t k = 0; k < births.parents.size(); ++k) {
      gain = std::max(gain, loss(births.parent(k)) - loss(births.child(k)));
    }
    birth_gains_ += gain;
    copy_offsets(births);
    restart();
    return paid;
  }

  void inherit(const Births& births) override {
    OffsetWeights::inherit(births);
    copy_offsets(births);
    if (clock_start_ != rounds()) restart();
  }

  void restart() {
    for_chunks(totals().size(), [this](std::size_t first, std::size_t count) {
      for (std::size_t i = first; i < first + count; ++i) move_total(i, -totals()[i]);
    });
    set_least(0);
    clock_start_ = books().rounds;
  }

  void archive_state(Archive& archive) override {
    archive.field("restart_round", clock_start_);
    archive.field("birth_gains", birth_gains_);
    archive.require(clock_start_ <= rounds(), "the last restart lies in the future");
    OffsetWeights::archive_state(archive);
  }

  double birth_gains_ = 0;
};

}  // namespace hedgerow
