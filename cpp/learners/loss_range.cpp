#include "learners/loss_range.hpp"

namespace hedgerow {

Extent extent_of(const Values& values) {
  const auto scan = [&](std::size_t first, std::size_t count) {
    return values.slice(first, count).visit([count](const auto* chunk) {
      ExtentTracker tracker;
      simd::for_vectors(count, [&](auto at) { tracker.see(at.load(chunk, chunk[0])); });
      return tracker.extent();
    });
  };
  return reduce_chunks(values.size, scan, [](Extent a, Extent b) { return a.merged(b); });
}

LossRange::LossRange(double low, double high, bool clip) : low_(low), high_(high), bounded_(true) {
  // Far from 0 a float32 rounding can exceed the whole range; that is no longer rounding.
  const double edge = std::max(std::abs(low), std::abs(high));
  const double slack = std::min(edge_tolerance * edge, (high - low) / 100);
  most_admitted_ = clip ? std::numeric_limits<double>::max() : high + slack;
  least_admitted_ = clip ? -most_admitted_ : low - slack;
}

void LossRange::refuse(const Values& losses, std::optional<std::size_t> row) const {
  for (std::size_t expert = 0; expert < losses.size; ++expert) {
    const double loss = losses[expert];
    if (admits({loss, loss})) continue;
    const std::string range = "in [" + to_text(low_) + ", " + to_text(high_) + "]";
    const bool only_finite = !std::isfinite(loss) && (!bounded_ || clips());
    throw BadValue("loss", expert, loss, only_finite ? "finite" : range, row);
  }
  throw std::invalid_argument("the losses changed while they were being read");
}

}  // namespace hedgerow
