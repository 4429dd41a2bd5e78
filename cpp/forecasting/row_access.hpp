// Row by row over matrices that may be stored by columns, as dataframes are. One row of those uses
// an eighth of each cache line that it touches, so a run of rows is transposed at a time.
#pragma once

#include "numerics/buffer.hpp"
#include "numerics/values.hpp"

namespace hedgerow::forecasting {

class RowReader {
 public:
  explicit RowReader(const Matrix& matrix) : matrix_(matrix) {}

  // Valid until the next call.
  const double* operator()(std::size_t row) {
    if (row - first_ >= count_) {
      if (const double* plain = matrix_.row(row).as<double>()) return plain;
      fetch(row);
    }
    return &tile_[(row - first_) * matrix_.columns()];
  }

 private:
  void fetch(std::size_t row);

  Matrix matrix_;
  Buffer<> tile_;
  std::size_t first_ = 0, count_ = 0;
};

// Fills a matrix, in order and to its last row. Without a matrix, every row is null.
class RowWriter {
 public:
  RowWriter(double* matrix, std::size_t rows, std::size_t columns, bool by_columns);

  // Where to write the next row, with room for its padding.
  double* row() {
    if (!matrix_) return nullptr;
    return in_place() ? matrix_ + done_ * columns_ : &tile_[held_ * stride_];
  }

  void advance() {
    if (!matrix_) return;
    if (in_place()) return void(++done_);
    if (++held_ == capacity_ || done_ + held_ == rows_) flush();
  }

 private:
  // A row's padding may spill into the rows still to be written, but not past the end.
  bool in_place() const { return done_ < rows_in_place_; }
  void flush();

  double* matrix_;
  std::size_t rows_, columns_, stride_, rows_in_place_, capacity_;
  bool by_columns_;
  Buffer<> tile_;
  std::size_t done_ = 0, held_ = 0;
};

}  // namespace hedgerow::forecasting
