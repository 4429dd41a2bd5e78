#pragma once

#include "learners/learner.hpp"

namespace hedgerow {

// A lifelong learner's pairs for one round, as a flat learner that does not learn. That gives them
// the queries and the sleep of any learner: its `update` only notes the dense row to be played.
class PairView final : public Learner {
 public:
  PairView(Buffer<> log_weights, const LossRange& range)
      : Learner({log_weights.size(), nullptr, range}), log_weights_(std::move(log_weights)) {}

  const Buffer<>& dense_row() const { return dense_row_; }

  void masses(std::size_t first, std::size_t count, double* out) const override;
  double depths(std::size_t first, std::size_t count, double* out) const override;

 private:
  void reserve(std::size_t experts, std::size_t) override { dense_row_.resize(experts); }
  double play(const Round& round) override;
  void inherit(const Births&) override {}
  void write_regrets(std::size_t, std::size_t count, double* out) const override {
    std::fill_n(out, count, 0);
  }
  void archive_state(Archive&) override {}

  Buffer<> log_weights_, dense_row_;
};

}  // namespace hedgerow
