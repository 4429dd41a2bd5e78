#pragma once

#include "learners/hedge_bound.hpp"
#include "learners/learner.hpp"
#include "learners/sweep.hpp"

namespace hedgerow {

// Weights proportional to exp(-rate * total loss), with children copying their parent's total.
// A subclass chooses the rate. A round writes its totals to a spare buffer and swaps on success.
class ExponentialWeights : public Learner {
 public:
  void masses(std::size_t first, std::size_t count, double* out) const override;
  void regret(double* out) const override;
  void regret_bound(double* out) const override;

 protected:
  // The state beside the totals, small enough for a call to work on a copy.
  struct Tally : HedgeBound {
    std::size_t rounds = 0;
    double least = 0;       // The smallest total.
    CompensatedSum<> paid;  // In the totals' terms: less every origin and base.
  };

  // A rate that reads tally.mixability_gap is `adaptive`: that costs a second exp an expert, and
  // its rounds cannot be tiled. Between branching steps, the rate must never rise.
  ExponentialWeights(std::size_t experts, const LossRange& range, bool adaptive);

  // For round tally.rounds + 1, per unit of the user's loss.
  virtual double rate(const Tally& tally) const = 0;

  const LossRange& range() const { return range_; }
  double log_size() const { return log_size_; }
  const Tally& tally() const { return tally_; }

  // For a branching rule that is not a plain copy. Call `find_least` after changing a total.
  Buffer<>& totals() { return totals_; }
  void find_least() { tally_.least = extent_of(Values::of(totals_.data(), totals_.size())).lowest; }

  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Values& losses, Ids parents) override;
  void inherit(Ids parents) override;
  void check(const Values& losses) const override { range_.check(losses); }
  void play_rows(const Matrix& losses, double* paid, Poll poll) override;
  void archive_state(Archive& archive) override;

 private:
  std::size_t rounds_between_rebases() const;
  double base(const Tally& tally) const;
  double settle(const Sweep& sweep, double rate, double base, Tally& tally) const;
  void begin_epoch(std::size_t experts);

  LossRange range_;
  bool adaptive_;
  double log_size_;
  Buffer<> totals_, spare_;
  Tally tally_;
};

}  // namespace hedgerow
