#include "learners/blocks.hpp"

namespace hedgerow {

BlockSweep BlockSweep::merged(const BlockSweep& other, double rate) const {
  // The block that is ahead keeps its terms, since its digits are the ones that matter.
  const bool ahead = sweep.before.shift + height_above(other) <= other.sweep.before.shift;
  const BlockSweep &leading = ahead ? *this : other, &trailing = ahead ? other : *this;
  Sweep raised = trailing.sweep;
  raised.before.shift += trailing.height_above(leading);
  raised.after.shift += trailing.height_above(leading);
  return {leading.sweep.merged(raised, rate), leading.removed};
}

void sweep_block(const double* totals, CompensatedSum<> removed, double* next, const Matrix& losses,
                 const double* rates, const LossRange& range, BlockSweep* out) {
  double least = extent_of(Values::of(totals, losses.columns())).lowest;
  std::vector<Sweep> sweeps(std::min(rounds_in_a_tile, losses.rows));
  for (std::size_t done = 0; done < losses.rows; totals = next) {
    const std::size_t rows = std::min(sweeps.size(), losses.rows - done);
    sweep_rows(totals, next, losses.slice(done, rows), rates + done, least, least, range,
               sweeps.data());
    removed.add(least);
    sweeps[0].before.shift -= least;
    for (std::size_t row = 0; row < rows; ++row, ++done) {
      if (!range.admits(sweeps[row].losses)) range.refuse(losses.row(done), done);
      out[done] = {sweeps[row], removed};
    }
    least = sweeps[rows - 1].after.shift;
  }
}

void merge_rows(const BlockSweep* earlier, const BlockSweep* later, const double* rates,
                std::size_t rows, BlockSweep* out) {
  for (std::size_t row = 0; row < rows; ++row)
    out[row] = earlier[row].merged(later[row], rates[row]);
}

double settle_rows(const BlockSweep* sweeps, std::size_t rows, const HedgeRule& rule,
                   std::size_t rounds_before, HedgeTally& tally, double* paid) {
  CompensatedSum<> total{-sweeps[rows - 1].removed.head, -sweeps[rows - 1].removed.tail};
  for (std::size_t row = 0; row < rows; ++row) {
    const double above_origin =
        tally.settle(rule, sweeps[row].sweep, tally.rate(rule, rounds_before + row), 0);
    total.add(above_origin);
    paid[row] = rule.range.clamp(above_origin + rule.range.origin());
  }
  return total.value();
}

void write_masses(const double* totals, std::size_t count, double rate, double least, double* out) {
  for_chunks(count, [&](std::size_t first, std::size_t length) {
    exponential_masses(totals + first, length, rate, least, out + first);
  });
}

}  // namespace hedgerow
