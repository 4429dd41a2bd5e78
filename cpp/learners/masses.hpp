// The coming round's weights before they are normalised, and the one pass that weighs by them.
#pragma once

#include "learners/learner.hpp"

namespace hedgerow {

// Sums over the experts that count: those awake, with a prior above 0.
struct Payment {
  double mass = 0;
  double weighted = 0;  // Of mass * (clamped value - origin).
  Extent values;        // Before clamping.

  Payment merged(const Payment& other) const {
    return {mass + other.mass, weighted + other.weighted, values.merged(other.values)};
  }

  // Experts who all agree get their own answer, where a rounding away would teach noise.
  double mean(const LossRange& range = {}) const {
    return std::clamp(weighted / mass + range.origin(), range.clamp(values.lowest),
                      range.clamp(values.highest));
  }
};

// Holds forecasts to an interval. NaN counts as its high end.
struct Within {
  double low, high;

  HEDGEROW_INLINE simd::Vec operator()(simd::Vec values) const {
    return simd::max(simd::min(values, simd::splat(high)), simd::splat(low));
  }
};

// Refuses levels that are not one for each expert, or not in [0, 1].
void check_awake(const Values& awake, std::size_t experts);

// A learner's masses times its priors and the levels `awake`, which must have been checked.
// If the heavy experts are all absent, the masses of the rest are made again from their depths.
class Masses {
 public:
  explicit Masses(Learner& learner, const Values* awake = nullptr)
      : learner_(learner), awake_(awake), priors_(learner.standing().priors()) {
    learner.prepare_masses();
  }

  std::size_t size() const { return learner_.size(); }
  std::size_t cost() const { return learner_.mass_cost(); }
  bool selective() const { return awake_ || priors_ || least_depth_; }  // If not, all count.

  // For at most one chunk; both may write on to the end of the last vector. An expert counts if
  // its share is above 0. `shares` may return `scratch`.
  const double* shares(std::size_t first, std::size_t count, double* scratch) const;
  void write(std::size_t first, std::size_t count, double* out) const;

  // Runs a pass that calls `write` and returns the total mass; twice, if that is too small to use.
  template <class Pass>
  double total(const Pass& pass) {
    double mass = pass();
    if (mass > least_total) return mass;
    least_depth_ = least_depth();
    if ((mass = pass()) > least_total) return mass;
    if (!(mass > 0)) refuse_all_asleep();
    scale_ = 1 / std::max(mass, 1e-300);
    return pass();
  }

  // Each takes a value for every expert. The first also writes the masses to `kept`, if given.
  Payment weigh(const Values& values, double* kept = nullptr);
  Payment weigh(const Values& values, const LossRange& range);
  Payment weigh(const Values& values, Within within);

  double least_depth() const;  // Of those who count.
  void check_anyone_awake() const;

  // Throws BadValue for the first value of an expert that counts and is beyond max_loss, if any.
  void check_finite(const char* noun, const Values& values) const;

 private:
  // Below this, masses may have underflowed, or their products with small values would.
  static constexpr double least_total = 1e-16;

  void write(std::size_t first, std::size_t count, const double* shares, double* out) const;
  [[noreturn]] static void refuse_all_asleep();

  template <bool is_selective, class T, class Hold, class Read>
  Payment weigh_chunk(const T* values, std::size_t first, std::size_t count, double* kept,
                      Hold hold, Read read) const;
  template <class Hold, class Read>
  Payment weigh_all(const Values& values, double* kept, Hold hold, Read read);

  const Learner& learner_;
  const Values* awake_;
  const double* priors_;
  std::optional<double> least_depth_;  // Infinite if nobody who counts has any mass.
  double scale_ = 1;                   // Makes up for tiny priors and levels.
};

}  // namespace hedgerow
