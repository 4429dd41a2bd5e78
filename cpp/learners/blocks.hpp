// Exponential weights over a block of a matrix that is spread across machines.
#pragma once

#include "learners/sweep.hpp"

namespace hedgerow {

// Plays the block's rows from `totals` into `next`, and writes one Sweep a row.
void sweep_block(const double* totals, double* next, const Matrix& losses, const double* rates,
                 const LossRange& range, Sweep* out);

// Merges the sweeps of a block of later experts into `sweeps`, row by row.
void merge_blocks(Sweep* sweeps, const Sweep* later, const double* rates, std::size_t rows);

// What each row paid, given its sweep over all the experts.
void write_paid(const Sweep* sweeps, std::size_t rows, const LossRange& range, double* paid);

// Writes exp(-rate (total - least)), over any number of totals.
void write_masses(const double* totals, std::size_t count, double rate, double least, double* out);

}  // namespace hedgerow
