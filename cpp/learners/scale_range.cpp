#include "learners/scale_range.hpp"

#include <functional>

namespace hedgerow {
namespace {

constexpr double min_scale = 1 / max_loss;

// The extent of the positive scales; 1 if there is none.
Extent checked_extent(const Buffer<>& scales) {
  Extent extent;
  for (std::size_t expert = 0; expert < scales.size(); ++expert) {
    const double scale = scales[expert];
    if (scale == 0) continue;
    if (!(scale > 0 && scale < infinity)) {
      throw BadValue("scale", expert, scale, "finite and not negative");
    }
    if (scale < min_scale || scale > max_loss) {
      throw BadValue("scale", expert, scale, "0 or in [1e-290, 1e+290]");
    }
    extent = extent.merged({scale, scale});
  }
  if (extent.lowest == infinity) return {1, 1};
  if (extent.highest / extent.lowest <= max_scale_ratio * (1 + edge_tolerance)) return extent;
  const auto expert = std::find(scales.begin(), scales.end(), extent.lowest) - scales.begin();
  throw BadValue("scale", static_cast<std::size_t>(expert), extent.lowest,
                 "0 or at least 1e-30 of the largest scale, " + to_text(extent.highest));
}

}  // namespace

ScaleRange::ScaleRange(Buffer<>& scales, double center, bool clip) : clip_(clip) {
  const auto [smallest, largest] = checked_extent(scales);
  unit_ = std::ldexp(1.0, (std::ilogb(smallest) + std::ilogb(largest)) / 2);
  per_unit_ = 1 / unit_;
  log_ratio_ = std::log(largest / smallest);
  for (double& scale : scales) scale = std::max(scale, smallest) * per_unit_;
  set_center(center);
}

void ScaleRange::set_center(double center) {
  if (!(std::abs(center) <= max_loss)) {
    throw std::invalid_argument("center is " + to_text(center) +
                                ", but it must be in [-1e+290, 1e+290]");
  }
  center_ = center;
  // As in LossRange: a few float32 roundings of the edge, but at most 1% of the range.
  edge_ = unit_ * (1 + edge_tolerance);
  far_edge_ = unit_ * 1.02;
  slack_ = std::abs(center) * edge_tolerance;
  far_slack_ = 0;
  if (!clip_) return;
  edge_ = far_edge_ = 0;
  slack_ = far_slack_ = std::numeric_limits<double>::max();
}

void ScaleRange::check(const char* noun, const Values& values, const double* scales) const {
  const auto scan = [&](std::size_t first, std::size_t count) {
    return values.slice(first, count).visit([&](const auto* chunk) {
      simd::Vec refusals{};
      simd::for_vectors(count, [&](auto at) {
        screen(at.load(chunk, center_), at.load(scales + first), refusals);
      });
      return simd::any(refusals != 0.0);
    });
  };
  if (reduce_chunks(values.size, scan, std::logical_or{})) refuse(noun, values, scales);
}

void ScaleRange::check_one(const char* noun, std::size_t expert, double value, double scale) const {
  simd::Vec refusals{};
  screen(simd::splat(value), simd::splat(scale), refusals);
  if (refusals[0] == 0) return;
  if (clip_) throw BadValue(noun, expert, value, "finite");
  const double radius = scale * unit_;
  throw BadValue(noun, expert, value,
                 "in [" + to_text(center_ - radius) + ", " + to_text(center_ + radius) +
                     "], since its scale is " + to_text(radius));
}

void ScaleRange::refuse(const char* noun, const Values& values, const double* scales) const {
  for (std::size_t k = 0; k < values.size; ++k) check_one(noun, k, values[k], scales[k]);
  throw std::invalid_argument("the array changed while it was being read");
}

void ScaleRange::survey(const Buffer<>& scales) {
  const auto [smallest, largest] = extent_of(Values::of(scales.data(), scales.size()));
  Archive::require(smallest >= 1e-16 && largest <= 1e16, "a scale is invalid");
  log_ratio_ = std::log(largest / smallest);
}

void ScaleRange::archive(Archive& archive, const Buffer<>& scales) {
  archive.field("center", center_);
  archive.field("unit", unit_);
  if (!archive.loading()) return;
  survey(scales);
  archive.require(unit_ >= min_scale / 2 && unit_ <= max_loss * 2, "the unit is invalid");
  per_unit_ = 1 / unit_;
  set_center(center_);
}

}  // namespace hedgerow
