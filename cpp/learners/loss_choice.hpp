#pragma once

#include <cstddef>
#include <functional>

namespace hedgerow {

enum class LossKind { square, absolute, percentage, pinball, custom };

struct LossChoice {
  // Writes one finite number for each forecast, or throws. `out` may be `forecasts`.
  using Function =
      std::function<void(const double* forecasts, std::size_t count, double outcome, double* out)>;

  LossKind kind;
  double quantile;  // For pinball.
  Function custom_values, custom_slopes;
};

}  // namespace hedgerow
