// How a call from Python shares objects and the interpreter with other threads.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <optional>

#include "learners/lockable.hpp"
#include "numerics/poll.hpp"

namespace hedgerow::bindings {

namespace py = pybind11;

// Exclusive use of an object. Nobody waits for it while holding the GIL, so the two cannot
// deadlock.
class Turn {
 public:
  explicit Turn(Lockable& object);
  Turn(const Turn&) = delete;
  ~Turn();

 private:
  Lockable& object_;
};

// Keeps a Python object for the core, which may let go of it without the GIL.
std::shared_ptr<py::object> hold(py::object object);

// Runs `body`, without the GIL if its `work`, in elements, is worth handing the GIL over for.
template <class Body>
auto run_core(std::size_t work, const Body& body) {
  if (work < 16384) return body();
  const py::gil_scoped_release release;
  return body();
}

// Runs body(poll) like run_core. About ten times a second the poll handles signals and calls
// `progress` (None, or a function of the steps done). If either raises, the poll answers false, and
// the exception is raised once `body` has returned.
void run_interruptibly(std::size_t work, py::handle progress, FunctionRef<void(Poll)> body);

}  // namespace hedgerow::bindings
