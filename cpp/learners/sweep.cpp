#include "learners/sweep.hpp"

namespace hedgerow {
namespace {

// Sweeps the chunk of a row that begins at `first`.
HEDGEROW_INLINE Sweep sweep_part(const double* totals, double* next, const Values& losses,
                                 std::size_t first, SweepSettings settings,
                                 const LossRange& range) {
  return losses.visit([&](const auto* chunk) {
    // If the chunk is a converted copy, it is the next of the originals that must be fetched.
    settings.lookahead +=
        reinterpret_cast<std::intptr_t>(losses.data) - reinterpret_cast<std::intptr_t>(chunk);
    if (!settings.priors) return sweep(totals, next, chunk, losses.size, settings, range);
    settings.priors += first;
    return sweep_once<true, true>(totals, next, chunk, losses.size, settings, range);
  });
}

}  // namespace

Sweep sweep_row(const double* totals, double* next, const Values& losses, SweepSettings settings,
                const LossRange& range) {
  if (losses.size > chunk_size) settings.lookahead = losses.stride * std::ptrdiff_t{chunk_size};
  return reduce_chunks(
      losses.size,
      [&](std::size_t first, std::size_t count) {
        return sweep_part(totals + first, next + first, losses.slice(first, count), first, settings,
                          range);
      },
      [&](const Sweep& a, const Sweep& b) { return a.merged(b, settings.rate); });
}

void sweep_rows(const double* totals, double* next, const Matrix& losses, const double* rates,
                double least, double base, const LossRange& range, Sweep* out,
                const double* priors) {
  const std::size_t rows = losses.rows, chunks = pieces(losses.columns(), chunk_size);
  std::vector<Sweep> later_chunks((chunks - 1) * rows);
  const auto run_chunk = [&](std::size_t first, std::size_t count) {
    Sweep* sweeps = first == 0 ? out : &later_chunks[(first / chunk_size - 1) * rows];
    const double* from = totals + first;
    SweepSettings settings{0, least, base, false, losses.row_stride, priors};
    for (std::size_t row = 0; row < rows; ++row) {
      settings.rate = rates[row];
      sweeps[row] = sweep_part(from, next + first, losses.row(row).slice(first, count), first,
                               settings, range);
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
