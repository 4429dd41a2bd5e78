// The weighted mean of the rows of a matrix, in one read of it.
#include <numeric>

#include "learners/masses.hpp"
#include "learners/queries.hpp"
#include "numerics/padding.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

using namespace simd;

// A task takes a chunk of rows and at most this many columns, so that its sums stay in cache.
constexpr std::size_t slab_width = 2048;

// One task's part of the matrix.
struct Tile {
  Matrix forecasts;
  const double* masses;
  const std::byte* end;  // Of the memory that may be read.
};

// A forecast's term in a sum. Each of `hold` and the shares, if any, has a kernel of its own.
template <class Hold, bool selective>
struct Term {
  Hold hold;
  const double* shares;

  HEDGEROW_INLINE Vec in_row(std::size_t row, Vec values) const {
    return !selective || shares[row] > 0 ? hold(values) : Vec{};
  }
  HEDGEROW_INLINE Vec in_column(auto at, Vec values) const {
    if constexpr (selective) return at.load(shares) > 0 ? hold(values) : Vec{};
    return hold(values);
  }
};

// Adds `width` vectors of columns from `column` on, with sums kept in registers down some rows.
// The last vector may run past the row; narrow groups take several rows at once to hide latency.
template <std::size_t width, class T>
HEDGEROW_INLINE void add_group(const Tile& tile, std::size_t row, std::size_t end,
                               std::size_t column, const auto term, double* sums) {
  constexpr std::size_t ways = width <= 2 ? 4 : width <= 4 ? 2 : 1;
  const std::ptrdiff_t stride = tile.forecasts.row_stride;
  const std::ptrdiff_t lookahead = stride * static_cast<std::ptrdiff_t>(end - row);
  const std::byte* next = tile.forecasts.row(row).data + column * sizeof(T);
  const double* masses = tile.masses;
  Vec totals[ways][width]{};
  const auto add = [&](std::size_t way) __attribute__((always_inline)) {
    const T* values = reinterpret_cast<const T*>(std::exchange(next, next + stride));
#pragma GCC unroll 8
    for (std::size_t v = 0; v < width; ++v) {
      if (v * lanes * sizeof(T) % 64 == 0 && (width > 1 || way % 2 == 0)) {
        prefetch(values + v * lanes, lookahead);
      }
      totals[way][v] += masses[row] * term.in_row(row, load(values + v * lanes));
    }
    ++row;
  };
  while (row + ways <= end) {
#pragma GCC unroll 4
    for (std::size_t way = 0; way < ways; ++way) add(way);
  }
  while (row < end) add(0);
#pragma GCC unroll 8
  for (std::size_t v = 0; v < width; ++v) {
    Vec total = load(sums + column + v * lanes);
#pragma GCC unroll 4
    for (std::size_t way = 0; way < ways; ++way) total += totals[way][v];
    store(sums + column + v * lanes, total);
  }
}

template <class T>
[[gnu::noinline]] void add_by_rows(const Tile& tile, const auto term, double* sums) {
  const std::size_t columns = tile.forecasts.columns(), vectors = pieces(columns, lanes);
  const std::size_t reach = vectors * lanes * sizeof(T);
  const std::size_t batch = std::max<std::size_t>(8192 / reach, 4);
  std::size_t rows = tile.forecasts.rows;
  for (; rows && std::cmp_less(tile.end - tile.forecasts.row(rows - 1).data, reach); --rows) {
    for_vectors(columns, [&, values = tile.forecasts.row(rows - 1).as<T>()](auto at) {
      at.store(sums,
               at.load(sums) + tile.masses[rows - 1] * term.in_row(rows - 1, at.load(values)));
    });
  }
  for (std::size_t row = 0; row < rows; row += batch) {
    const std::size_t end = std::min(rows, row + batch);
    std::size_t done = 0;
    const auto add = [&]<std::size_t width>() __attribute__((always_inline)) {
      add_group<width, T>(tile, row, end, std::exchange(done, done + width) * lanes, term, sums);
    };
    while (vectors - done >= 8) add.template operator()<8>();
    if (vectors - done >= 4) add.template operator()<4>();
    if (vectors - done >= 2) add.template operator()<2>();
    if (vectors - done >= 1) add.template operator()<1>();
  }
}

// Several columns at once share the loads of the masses, and keep more of memory's channels busy.
template <std::size_t width, class T>
[[gnu::flatten]] void add_columns(const T* first, std::ptrdiff_t stride, const double* masses,
                                  std::size_t rows, const auto term, double* sums) {
  Vec totals[width]{};
  for_vectors(rows, [&](auto at) {
    const Vec mass = at.load(masses);
#pragma GCC unroll 8
    for (std::size_t j = 0; j < width; ++j) {
      totals[j] += mass * term.in_column(at, at.load(first + std::ptrdiff_t(j) * stride));
    }
  });
  for (std::size_t j = 0; j < width; ++j) sums[j] = sum(totals[j]);
}

// Returns whether the tile is of T, and stored by rows or by columns.
template <class T>
bool add_plain(const Tile& tile, const auto term, double* sums) {
  const Matrix& matrix = tile.forecasts;
  constexpr std::ptrdiff_t size = sizeof(T);
  if (matrix.first_row.as<T>() && matrix.row_stride > 0 && matrix.row_stride % size == 0) {
    return add_by_rows<T>(tile, term, sums), true;
  }
  if (!matrix.column(0).as<T>() || matrix.first_row.stride % size) return false;
  std::size_t done = 0;
  const auto add = [&]<std::size_t width>() {
    add_columns<width>(matrix.column(done).as<T>(), matrix.first_row.stride / size, tile.masses,
                       matrix.rows, term, sums + done);
    done += width;
  };
  while (matrix.columns() - done >= 4) add.template operator()<4>();
  if (matrix.columns() - done >= 2) add.template operator()<2>();
  if (matrix.columns() - done >= 1) add.template operator()<1>();
  return true;
}

template <class Hold>
void add_tile(const Tile& tile, Hold hold, const double* shares, double* sums) {
  const auto add = [&](const auto term) {
    if (add_plain<double>(tile, term, sums) || add_plain<float>(tile, term, sums)) return;
    for (std::size_t j = 0; j < tile.forecasts.columns(); ++j) {
      alignas(64) double column[chunk_size];
      tile.forecasts.column(j).copy_to(column);
      add_columns<1>(column, 0, tile.masses, tile.forecasts.rows, term, sums + j);
    }
  };
  shares ? add(Term<Hold, true>{hold, shares}) : add(Term<Hold, false>{hold, nullptr});
}

}  // namespace

void mix_columns(Learner& learner, const Matrix& forecasts, double* out, const Values* awake,
                 Interval within) {
  check_length("rows of forecasts", forecasts.rows, learner.size());
  if (awake) check_awake(*awake, learner.size());
  const std::size_t columns = forecasts.columns(), slabs = pieces(columns, slab_width);
  if (columns == 0) return;
  const std::size_t chunks = pieces(forecasts.rows, chunk_size);
  const std::byte* end = forecasts.row(forecasts.rows - 1).slice(columns, 0).data;
  Buffer<> sums(chunks * columns), totals(chunks);
  Masses masses(learner, awake);

  const auto add_task = [&](std::size_t task) {
    const std::size_t chunk = task / slabs, column = task % slabs * slab_width;
    const std::size_t first = chunk * chunk_size, width = std::min(slab_width, columns - column);
    const std::size_t count = std::min(chunk_size, forecasts.rows - first);
    alignas(64) double mass[chunk_size], scratch[chunk_size], own[slab_width];
    masses.write(first, count, mass);
    if (column == 0) totals[chunk] = sum_of(mass, count);
    const Tile tile{
        {forecasts.row(first).slice(column, width), count, forecasts.row_stride}, mass, end};
    const double* shares = masses.selective() ? masses.shares(first, count, scratch) : nullptr;
    std::fill_n(own, padded(width), 0);
    within ? add_tile(tile, Within{within->first, within->second}, shares, own)
           : add_tile(tile, [](Vec values) { return values; }, shares, own);
    std::copy_n(own, width, &sums[chunk * columns + column]);
  };
  const double total = masses.total([&] {
    parallel_for(chunks * slabs, forecasts.rows * (1 + columns / 4), add_task);
    return std::accumulate(totals.begin(), totals.end(), 0.0);
  });

  std::copy_n(sums.data(), columns, out);
  for (std::size_t chunk = 1; chunk < chunks; ++chunk) {
    for (std::size_t j = 0; j < columns; ++j) out[j] += sums[chunk * columns + j];
  }
  for (std::size_t j = 0; j < columns; ++j) {
    out[j] /= total;
    if (within) out[j] = std::clamp(out[j], within->first, within->second);
    // Whatever is not finite has spoilt its column's sum, so only then need anyone look.
    if (!(std::abs(out[j]) <= max_loss)) masses.check_finite("forecast", forecasts.column(j));
  }
}

}  // namespace hedgerow
