// Read-only views of a caller's numbers, in whatever type and layout they came.
#pragma once

#include <cstddef>
#include <cstdint>

#include "numerics/chunks.hpp"

namespace hedgerow {

enum class Element : std::uint8_t { f64, f32, i8, i16, i32, i64, u8, u16, u32, u64, boolean };

// Turns numbers into those that are meant while each chunk is in cache, so that the whole row of
// them is never written out.
class Filter {
 public:
  // For at most one chunk, on any thread. `out` may be `in`.
  virtual void apply(std::size_t first, std::size_t count, const double* in, double* out) const = 0;

  const Filter* earlier = nullptr;

 protected:
  ~Filter() = default;
};

struct Values {
  const std::byte* data = nullptr;
  std::size_t size = 0;
  std::ptrdiff_t stride = sizeof(double);  // In bytes.
  Element element = Element::f64;
  std::uint32_t offset = 0;  // Where this slice begins in the row that the filter was put on.
  const Filter* filter = nullptr;

  static Values of(const double* values, std::size_t size) {
    return {reinterpret_cast<const std::byte*>(values), size};
  }

  Values slice(std::size_t first, std::size_t count) const {
    return {data + static_cast<std::ptrdiff_t>(first) * stride, count, stride, element,
            offset + static_cast<std::uint32_t>(first),         filter};
  }

  // A whole row, as `last` turns it.
  Values through(Filter& last) const {
    last.earlier = filter;
    return {data, size, stride, element, 0, &last};
  }

  void copy_to(double* out) const;

  double operator[](std::size_t index) const {
    double value;
    slice(index, 1).copy_to(&value);
    return value;
  }

  // The elements as a plain array of T (double or float), or null if they are not one.
  template <class T>
  const T* as() const {
    const bool plain = element == (sizeof(T) == 8 ? Element::f64 : Element::f32) &&
                       stride == sizeof(T) && !filter &&
                       reinterpret_cast<std::uintptr_t>(data) % alignof(T) == 0;
    return plain ? reinterpret_cast<const T*>(data) : nullptr;
  }

  // The elements as doubles: in place if they are, else converted into `scratch`.
  const double* as_doubles(double* scratch) const {
    if (const double* plain = as<double>()) return plain;
    copy_to(scratch);
    return scratch;
  }

  // Calls kernel(const double*) or kernel(const float*). At most one chunk.
  template <class Kernel>
  auto visit(const Kernel& kernel) const {
    if (const float* plain = as<float>()) return kernel(plain);
    if (const double* plain = as<double>()) return kernel(plain);
    return visit_converted(kernel);
  }

  // Apart, so that the usual call does not pay for the scratch space.
  template <class Kernel>
  [[gnu::noinline]] auto visit_converted(const Kernel& kernel) const {
    alignas(64) double scratch[chunk_size];
    copy_to(scratch);
    return kernel(static_cast<const double*>(scratch));
  }
};

struct Matrix {
  Values first_row;
  std::size_t rows = 1;
  std::ptrdiff_t row_stride = 0;  // In bytes.

  std::size_t columns() const { return first_row.size; }

  Values row(std::size_t index) const {
    Values values = first_row;
    values.data += static_cast<std::ptrdiff_t>(index) * row_stride;
    return values;
  }

  Values column(std::size_t index) const {
    return {first_row.slice(index, 1).data, rows, row_stride, first_row.element};
  }

  Matrix slice(std::size_t first, std::size_t count) const {
    return {row(first), count, row_stride};
  }
};

}  // namespace hedgerow
