#pragma once

#include "learners/errors.hpp"
#include "numerics/simd.hpp"
#include "numerics/values.hpp"

namespace hedgerow {

// No loss may be larger in magnitude, so that sums of losses stay finite.
inline constexpr double max_loss = 1e290;

// A loss may pass the edge of its range by this fraction of the edge and still be clamped rather
// than refused: a few float32 roundings.
inline constexpr double edge_tolerance = 0x1p-21;

// The smallest and largest of some values; both are NaN if any value is not finite.
struct Extent {
  double lowest = infinity, highest = -infinity;

  Extent merged(const Extent& other) const {
    if (std::isnan(other.lowest)) return other;
    return {std::min(lowest, other.lowest), std::max(highest, other.highest)};
  }
};

// Gathers an Extent inside a kernel's loop. Fill a partial vector with a value that is present.
class ExtentTracker {
 public:
  HEDGEROW_INLINE void see(simd::Vec values) {
    lowest_ = simd::min(lowest_, values);
    highest_ = simd::max(highest_, values);
    poison_ += values * 0.0;
  }

  // Sees only some lanes, and returns them with 0 in the others.
  HEDGEROW_INLINE simd::Vec see(simd::Vec values, simd::Mask lanes) {
    const simd::Vec seen = lanes ? values : simd::Vec{};
    lowest_ = simd::min(lanes ? values : simd::splat(infinity), lowest_);
    highest_ = simd::max(lanes ? values : simd::splat(-infinity), highest_);
    poison_ += seen * 0.0;
    return seen;
  }

  HEDGEROW_INLINE Extent extent() const {
    if (simd::any(poison_ != 0.0)) return {NAN, NAN};
    return {simd::least(lowest_), simd::greatest(highest_)};
  }

 private:
  simd::Vec lowest_ = simd::splat(infinity), highest_ = simd::splat(-infinity), poison_{};
};

Extent extent_of(const Values& values);

// The losses that a learner accepts.
class LossRange {
 public:
  LossRange() = default;  // Any finite loss.
  LossRange(double low, double high, bool clip);

  bool bounded() const { return bounded_; }
  double low() const { return low_; }
  double high() const { return high_; }
  double width() const { return bounded_ ? high_ - low_ : infinity; }

  // Subtracted from every loss before it is summed, so that a range far from 0 costs no digits.
  double origin() const { return bounded_ ? low_ : 0; }

  double clamp(double loss) const { return std::clamp(loss, low_, high_); }
  HEDGEROW_INLINE simd::Vec clamp(simd::Vec losses) const {
    return simd::min(simd::splat(high_), simd::max(simd::splat(low_), losses));  // Keeps NaN.
  }

  bool clips() const { return most_admitted_ == std::numeric_limits<double>::max(); }
  bool contains(const Extent& extent) const {
    return extent.lowest >= low_ && extent.highest <= high_;
  }

  bool admits(const Extent& extent) const {
    return extent.lowest >= least_admitted_ && extent.highest <= most_admitted_;
  }

  HEDGEROW_INLINE simd::Mask admits(simd::Vec losses) const {
    return (losses >= least_admitted_) & (losses <= most_admitted_);
  }

  // Throws BadValue for the first loss that is not admitted, which the caller has seen.
  [[noreturn]] void refuse(const Values& losses, std::optional<std::size_t> row = {}) const;

  void check(const Values& losses) const {
    if (!admits(extent_of(losses))) refuse(losses);
  }

 private:
  double low_ = -max_loss, high_ = max_loss;
  double least_admitted_ = -max_loss, most_admitted_ = max_loss;
  bool bounded_ = false;
};

}  // namespace hedgerow
