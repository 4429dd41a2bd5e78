#include "numerics/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace hedgerow {
namespace {

using Task = FunctionRef<void(std::size_t)>;

// Lets threads wait for a condition on atomics: spinning at first, since the next round usually
// follows at once, then asleep, so that a busy machine gets its core back.
class Waiter {
 public:
  template <class Condition>
  void wait_until(const Condition& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
    while (!condition()) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, condition);
      --sleepers_;
      return;
    }
  }

  void notify() {
    if (sleepers_ == 0) return;
    mutex_.lock();  // A sleeper is now either waiting or yet to test its condition.
    mutex_.unlock();
    wake_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<int> sleepers_ = 0;
};

class Pool {
 public:
  std::mutex in_use;

  void run(std::size_t threads, std::size_t count, const Task& task) {
    start_workers(threads - 1);
    task_ = &task;
    team_ = std::min(threads, workers_.size() + 1);
    failed_index_ = count;
    for (std::size_t member = 0; member < team_; ++member) {
      shares_[member].next.store(count * member / team_, std::memory_order_relaxed);
      shares_[member].end = count * (member + 1) / team_;
    }
    open_ = true;
    ++job_;
    idle_.notify();
    work(0);
    // Only workers that joined are waited for: one that never got a core delays nothing.
    open_ = false;
    finishing_.wait_until([&] { return joined_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  void stop_workers() {
    stopping_ = true;
    idle_.notify();
    for (auto& worker : workers_) worker.join();
    workers_.clear();
    stopping_ = false;
  }

 private:
  struct alignas(128) Share {
    std::atomic<std::size_t> next;
    std::size_t end;
  };

  void start_workers(std::size_t count) {
    try {
      while (workers_.size() < count) {
        workers_.emplace_back([this, member = workers_.size() + 1] { serve(member); });
      }
    } catch (const std::system_error&) {
      // The system allows no more threads. Fewer give the same result.
    }
  }

  void serve(std::size_t member) {
    for (std::size_t seen = 0;;) {
      idle_.wait_until([&] { return job_ != seen || stopping_; });
      if (stopping_) return;
      seen = job_;
      ++joined_;
      if (open_ && member < team_) work(member);
      if (--joined_ == 0) finishing_.notify();
    }
  }

  // A member starts on its own share, which is still in its cache, then helps with the others.
  void work(std::size_t member) {
    for (std::size_t offset = 0; offset < team_; ++offset) {
      Share& share = shares_[(member + offset) % team_];
      for (std::size_t index; (index = share.next++) < share.end;) {
        try {
          (*task_)(index);
        } catch (...) {
          const std::lock_guard lock(failure_mutex_);
          if (index < failed_index_) failed_index_ = index, failure_ = std::current_exception();
          break;  // The rest of this share could only fail later in the order.
        }
      }
    }
  }

  std::vector<std::thread> workers_;
  std::array<Share, max_threads> shares_;
  const Task* task_ = nullptr;
  std::size_t team_ = 0;
  std::atomic<std::size_t> job_ = 0, joined_ = 0;
  std::atomic<bool> open_ = false, stopping_ = false;
  Waiter idle_, finishing_;
  std::mutex failure_mutex_;
  std::size_t failed_index_ = 0;
  std::exception_ptr failure_;
};

// Never destroyed: workers may outlive static destructors. A fork copies only the calling thread,
// so the workers are stopped before it, and each side starts new ones when it needs them.
Pool& pool = *new Pool;
const int fork_handlers = pthread_atfork(
    [] {
      pool.in_use.lock();
      pool.stop_workers();
    },
    [] { pool.in_use.unlock(); }, [] { pool.in_use.unlock(); });

std::atomic<std::size_t> chosen_count = 0;

// OMP_NUM_THREADS may be a list, whose first entry counts. Anything else is ignored.
const std::size_t environment_limit = [] {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const long limit = text ? std::strtol(text, nullptr, 10) : 0;
  return limit > 0 ? std::min(static_cast<std::size_t>(limit), max_threads) : max_threads;
}();

std::size_t usable_cpus() {
#if defined(__linux__)
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

void set_thread_count(std::size_t count) {
  const std::lock_guard lock(pool.in_use);
  pool.stop_workers();
  chosen_count = std::min(count, max_threads);
}

std::size_t thread_count() {
  const std::size_t chosen = chosen_count;
  return chosen ? chosen : std::min(usable_cpus(), environment_limit);
}

void run_on_pool(std::size_t count, Task task) {
  thread_local bool running = false;
  const std::size_t threads = running ? 1 : std::min(thread_count(), count);
  if (threads > 1 && pool.in_use.try_lock()) {
    struct Release {
      ~Release() { running = false, pool.in_use.unlock(); }
    } release;
    running = true;
    return pool.run(threads, count, task);
  }
  for (std::size_t index = 0; index < count; ++index) task(index);
}

}  // namespace hedgerow
