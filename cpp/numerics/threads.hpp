// The thread pool. Callers split work by its size alone, so results never depend on the threads.
#pragma once

#include <cstddef>

#include "numerics/function_ref.hpp"

namespace hedgerow {

inline constexpr std::size_t max_threads = 1024;

// Below this many element-steps (one exp and a few sums each), waking a thread costs more than it
// saves.
inline constexpr std::size_t parallel_work = 32768;

// 0 restores the default: the CPUs this thread may run on, capped by OMP_NUM_THREADS.
void set_thread_count(std::size_t count);
std::size_t thread_count();

// Runs task(0) .. task(count - 1) in any order; if any throw, rethrows the lowest one's exception.
// A call made while the pool is in use, a nested one included, runs on its own thread.
void run_on_pool(std::size_t count, FunctionRef<void(std::size_t)> task);

// The same, without threads when the tasks' total `work` is small.
template <class Task>
void parallel_for(std::size_t count, std::size_t work, const Task& task) {
  if (count > 1 && work >= parallel_work) return run_on_pool(count, task);
  for (std::size_t index = 0; index < count; ++index) task(index);
}

}  // namespace hedgerow
