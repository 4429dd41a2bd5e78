// Read-only views of a caller's numbers, in whatever type and layout they came.
#pragma once

#include <cstddef>
#include <cstdint>

#include "numerics/chunks.hpp"

namespace hedgerow {

enum class Element : std::uint8_t { f64, f32, i8, i16, i32, i64, u8, u16, u32, u64, boolean };

struct Values {
  const std::byte* data = nullptr;
  std::size_t size = 0;
  std::ptrdiff_t stride = sizeof(double);  // In bytes.
  Element element = Element::f64;

  static Values of(const double* values, std::size_t size) {
    return {reinterpret_cast<const std::byte*>(values), size};
  }

  Values slice(std::size_t first, std::size_t count) const {
    return {data + static_cast<std::ptrdiff_t>(first) * stride, count, stride, element};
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
                       stride == sizeof(T) &&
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

  Matrix slice(std::size_t first, std::size_t count) const {
    return {row(first), count, row_stride};
  }
};

}  // namespace hedgerow
