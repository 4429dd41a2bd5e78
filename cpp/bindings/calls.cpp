#include "bindings/calls.hpp"

#include <pthread.h>

namespace hedgerow::bindings {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

unsigned forks = 0;
const int fork_handler = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

Turn::Turn(Lockable& object) : object_(object) {
  const auto self = std::this_thread::get_id();
  if (object.holder.load(relaxed) == self) {
    throw std::runtime_error(
        "this learner is in the middle of a call, and cannot be used from a signal handler or a "
        "progress function; catch KeyboardInterrupt around the call instead");
  }
  if (!object.mutex.try_lock()) {
    if (object.holder.load(relaxed) != std::thread::id() &&
        object.forks_when_locked.load(relaxed) != forks) {
      throw std::runtime_error("another thread was using this learner when the process forked");
    }
    const py::gil_scoped_release release;
    object.mutex.lock();
  }
  object.forks_when_locked.store(forks, relaxed);
  object.holder.store(self, relaxed);
}

Turn::~Turn() {
  object_.holder.store({}, relaxed);
  object_.mutex.unlock();
}

std::shared_ptr<py::object> hold(py::object object) {
  return {new py::object(std::move(object)), [](py::object* held) {
            const py::gil_scoped_acquire acquire;
            delete held;
          }};
}

void run_interruptibly(std::size_t work, py::handle progress, FunctionRef<void(Poll)> body) {
  using Clock = std::chrono::steady_clock;
  constexpr auto interval = std::chrono::milliseconds(100);
  std::optional<py::error_already_set> raised;
  auto due = Clock::now() + interval;
  const auto poll = [&](std::size_t steps_done) {
    if (raised || Clock::now() < due) return !raised;
    const py::gil_scoped_acquire acquire;
    try {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (!progress.is_none()) progress(steps_done);
    } catch (py::error_already_set& error) {
      raised = std::move(error);
    }
    due = Clock::now() + interval;
    return !raised;
  };
  run_core(work, [&] { body(poll); });
  if (raised) throw std::move(*raised);
}

}  // namespace hedgerow::bindings
