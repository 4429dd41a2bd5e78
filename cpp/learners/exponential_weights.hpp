#pragma once

#include "learners/hedge_tally.hpp"
#include "learners/learner.hpp"

namespace hedgerow {

// Weights proportional to prior * exp(-rate * total loss), with children copying their parent's
// total. A round writes its totals to a spare buffer and swaps on success.
class ExponentialWeights : public Learner {
 public:
  ExponentialWeights(std::size_t experts, const Values* prior, const HedgeRule& rule);

  void masses(std::size_t first, std::size_t count, double* out) const override;
  double depths(std::size_t first, std::size_t count, double* out) const override;

 protected:
  // The state beside the totals, small enough for a call to work on a copy.
  struct Books : HedgeTally {
    using HedgeTally::HedgeTally;
    std::size_t rounds = 0;
    CompensatedSum<> paid;  // In the totals' terms: less every origin and base.
  };

  const Books& books() const { return books_; }

  // For a branching rule that is not a plain copy. Call `find_least` after changing a total.
  Buffer<>& totals() { return totals_; }
  double* scratch() { return spare_.data(); }  // An entry for each expert, between rounds.
  void find_least();
  void set_least(double least) { books_.least = least; }

  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Round& round) override;
  void inherit(const Births& births) override;
  void write_regrets(std::size_t first, std::size_t count, double* out) const override;
  void write_bounds(double* out) const override;
  void archive_state(Archive& archive) override;

  std::size_t clock_start_ = 0;  // The rate counts the rounds from this one on.

 private:
  void play_rows(const Matrix& losses, const Matrix* awake, double* paid, Poll poll) override;
  std::optional<double> idle_loss(const Values& losses) const override;
  void drop(Ids ids) override;

  double rate(const Books& books) const { return books.rate(rule_, books.rounds - clock_start_); }
  std::size_t rounds_between_rebases() const;
  double base(const Books& books) const;
  double settle(const Sweep& sweep, double rate, double base, Books& books) const;
  double play_children(const Round& round, SweepSettings settings);
  void begin_epoch(std::size_t experts);

  HedgeRule rule_;
  Buffer<> totals_, spare_;
  Books books_;
};

}  // namespace hedgerow
