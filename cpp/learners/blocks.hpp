// Exponential weights over a block of a matrix that is spread across machines.
#pragma once

#include "learners/hedge_tally.hpp"
#include "numerics/compensated_sum.hpp"

namespace hedgerow {

// A block keeps its totals relative to its own leader's, so that long runs lose no digits.
struct BlockSweep {
  Sweep sweep;
  CompensatedSum<> removed;  // What has been taken off every total, and off the sweep's shifts.

  // What to add to this block's totals to make them relative to the other's.
  double height_above(const BlockSweep& other) const {
    return (removed.head - other.removed.head) + (removed.tail - other.removed.tail);
  }

  BlockSweep merged(const BlockSweep& other, double rate) const;
};

// Plays the block's rows from `totals`, which lack `removed`, into `next`. Writes one sweep a row.
void sweep_block(const double* totals, CompensatedSum<> removed, double* next, const Matrix& losses,
                 const double* rates, const LossRange& range, BlockSweep* out);

// Writes the merges of each row's two sweeps.
void merge_rows(const BlockSweep* earlier, const BlockSweep* later, const double* rates,
                std::size_t rows, BlockSweep* out);

// Books each row, given its sweep over all the experts, and writes what it paid. Returns the sum in
// the last row's terms: less every origin, and less what was removed.
double settle_rows(const BlockSweep* sweeps, std::size_t rows, const HedgeRule& rule,
                   std::size_t rounds_before, HedgeTally& tally, double* paid);

// Writes exp(-rate (total - least)), over any number of totals.
void write_masses(const double* totals, std::size_t count, double rate, double least, double* out);

}  // namespace hedgerow
