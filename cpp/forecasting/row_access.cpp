#include "forecasting/row_access.hpp"

#include "numerics/padding.hpp"
#include "numerics/transpose.hpp"

namespace hedgerow::forecasting {
namespace {

constexpr std::size_t tile_rows = 64;

}  // namespace

void RowReader::fetch(std::size_t row) {
  constexpr std::ptrdiff_t width = sizeof(double);
  const std::size_t columns = matrix_.columns();
  const Values start = matrix_.row(row);
  const double* const corner = Values{start.data, 1, width, start.element}.as<double>();
  const bool by_columns = corner && matrix_.row_stride == width && start.stride % width == 0;
  const bool in_sequence = row == first_ + count_;
  first_ = row;
  count_ = by_columns && in_sequence ? std::min(tile_rows, matrix_.rows - row) : 1;
  tile_.resize(count_ * columns);
  if (count_ == 1) return start.copy_to(tile_.data());
  transpose(corner, start.stride / width, tile_.data(), static_cast<std::ptrdiff_t>(columns),
            columns, count_);
}

RowWriter::RowWriter(double* matrix, std::size_t rows, std::size_t columns, bool by_columns)
    : matrix_(matrix),
      rows_(rows),
      columns_(columns),
      stride_(padded(columns)),
      rows_in_place_(by_columns ? 0 : rows - std::min(rows, pieces(stride_ - columns, columns))),
      capacity_(std::min(rows, by_columns ? tile_rows : 1)),
      by_columns_(by_columns),
      tile_(matrix ? capacity_ * stride_ : 0) {}

void RowWriter::flush() {
  if (by_columns_) {
    transpose(tile_.data(), static_cast<std::ptrdiff_t>(stride_), matrix_ + done_,
              static_cast<std::ptrdiff_t>(rows_), held_, columns_);
  } else {
    std::copy_n(tile_.data(), columns_, matrix_ + done_ * columns_);
  }
  done_ += std::exchange(held_, 0);
}

}  // namespace hedgerow::forecasting
