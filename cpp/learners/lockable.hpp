#pragma once

#include <atomic>
#include <mutex>
#include <thread>

namespace hedgerow {

// The core's classes do no locking themselves. They carry this for callers that share one object
// between threads. A copy starts unlocked.
struct Lockable {
  Lockable() = default;
  Lockable(const Lockable&) {}
  Lockable& operator=(const Lockable&) { return *this; }

  std::mutex mutex;
  std::atomic<std::thread::id> holder;
  std::atomic<unsigned> forks_when_locked = 0;
};

}  // namespace hedgerow
