#pragma once

#include "learners/archive.hpp"
#include "learners/loss_range.hpp"

namespace hedgerow {

// The largest scale may be this many times the smallest positive one.
inline constexpr double max_scale_ratio = 1e30;

// The losses and hints that a multi-scale learner accepts: within each expert's scale of a shared
// centre. Inside the learner, scales, losses and totals are measured from that centre in a unit
// near the middle of the scales, so that their powers stay in range whatever the user's unit.
class ScaleRange {
 public:
  // Checks the user's scales, and rewrites them in the inner unit with zeros raised.
  ScaleRange(Buffer<>& scales, double center, bool clip);

  double center() const { return center_; }
  void set_center(double center);

  double unit() const { return unit_; }            // A power of two, so conversions are exact.
  double log_ratio() const { return log_ratio_; }  // ln(largest scale / smallest).

  // A user's value as the learner sees it. Even NaN gives a number within the scale.
  HEDGEROW_INLINE simd::Vec inner(simd::Vec value, simd::Vec scale) const {
    return simd::min(simd::max((value - center_) * per_unit_, -scale), scale);
  }

  // Sets the lanes of `refusals` whose value is not accepted to 1.
  HEDGEROW_INLINE void screen(simd::Vec value, simd::Vec scale, simd::Vec& refusals) const {
    const simd::Vec limit = simd::min(scale * edge_ + slack_, scale * far_edge_ + far_slack_);
    refusals = simd::abs(value - center_) <= limit ? refusals : simd::splat(1);
  }

  // Throws BadValue for the first value not accepted. `noun` is "loss" or "hint".
  void check(const char* noun, const Values& values, const double* scales) const;
  void check_one(const char* noun, std::size_t expert, double value, double scale) const;

  // The same, when the caller has seen that there is one.
  [[noreturn]] void refuse(const char* noun, const Values& values, const double* scales) const;

  // Notes the scales again, after some have been replaced.
  void survey(const Buffer<>& scales);

  void archive(Archive& archive, const Buffer<>& scales);

 private:
  double center_, unit_, per_unit_, log_ratio_;
  bool clip_;
  double edge_, slack_, far_edge_, far_slack_;  // Two limits, each linear in the scale.
};

}  // namespace hedgerow
