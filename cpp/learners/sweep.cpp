#include "learners/sweep.hpp"

namespace hedgerow {

Sweep sweep_row(const double* totals, double* next, const Values& losses, SweepSettings settings,
                const LossRange& range) {
  if (losses.size > chunk_size) settings.lookahead = losses.stride * std::ptrdiff_t{chunk_size};
  return reduce_chunks(
      losses.size,
      [&](std::size_t first, std::size_t count) {
        return sweep_chunk(totals + first, next + first, losses.slice(first, count), settings,
                           range);
      },
      [&](const Sweep& a, const Sweep& b) { return a.merged(b, settings.rate); });
}

void sweep_rows(const double* totals, double* next, const Matrix& losses, const double* rates,
                double least, double base, const LossRange& range, Sweep* out) {
  const std::size_t rows = losses.rows, chunks = pieces(losses.columns(), chunk_size);
  std::vector<Sweep> later_chunks((chunks - 1) * rows);
  const auto run_chunk = [&](std::size_t first, std::size_t count) {
    Sweep* sweeps = first == 0 ? out : &later_chunks[(first / chunk_size - 1) * rows];
    const double* from = totals + first;
    SweepSettings settings{0, least, base, false, losses.row_stride};
    for (std::size_t row = 0; row < rows; ++row) {
      settings.rate = rates[row];
      sweeps[row] =
          sweep_chunk(from, next + first, losses.row(row).slice(first, count), settings, range);
      from = next + first;
      settings.least = sweeps[row].after.shift;
      settings.base = 0;
    }
  };
  for_chunks(losses.columns(), run_chunk, rows);
  for (std::size_t chunk = 0; chunk + 1 < chunks; ++chunk) {
    for (std::size_t row = 0; row < rows; ++row) {
      out[row] = out[row].merged(later_chunks[chunk * rows + row], rates[row]);
    }
  }
}

}  // namespace hedgerow
