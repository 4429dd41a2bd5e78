#pragma once

#include <vector>

#include "learners/learner.hpp"

namespace hedgerow {

// Algorithm 2 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts": one weight for each
// expert and rate 2^-j. A round finds the loss paid read-only, then updates the weights in place.
class BranchingProd final : public Learner {
 public:
  explicit BranchingProd(const Founding& founding);

  void masses(std::size_t first, std::size_t count, double* out) const override;
  bool masses_hold_priors() const override { return true; }

 private:
  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Round& round) override;
  void inherit(const Births& births) override;
  void drop(Ids ids) override;
  void write_regrets(std::size_t first, std::size_t count, double* out) const override;
  void write_bounds(double* out) const override;
  void archive_state(Archive& archive) override;

  void add_rate(std::size_t rates);
  void refresh_masses(std::size_t first, std::size_t count, std::size_t rates);

  // A buffer for each rate, so that growing never copies more than one row. Rows past those in use
  // are reserved for later rounds.
  std::vector<Buffer<>> weights_;
  Buffer<> masses_;      // The sum over rates of rate * weight, which saves a round one pass.
  Buffer<> regrets_;     // In the user's units.
  Buffer<> log_splits_;  // ln(1 / prior), plus ln(family size) for each split of the lineage.
};

}  // namespace hedgerow
