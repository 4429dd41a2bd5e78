// Arrays and passes that the game solvers share.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "numerics/buffer.hpp"
#include "numerics/chunks.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow::games {

using namespace simd;

using Doubles = std::vector<double>;
using Indices = std::vector<std::size_t>;

// Working arrays are padded with zeros to whole register tiles, so their loops have no remainder.
constexpr std::size_t padded(std::size_t count) { return pieces(count, 32) * 32; }

template <class T = double>
Buffer<T> padded_zeros(std::size_t count) {
  return Buffer<T>(padded(count), T{0});
}

inline Indices everyone(std::size_t count) {
  Indices all(count);
  std::iota(all.begin(), all.end(), std::size_t{0});
  return all;
}

// The first of the positions, in an array without NaN.
inline std::size_t position_of_min(const Doubles& values) {
  return std::ranges::find(values, least_of(values.data(), values.size())) - values.begin();
}

inline std::size_t position_of_max(const Doubles& values) {
  return std::ranges::find(values, greatest_of(values.data(), values.size())) - values.begin();
}

[[gnu::flatten]] inline double dot(std::span<const double> a, std::span<const double> b) {
  Vec total{};
  for_vectors(a.size(), [&](auto at) { total += at.load(a.data()) * at.load(b.data()); });
  return sum(total);
}

HEDGEROW_INLINE void store_narrow(float* to, Vec v) {
  const auto narrow = __builtin_convertvector(v, NarrowVec);
  std::memcpy(to, &narrow, sizeof narrow);
}

struct Best {
  std::size_t index;
  double score;  // 0 if no score was positive.
};

// The first best of `count` (padded) scores; scores(k) is the vector of them that starts at k.
template <class Scores>
[[gnu::flatten]] Best best_score(std::size_t count, const Scores& scores) {
  Vec best{}, where{}, index{};
  for (std::size_t lane = 0; lane < lanes; ++lane) index[lane] = static_cast<double>(lane);
  for (std::size_t k = 0; k < count; k += lanes, index += static_cast<double>(lanes)) {
    const Vec score = scores(k);
    where = score > best ? index : where;
    best = max(score, best);
  }
  const double top = greatest(best);
  return {static_cast<std::size_t>(least(best == top ? where : splat(infinity))), top};
}

// A matrix's rows in bands, for the threads. The split depends on the shape alone.
class RowBands {
 public:
  static constexpr std::size_t group = 4;  // Bands start at multiples of this.

  RowBands(std::size_t rows, std::size_t work, std::size_t most = 16) : rows_(rows) {
    const std::size_t wanted = std::max<std::size_t>(std::min({work >> 16, rows / 32, most}), 1);
    height_ = pieces(pieces(rows, std::bit_floor(wanted)), group) * group;
  }

  std::size_t count() const { return pieces(rows_, height_); }

  // Calls body(band, first row, end row).
  template <class Body>
  void each(const Body& body) const {
    parallel_for(count(), parallel_work, [&](std::size_t band) {
      body(band, band * height_, std::min(rows_, (band + 1) * height_));
    });
  }

  // Adds up, in order, one padded array of `width` for each band.
  template <class T>
  void add_up(const T* partial, std::size_t width, double* sums) const {
    const std::size_t bands = count();
    for (std::size_t j = 0; j < width; j += lanes) {
      Vec total{};
      for (std::size_t band = 0; band < bands; ++band) total += load(partial + band * width + j);
      store(sums + j, total);
    }
  }

 private:
  std::size_t rows_, height_;
};

}  // namespace hedgerow::games
