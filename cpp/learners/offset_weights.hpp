#pragma once

#include "learners/exponential_weights.hpp"

namespace hedgerow {

// Exponential weights whose branching rule moves the totals that it plays by. An expert's true
// total is that plus an offset, which only branching touches, so a round costs nothing extra.
class OffsetWeights : public ExponentialWeights {
 public:
  void regret(double* out) const override {
    ExponentialWeights::regret(out);
    for_chunks(size(), [out, offsets = offsets_.data()](std::size_t first, std::size_t count) {
      for (std::size_t i = first; i < first + count; ++i) out[i] -= offsets[i];
    });
  }

 protected:
  OffsetWeights(std::size_t experts, const LossRange& range)
      : ExponentialWeights(experts, range, false), offsets_(experts, 0.0) {}

  double offset(std::size_t expert) const { return offsets_[expert]; }

  // Changes the total that an expert is played by, and not its true total.
  void move_total(std::size_t expert, double change) {
    totals()[expert] += change;
    offsets_[expert] -= change;
  }

  void copy_offsets(Ids parents) {
    offsets_.resize(size() + parents.size());
    copy_to_children(offsets_.data(), size(), parents);
  }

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
