// An object's saved state, as a dict of NumPy arrays.
#pragma once

#include "bindings/calls.hpp"
#include "learners/archive.hpp"

namespace hedgerow::bindings {

py::dict write_state(FunctionRef<void(Archive&)> list_fields);
void read_state(const py::dict& arrays, FunctionRef<void(Archive&)> list_fields);

// Adds `state` and `restore` to a Lockable class that has archive(Archive&).
template <class Class>
void define_state(Class& bound) {
  using T = typename Class::type;
  bound.def("state", [](T& self) {
    const Turn turn(self);
    return write_state([&](Archive& archive) { self.archive(archive); });
  });
  bound.def(
      "restore",
      [](T& self, const py::dict& arrays) {
        const Turn turn(self);
        read_state(arrays, [&](Archive& archive) { self.archive(archive); });
      },
      py::arg("arrays"));
}

}  // namespace hedgerow::bindings
