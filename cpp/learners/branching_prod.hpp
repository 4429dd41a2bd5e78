#pragma once

#include <vector>

#include "learners/learner.hpp"
#include "learners/loss_range.hpp"

namespace hedgerow {

// Algorithm 2 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts": one weight for each
// expert and rate 2^-j. A round finds the loss paid read-only, then updates the weights in place.
class BranchingProd final : public Learner {
 public:
  BranchingProd(std::size_t experts, const LossRange& range);

  void masses(std::size_t first, std::size_t count, double* out) const override;
  void regret(double* out) const override;
  void regret_bound(double* out) const override;

 private:
  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Values& losses, Ids parents) override;
  void inherit(Ids parents) override;
  void check(const Values& losses) const override { range_.check(losses); }
  void archive_state(Archive& archive) override;

  double expected_loss(const Values& losses) const;
  void split(Ids parents, std::size_t rates);
  void add_rate(std::size_t rates);
  void refresh_masses(std::size_t first, std::size_t count, std::size_t rates);

  LossRange range_;
  // A buffer for each rate, so that growing never copies more than one row. Rows past those in use
  // are reserved for later rounds.
  std::vector<Buffer<>> weights_;
  Buffer<> masses_;      // The sum over rates of rate * weight, which saves a round one pass.
  Buffer<> regrets_;     // In the user's units.
  Buffer<> log_splits_;  // The sum of ln(family size) over the splits of an expert's lineage.
};

}  // namespace hedgerow
