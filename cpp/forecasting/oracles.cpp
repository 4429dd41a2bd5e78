#include "forecasting/oracles.hpp"

#include "forecasting/row_access.hpp"
#include "learners/loss.hpp"

namespace hedgerow::forecasting {
namespace {

// Paths that end at each expert either stayed there or came from `elsewhere`. Returns the best.
[[gnu::flatten]] double extend(double* totals, const double* losses, std::size_t count,
                               double elsewhere) {
  using namespace simd;
  Vec best = splat(infinity);
  for_vectors(count, [&](auto at) {
    const Vec total = min(at.load(totals), splat(elsewhere)) + at.load(losses, infinity);
    at.store(totals, total);
    best = min(best, total);
  });
  return least(best);
}

}  // namespace

void score(const LossChoice& choice, const Matrix& forecasts, const double* outcomes, double* out,
           Poll poll) {
  const Loss loss(choice);
  RowReader read(forecasts);
  for (std::size_t row = 0; row < forecasts.rows && (row % 64 || poll(row)); ++row) {
    loss.values(read(row), forecasts.columns(), outcomes[row], out + row * forecasts.columns());
  }
}

double least_switching_loss(const Matrix& losses, std::size_t switches, Poll poll) {
  if (losses.rows == 0) return 0;
  const std::size_t experts = losses.columns(), levels = std::min(switches, losses.rows - 1) + 1;
  Buffer<> totals(levels * experts, 0), best(levels, 0);
  RowReader read(losses);
  for (std::size_t row = 0; row < losses.rows && (row % 16 || poll(row)); ++row) {
    const double* const round = read(row);
    for (std::size_t level = levels; level-- > 0;) {
      best[level] =
          extend(&totals[level * experts], round, experts, level ? best[level - 1] : infinity);
    }
  }
  return best[levels - 1];
}

}  // namespace hedgerow::forecasting
