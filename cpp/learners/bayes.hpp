#pragma once

#include "learners/learner.hpp"

namespace hedgerow {

// The exact posterior. A round pays the mixture's log loss, and children split their parent's mass.
//
// A mass is |mantissa| * 2^exponent, so it never underflows. An expert heavy enough to count in a
// sum is *shallow*: its mantissa is positive and its exponent 0. The others are *deep*, with a
// negative mantissa. A round from likelihoods then only multiplies the mantissas and sums the
// positive ones, until one leaves its window and the round is played again with the exponents.
class Bayes final : public Learner {
 public:
  Bayes(std::size_t experts, const Values* prior);

  // `update`, given e^-loss.
  double observe(const Values& likelihoods, Ids parents, const Values* awake);

  void masses(std::size_t first, std::size_t count, double* out) const override;
  double depths(std::size_t first, std::size_t count, double* out) const override;
  bool masses_hold_priors() const override { return true; }

  void check(const Values& losses) const override;
  std::optional<double> pay(const Values& losses, const Values* awake) override;

 private:
  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Round& round) override;
  void play_rows(const Matrix& losses, const Matrix* awake, double* paid, Poll poll) override;
  std::optional<double> idle_loss(const Values&) const override { return infinity; }
  void inherit(const Births& births) override;
  void check_retirement(Ids ids) const override;
  void drop(Ids ids) override;
  void write_regrets(std::size_t first, std::size_t count, double* out) const override;
  void write_bounds(double* out) const override;
  void archive_state(Archive& archive) override;

  // Each multiplies the masses, and returns -ln of what their sum was multiplied by.
  std::optional<double> multiply_mantissas(const Values& likelihoods);
  template <class Factor>
  double multiply(const Values& values, Factor factor);

  Buffer<> mantissas_, exponents_, spare_;
  Buffer<> log_shares_;  // ln of the prior, less what splits have taken.
  double total_ = 1;     // Of the positive mantissas.
  double log_kept_ = 0;  // ln of the sum of share * e^regret. Only retirement and sleep lower it.
};

}  // namespace hedgerow
