#pragma once

#include <vector>

#include "learners/learner.hpp"
#include "numerics/padding.hpp"

namespace hedgerow {

// A learner that needs only each round's regrets, paid - loss, and so no range for the losses.
// Its state is a few columns of one number an expert, which children copy. The columns are padded
// to whole vectors with zeros. Masses must be of order 1, so that a sum of mass * loss is finite.
class RegretLearner : public Learner {
 public:
  // Takes the regrets as they are. No loss is paid, so the counts and `regret` do not move.
  void take_regrets(double* regrets, double largest, double = 0) final {
    if (standing().has_weightless()) largest = mute_weightless(regrets, 0, size(), {size()});
    advance(regrets, size(), largest);
  }

 protected:
  struct Column {
    const char* name;
    int degree;  // The power of the loss's unit that it is measured in.
    Buffer<> values{};
  };

  RegretLearner(const Founding& founding, double forgetting, std::vector<Column> columns);

  // Updates the columns of `count` experts. Regrets are to be multiplied by scale(), as `largest`
  // has been. peak() already includes this round.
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
  double peak() const { return peak_; }      // The largest regret remembered; 0 before any.
  double energy() const { return energy_; }  // The sum of each round's largest squared regret.

  // Added to a fading sum, this stops it short of the subnormal numbers, which are slow.
  static constexpr double floor = 0x1p-900;

  void archive_state(Archive& archive) override;

 private:
  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Round& round) override;
  void inherit(const Births& births) override;
  void forget(std::size_t expert) override;
  void write_regrets(std::size_t first, std::size_t count, double* out) const override {
    std::copy_n(&regret_[first], count, out);
  }

  void advance(const double* regrets, std::size_t count, double largest) {
    peak_ = std::max(peak_ * root_memory_, peak_ > 0 ? 0x1p-200 : 0);
    const double reach = std::max(peak_, largest * scale_);
    if (largest > 0 && !(reach > 0x1p-100 && reach < 0x1p100)) change_unit(count, largest);
    largest *= scale_;
    peak_ = std::max(peak_, largest);
    if (peak_ == 0) return;
    energy_ = energy_ * memory_ + largest * largest + floor;
    step(regrets, count, largest);
  }

  double mute_weightless(double* regrets, std::size_t first, std::size_t count,
                         const Births& births) const;
  void change_unit(std::size_t count, double largest);

  std::vector<Column> columns_;
  Buffer<> regret_, scratch_;
  Buffer<> peaks_;  // Each chunk's largest regret; held so that a commit needs no memory.
  double memory_, root_memory_;
  double scale_ = 1, peak_ = 0, energy_ = 0;
};

}  // namespace hedgerow
