// Python objects as the core's views, and back.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "numerics/buffer.hpp"
#include "numerics/values.hpp"

namespace hedgerow::bindings {

namespace py = pybind11;

// Anything array-like of real numbers. It is read in place if it is an array of a usual type.
// Keep this object alive while its view is in use, and destroy it with the GIL held.
class InputArray {
 public:
  // `name` is for errors.
  InputArray(py::handle object, const char* name);

  const py::array& array() const { return array_; }
  Values values() const;  // Refuses all but one dimension.
  Matrix matrix() const;  // Refuses all but two.

 private:
  void require_dimensions(py::ssize_t wanted) const;
  Values along(py::ssize_t axis) const;

  py::array array_;
  Element element_ = Element::f64;
  const char* name_;
};

// A sequence of integers; None is empty.
Buffer<std::int64_t> read_ids(py::handle object, const char* name);

// A new, unwritten array of one dimension, and its memory.
template <class T>
struct OutputArray {
  explicit OutputArray(std::size_t size)
      : array(static_cast<py::ssize_t>(size)), data(array.mutable_data()) {}

  py::array_t<T> array;
  T* data;
};

}  // namespace hedgerow::bindings
