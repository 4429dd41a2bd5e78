#pragma once

#include "numerics/buffer.hpp"
#include "numerics/values.hpp"

namespace hedgerow::forecasting {

// A matrix's rows as plain doubles. Dataframes store columns, and reading one row of those would
// use an eighth of every cache line fetched, so a run of rows is transposed at a time.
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

}  // namespace hedgerow::forecasting
