#include "learners/blocks.hpp"

namespace hedgerow {

void sweep_block(const double* totals, double* next, const Matrix& losses, const double* rates,
                 const LossRange& range, Sweep* out) {
  const double least = extent_of(Values::of(totals, losses.columns())).lowest;
  sweep_rows(totals, next, losses, rates, least, 0, range, out);
  for (std::size_t row = 0; row < losses.rows; ++row) {
    if (!range.admits(out[row].losses)) range.refuse(losses.row(row), row);
  }
}

void merge_blocks(Sweep* sweeps, const Sweep* later, const double* rates, std::size_t rows) {
  for (std::size_t row = 0; row < rows; ++row) {
    sweeps[row] = sweeps[row].merged(later[row], rates[row]);
  }
}

void write_paid(const Sweep* sweeps, std::size_t rows, const LossRange& range, double* paid) {
  for (std::size_t row = 0; row < rows; ++row) {
    paid[row] = range.clamp(sweeps[row].paid(range) + range.origin());
  }
}

void write_masses(const double* totals, std::size_t count, double rate, double least, double* out) {
  for_chunks(count, [&](std::size_t first, std::size_t length) {
    exponential_masses(totals + first, length, rate, least, out + first);
  });
}

}  // namespace hedgerow
