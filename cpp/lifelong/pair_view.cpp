#include "lifelong/pair_view.hpp"

#include <functional>

#include "numerics/exp.hpp"

namespace hedgerow {

[[gnu::flatten]] void PairView::masses(std::size_t first, std::size_t count, double* out) const {
  simd::for_vectors(count, [out, logs = &log_weights_[first]](auto at) {
    at.store(out, simd::exp_unchecked(at.load(logs)));
  });
}

double PairView::depths(std::size_t first, std::size_t count, double* out) const {
  std::transform(&log_weights_[first], &log_weights_[first] + count, out, std::negate<>());
  return 1;
}

double PairView::play(const Round& round) {
  const double paid = checked_payment(round);
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    round.losses.slice(first, count).copy_to(&dense_row_[first]);
  });
  return paid;
}

}  // namespace hedgerow
