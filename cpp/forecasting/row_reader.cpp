#include "forecasting/row_reader.hpp"

namespace hedgerow::forecasting {

void RowReader::fetch(std::size_t row) {
  constexpr std::size_t tile_rows = 32, band = 8;
  const std::size_t columns = matrix_.columns();
  const Values start = matrix_.row(row);
  const bool by_columns = start.element == Element::f64 && matrix_.row_stride == sizeof(double);
  const bool in_sequence = row == first_ + count_;
  first_ = row;
  count_ = by_columns && in_sequence ? std::min(tile_rows, matrix_.rows - row) : 1;
  tile_.resize(count_ * columns);
  if (count_ == 1) return start.copy_to(tile_.data());

  const auto cell = [&](std::size_t r, std::size_t column) {
    return start.slice(column, 1).data + r * sizeof(double);
  };
  for (std::size_t left = 0; left < columns; left += band) {
    const std::size_t right = std::min(left + band, columns);
    for (std::size_t column = left + 2 * band; column < std::min(right + 2 * band, columns);
         ++column) {
      for (std::size_t r = 0; r < count_; r += 8) __builtin_prefetch(cell(r, column));
    }
    for (std::size_t r = 0; r < count_; ++r) {
      double* const out = &tile_[r * columns];
      for (std::size_t column = left; column < right; ++column) {
        std::memcpy(out + column, cell(r, column), sizeof(double));
      }
    }
  }
}

}  // namespace hedgerow::forecasting
