// A dense simplex tableau whose pivots are applied in batches.
#pragma once

#include "games/outer_products.hpp"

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
        stride_(stride_for(width)),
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
    subtract_multiples(&entries_[i * stride_], width_, pending_, {&pending_columns_[i], height_},
                       {pending_rows_.data(), stride_}, out);
  }

  void read_column(std::size_t j, double* out) const {
    for (std::size_t i = 0; i < rows_; ++i) out[i] = entries_[i * stride_ + j];
    std::fill(out + rows_, out + height_, 0.0);
    subtract_multiples(out, height_, pending_, {&pending_rows_[j], stride_},
                       {pending_columns_.data(), height_}, out);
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
    for (std::size_t k = 0; k < pending_; ++k) {
      pending_columns_[k * height_ + i] = pending_rows_[k * stride_ + j] = 0;
    }
    new_row[j] = -inverse;
    new_column[i] = 1;
    if (++pending_ == batch) fold_pending();
  }

 private:
  void fold_pending() {
    bands_.each([&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; i += tile_rows) {
        subtract_outer_products({&entries_[i * stride_], stride_}, width_,
                                {&pending_columns_[i], height_}, {pending_rows_.data(), stride_});
      }
    });
    pending_ = 0;
  }

  std::size_t rows_, height_, width_, stride_;
  RowBands bands_;
  Buffer<double> entries_, pending_columns_, pending_rows_;
  std::size_t pending_ = 0;
};

}  // namespace hedgerow::games
