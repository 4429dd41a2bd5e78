#pragma once

#include <optional>
#include <vector>

#include "learners/learner.hpp"
#include "learners/loss_range.hpp"
#include "numerics/padding.hpp"

namespace hedgerow {

// A learner that needs only each round's regrets, paid - loss, and so no range for the losses.
// Its state is a few columns of one number an expert, which children copy. The columns are padded
// to whole vectors with zeros. Masses must be of order 1, so that a sum of mass * loss is finite.
class RegretLearner : public Learner {
 public:
  // Learns from regrets that the caller worked out, padded with zeros; `largest` is the greatest
  // magnitude among them. No loss is paid, so the counts and `regret` do not move.
  void learn(const double* regrets, double largest) { advance(regrets, size(), largest); }

  // Makes `expert`, which may be size(), a copy of `parent`, or else one that has always slept.
  void place(std::size_t expert, std::optional<std::size_t> parent);

  void regret(double* out) const override { std::copy_n(regret_.data(), size(), out); }

 protected:
  struct Column {
    const char* name;
    int degree;  // The power of the loss's unit that it is measured in.
    Buffer<> values{};
  };

  RegretLearner(std::size_t experts, double forgetting, std::vector<Column> columns);

  // Updates the columns of `count` experts. Regrets are to be multiplied by scale(), as `largest`
  // has been. range() already includes this round.
  virtual void step(const double* regrets, std::size_t count, double largest) = 0;

  // Works out what `masses` needs from the columns, after anything but `step` has changed them.
  virtual void refresh(std::size_t count) = 0;

  // Called when an expert's columns have been zeroed, for those that start elsewhere.
  virtual void start(std::size_t /*expert*/) {}

  double* column(std::size_t index) { return columns_[index].values.data(); }
  const double* column(std::size_t index) const { return columns_[index].values.data(); }

  // The state is kept in a unit, a power of two, in which squares neither overflow nor vanish.
  double scale() const { return scale_; }
  double memory() const { return memory_; }  // What a sum keeps from one round to the next.
  double range() const { return range_; }    // The largest regret remembered; 0 before any.
  double energy() const { return energy_; }  // The sum of each round's largest squared regret.

  // Added to a fading sum, this stops it short of the subnormal numbers, which are slow.
  static constexpr double floor = 0x1p-900;

  void archive_state(Archive& archive) override;

 private:
  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Values& losses, Ids parents) override;
  void inherit(Ids parents) override;
  void check(const Values& losses) const override { LossRange().check(losses); }

  void advance(const double* regrets, std::size_t count, double largest) {
    range_ = std::max(range_ * root_memory_, range_ > 0 ? 0x1p-200 : 0);
    const double reach = std::max(range_, largest * scale_);
    if (largest > 0 && !(reach > 0x1p-100 && reach < 0x1p100)) change_unit(count, largest);
    largest *= scale_;
    range_ = std::max(range_, largest);
    if (range_ == 0) return;
    energy_ = energy_ * memory_ + largest * largest + floor;
    step(regrets, count, largest);
  }

  void change_unit(std::size_t count, double largest);
  void copy_columns(Ids parents);

  std::vector<Column> columns_;
  Buffer<> regret_, scratch_;
  double memory_, root_memory_;
  double scale_ = 1, range_ = 0, energy_ = 0;
};

}  // namespace hedgerow
