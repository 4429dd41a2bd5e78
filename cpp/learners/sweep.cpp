#include "learners/sweep.hpp"

namespace hedgerow {

Sweep sweep_row(const double* totals, double* next, const Values& losses,
                const SweepSettings& settings, const LossRange& range) {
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
    SweepSettings settings{0, least, base};
    for (std::size_t row = 0; row < rows; ++row) {
      settings.rate = rates[row];
      sweeps[row] =
          sweep_chunk(from, next + first, losses.row(row).slice(first, count), settings, range);
      from = next + first;
      settings = {0, sweeps[row].after.shift, 0};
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
