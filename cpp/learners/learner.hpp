#pragma once

#include <optional>

#include "learners/errors.hpp"
#include "learners/expert_tree.hpp"
#include "learners/lockable.hpp"
#include "learners/loss_range.hpp"
#include "learners/standing.hpp"
#include "numerics/poll.hpp"

namespace hedgerow {

// What every learner is made from.
struct Founding {
  std::size_t experts;
  const Values* prior = nullptr;
  LossRange range{};
};

// What all learners share: the tree, priors, sleep and retirement, the counts, and the order of a
// call, which is check, reserve, commit. A call that throws has changed nothing.
// `awake` is null, or gives each expert a level in [0, 1] that multiplies its weight and regret.
class Learner : public Lockable {
 public:
  virtual ~Learner() = default;

  std::size_t size() const { return tree_.size(); }
  std::size_t rounds() const { return rounds_; }
  double total_paid() const { return total_paid_.value(); }
  const ExpertTree& tree() const { return tree_; }
  const Standing& standing() const { return standing_; }
  const LossRange& range() const { return range_; }

  // Plays a round and returns the loss paid. `losses` covers the children too, and `awake` may.
  double update(const Values& losses, Ids parents = {}, const Values* awake = nullptr);

  // Checks the parents and gets the memory for a round with them, as `update` does first.
  Births prepare_round(Ids parents);

  // Plays the rows in order, until `poll` stops it, and writes what each paid.
  void replay(const Matrix& losses, const Matrix* awake, double* paid, Poll poll);

  // Learns from a holder that played a mixture of its own and lost `own_loss`. The regrets are
  // padded with zeros and may be overwritten; `largest` is the greatest magnitude among them.
  virtual void take_regrets(double* regrets, double largest, double own_loss);

  // Children take the next free ids, or else `places`.
  void branch(Ids parents, std::optional<Ids> places = {});
  void retire(Ids ids);

  // Makes `expert`, which may be size(), a child of `parent`, or else as new as the learner allows.
  void place(std::size_t expert, std::optional<std::size_t> parent);

  // For each expert. A retired expert's regret no longer moves, and so is its own bound.
  void regret(double* out) const;
  void regret_bound(double* out) const;

  void archive(Archive& archive);

  // Whether it is code of the caller's, which can neither retire experts nor run on other threads.
  virtual bool is_guest() const { return false; }

  // The next five are for `Masses`, which puts the priors and sleep on top of them. They take at
  // most one chunk of experts, run on several threads at once, and may write on to the end of the
  // last vector. What they give for an expert with a prior of 0 is not used.

  // Does whatever `masses` needs done once. It must not change any later result.
  virtual void prepare_masses() {}

  // Writes numbers proportional to the coming round's weights, the largest of order 1 at most.
  virtual void masses(std::size_t first, std::size_t count, double* out) const = 0;

  // Writes d, where the masses would be exp(-rate d) if nothing underflowed, and returns the rate.
  virtual double depths(std::size_t first, std::size_t count, double* out) const;

  virtual bool masses_hold_priors() const { return false; }
  virtual std::size_t mass_cost() const { return 1; }  // For one expert, in element-steps.

 protected:
  // A dense row, whose length and parents are checked.
  struct Round {
    const Values& losses;
    const Births& births;
    std::optional<double> paid{};  // Known already if some experts were absent.
  };

  explicit Learner(const Founding& founding);

  // Gets all the memory needed to hold `experts` after `rounds` rounds in all.
  virtual void reserve(std::size_t experts, std::size_t rounds) = 0;

  // Plays a round, or throws before changing anything. size() and rounds() have their old values.
  virtual double play(const Round& round) = 0;

  // Checks every row, then plays each. An override calls `record` for the rows that it keeps.
  virtual void play_rows(const Matrix& losses, const Matrix* awake, double* paid, Poll poll);

  // Throws what `play` would throw for these losses.
  virtual void check(const Values& losses) const { range_.check(losses); }

  // What the mixture of those awake pays. Nothing if one of them has a loss that `check` refuses.
  virtual std::optional<double> pay(const Values& losses, const Values* awake);

  // If the learner takes no notice of what retired experts lose: a loss that they can be given.
  virtual std::optional<double> idle_loss(const Values& /*losses*/) const { return {}; }

  // Gives children born between rounds their state. size() and standing() have their old values.
  virtual void inherit(const Births& births) = 0;

  // For sorted ids: the first may refuse them, and the second follows their retirement.
  virtual void check_retirement(Ids /*ids*/) const {}
  virtual void drop(Ids /*ids*/) {}

  virtual void forget(std::size_t /*expert*/) {}  // Makes it one that has always slept, if it can.

  virtual void write_regrets(std::size_t first, std::size_t count, double* out) const = 0;
  virtual void write_bounds(double* out) const;  // Infinity unless overridden.

  // Lists the subclass's state. When loading, all else already has its new value.
  virtual void archive_state(Archive& archive) = 0;

  // Checks all of a round's losses, and returns what it pays.
  double checked_payment(const Round& round);

  void record(double paid) {
    total_paid_.add(paid);
    ++rounds_;
  }

  void grow(const Births& births) {
    if (births.empty()) return;
    tree_.grow(births);
    standing_.grow(births);
  }

 private:
  void prepare(const Births& births, std::size_t rounds);
  double play_present(const Values& losses, const Births& births, const Values* awake);
  void check_present(const Values& losses, const Values* awake);

  ExpertTree tree_;
  Standing standing_;
  LossRange range_;
  std::size_t rounds_ = 0;
  CompensatedSum<> total_paid_;
};

}  // namespace hedgerow
