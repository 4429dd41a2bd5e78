// A dense simplex tableau whose pivots are applied in batches.
#pragma once

#include "games/vectors.hpp"

namespace hedgerow::games {

// A pivot is a rank-one update, which alone runs at the speed of memory. So the tableau is held as
// entries - sum_k column_k row_k', and the sum is folded in every batch pivots, at the speed of
// arithmetic.
class Tableau {
 public:
  Tableau(std::size_t height, std::size_t width)
      : rows_(pieces(height, tile_rows) * tile_rows),
        height_(padded(height)),
        width_(padded(width)),
        // An odd number of cache lines, so that a column does not fall in one cache set.
        stride_(width_ + 8),
        bands_(rows_, rows_ * width_),
        entries_(rows_ * stride_),
        pending_columns_(batch * height_),
        pending_rows_(batch * stride_) {
    bands_.each([&](std::size_t, std::size_t begin, std::size_t end) {
      std::fill(initial_row(begin), initial_row(end), 0.0);
    });
  }

  // For filling in, before any pivot.
  double* initial_row(std::size_t i) { return entries_.data() + i * stride_; }
  const RowBands& bands() const { return bands_; }

  void read_row(std::size_t i, double* out) const {
    subtract_pending(&entries_[i * stride_], width_, &pending_columns_[i], height_,
                     pending_rows_.data(), stride_, out);
  }

  void read_column(std::size_t j, double* out) const {
    for (std::size_t i = 0; i < rows_; ++i) out[i] = entries_[i * stride_ + j];
    std::fill(out + rows_, out + height_, 0.0);
    subtract_pending(out, height_, &pending_rows_[j], stride_, pending_columns_.data(), height_,
                     out);
  }

  // Exchanges the variables of row i and column j, which the caller has read.
  void pivot(std::size_t i, std::size_t j, const double* row, const double* column) {
    const double inverse = 1 / row[j];
    double* new_row = &pending_rows_[pending_ * stride_];
    double* new_column = &pending_columns_[pending_ * height_];
    for (std::size_t k = 0; k < width_; k += lanes) store(new_row + k, load(row + k) * inverse);
    std::copy_n(column, height_, new_column);
    // The pivot's own row and column follow another rule. Clearing them lets the same update write
    // them, uncancelled.
    std::fill_n(&entries_[i * stride_], width_, 0.0);
    for (std::size_t k = 0; k < rows_; ++k) entries_[k * stride_ + j] = 0;
    for (std::size_t k = 0; k < pending_; ++k)
      pending_columns_[k * height_ + i] = pending_rows_[k * stride_ + j] = 0;
    new_row[j] = -inverse;
    new_column[i] = 1;
    if (++pending_ == batch) fold_pending();
  }

 private:
  static constexpr std::size_t batch = 16;
  static constexpr std::size_t tile_rows = RowBands::group;  // rows held in registers
  static constexpr std::size_t span = lanes == 8 ? 4 : 2;    // vectors of each

  // out = start - sum_k weights[k * weight_step] * (the vector at vectors + k * vector_step)
  void subtract_pending(const double* start, std::size_t size, const double* weights,
                        std::size_t weight_step, const double* vectors, std::size_t vector_step,
                        double* out) const {
    for (std::size_t j = 0; j < size; j += span * lanes) {
      Vec total[span];
#pragma GCC unroll 4
      for (std::size_t s = 0; s < span; ++s) total[s] = load(start + j + s * lanes);
      for (std::size_t k = 0; k < pending_; ++k) {
#pragma GCC unroll 4
        for (std::size_t s = 0; s < span; ++s)
          total[s] -= weights[k * weight_step] * load(vectors + k * vector_step + j + s * lanes);
      }
#pragma GCC unroll 4
      for (std::size_t s = 0; s < span; ++s) store(out + j + s * lanes, total[s]);
    }
  }

  void fold_pending() {
    bands_.each([&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; i += tile_rows) {
        for (std::size_t j = 0; j < width_; j += span * lanes) fold_tile(i, j);
      }
    });
    pending_ = 0;
  }

  void fold_tile(std::size_t i, std::size_t j) {
    const std::size_t stride = stride_;
    double* corner = &entries_[i * stride + j];
    Vec tile[tile_rows * span] = {};
    for (std::size_t k = 0; k < batch; ++k) {
      const double* weights = &pending_columns_[k * height_ + i];
      const double* row = &pending_rows_[k * stride + j];
#pragma GCC unroll 16
      for (std::size_t t = 0; t < tile_rows * span; ++t)
        tile[t] += weights[t / span] * load(row + t % span * lanes);
    }
#pragma GCC unroll 16
    for (std::size_t t = 0; t < tile_rows * span; ++t) {
      double* cell = corner + t / span * stride + t % span * lanes;
      store(cell, load(cell) - tile[t]);
    }
  }

  std::size_t rows_, height_, width_, stride_;
  RowBands bands_;
  Buffer<double> entries_, pending_columns_, pending_rows_;
  std::size_t pending_ = 0;
};

}  // namespace hedgerow::games
