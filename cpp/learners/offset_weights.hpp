#pragma once

#include "learners/exponential_weights.hpp"

namespace hedgerow {

// Exponential weights whose branching rule moves the totals that it plays by. An expert's true
// total is that plus an offset, which only branching touches, so a round costs nothing extra.
class OffsetWeights : public ExponentialWeights {
 public:
  OffsetWeights(std::size_t experts, const Values* prior, const HedgeRule& rule)
      : ExponentialWeights(experts, prior, rule), offsets_(experts, 0.0) {}

 protected:
  void write_regrets(std::size_t first, std::size_t count, double* out) const override {
    ExponentialWeights::write_regrets(first, count, out);
    for (std::size_t i = 0; i < count; ++i) out[i] -= offsets_[first + i];
  }

  double offset(std::size_t expert) const { return offsets_[expert]; }

  // Changes the total that an expert is played by, and not its true total.
  void move_total(std::size_t expert, double change) {
    totals()[expert] += change;
    offsets_[expert] -= change;
  }

  void copy_offsets(const Births& births) { births.copy(offsets_); }

  void reserve(std::size_t experts, std::size_t rounds) override {
    ExponentialWeights::reserve(experts, rounds);
    offsets_.reserve(experts);
  }

  void archive_state(Archive& archive) override {
    ExponentialWeights::archive_state(archive);
    archive.field("offsets", offsets_, size());
  }

 private:
  Buffer<> offsets_;
};

}  // namespace hedgerow
