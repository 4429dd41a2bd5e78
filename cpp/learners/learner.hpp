#pragma once

#include "learners/errors.hpp"
#include "learners/expert_tree.hpp"
#include "learners/lockable.hpp"
#include "numerics/poll.hpp"
#include "numerics/values.hpp"

namespace hedgerow {

// What all learners share: the tree, the counts, and the order of a call, which is check, reserve,
// commit. A call that throws has changed nothing.
class Learner : public Lockable {
 public:
  virtual ~Learner() = default;

  std::size_t size() const { return tree_.size(); }
  std::size_t rounds() const { return rounds_; }
  double total_paid() const { return total_paid_.value(); }
  const ExpertTree& tree() const { return tree_; }

  // Plays a round and returns the loss paid. `losses` covers the children too.
  double update(const Values& losses, Ids parents = {});
  void branch(Ids parents);

  // Checks the parents and gets the memory for a round with them, as `update` does first.
  void prepare_round(Ids parents);

  // Plays the rows in order, until `poll` stops it, and writes what each paid.
  void replay(const Matrix& losses, double* paid, Poll poll);

  // Does whatever `masses` needs done once. It must not change any later result.
  virtual void prepare_masses() {}

  // Writes numbers proportional to the coming round's weights, for at most one chunk of experts.
  // Over all experts they have a finite sum above 0. Runs on several threads at once.
  virtual void masses(std::size_t first, std::size_t count, double* out) const = 0;

  virtual void regret(double* out) const = 0;
  virtual void regret_bound(double* out) const;  // Infinity unless overridden.

  void archive(Archive& archive);

 protected:
  explicit Learner(std::size_t experts) : tree_(experts) {}

  // Gets all the memory needed to hold `experts` after `rounds` rounds in all.
  virtual void reserve(std::size_t experts, std::size_t rounds) = 0;

  // Plays a round, or throws before changing anything. The length and the parents are already
  // checked; size() and rounds() still have their old values.
  virtual double play(const Values& losses, Ids parents) = 0;

  // Gives children born between rounds their state. size() still has its old value.
  virtual void inherit(Ids parents) = 0;

  // Throws what `play` would throw for these losses.
  virtual void check(const Values& losses) const = 0;

  // Checks every row, then plays each. An override calls `record` for the rows that it keeps.
  virtual void play_rows(const Matrix& losses, double* paid, Poll poll);

  // Lists the subclass's state. When loading, size() and rounds() already have their new values.
  virtual void archive_state(Archive& archive) = 0;

  void record(double paid) {
    total_paid_.add(paid);
    ++rounds_;
  }

 private:
  void check_row(const Matrix& losses, std::size_t row) const;

  ExpertTree tree_;
  std::size_t rounds_ = 0;
  CompensatedSum<> total_paid_;
};

}  // namespace hedgerow
