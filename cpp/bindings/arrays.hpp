// Python objects as the core's views, and back.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <optional>

#include "learners/births.hpp"
#include "numerics/values.hpp"

namespace hedgerow::bindings {

namespace py = pybind11;

// Contiguous and aligned, by a copy if need be. An array that Dask has just received may start at
// any byte of a message.
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast |
                                        py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

// The axes of a pandas object that are matched by label, if the labels are the ids out of order.
enum class Labels { none, first_axis, last_axis, both_axes };

// Anything array-like of real numbers. It is read in place if it is an array of a usual type.
// Keep this object alive while its view is in use, and destroy it with the GIL held.
class InputArray {
 public:
  // `name` is for errors.
  InputArray(py::handle object, const char* name, Labels labels = Labels::none);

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

inline Ids span_of(const Buffer<std::int64_t>& ids) { return {ids.data(), ids.size()}; }

// A number for each expert, or None.
class OptionalRow {
 public:
  OptionalRow(py::handle object, const char* name) {
    if (!object.is_none()) values_ = input_.emplace(object, name, Labels::first_axis).values();
  }

  const Values* get() const { return input_ ? &values_ : nullptr; }

 private:
  std::optional<InputArray> input_;
  Values values_;
};

// The arguments of a call that plays one round.
struct InputRound {
  InputRound(py::handle row, const char* name, py::handle parents, py::handle levels)
      : input(row, name, Labels::first_axis),
        values(input.values()),
        ids(read_ids(parents, "parents")),
        awake(levels, "awake") {}

  Ids parents() const { return span_of(ids); }

  InputArray input;
  Values values;
  Buffer<std::int64_t> ids;
  OptionalRow awake;
};

// A new, unwritten array of one dimension, and its memory.
template <class T>
struct OutputArray {
  explicit OutputArray(std::size_t size)
      : array(static_cast<py::ssize_t>(size)), data(array.mutable_data()) {}

  py::array_t<T> array;
  T* data;
};

}  // namespace hedgerow::bindings
