#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "numerics/memory.hpp"

namespace hedgerow {

// A per-expert array. Unlike std::vector it is aligned, leaves new elements unwritten, and may be
// written between its size and its capacity, which lets a round prepare children before it commits.
template <class T = double>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }
  Buffer(std::size_t size, T fill) : Buffer(size) { std::fill(begin(), end(), fill); }
  Buffer(const Buffer& other) : Buffer(other.size_) { std::copy_n(other.data_, size_, data_); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_) release(data_, capacity_ * sizeof(T));
  }

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  // Grows by half at least, so that adding k elements costs O(k) on average.
  void reserve(std::size_t capacity) {
    if (capacity > capacity_) reallocate(std::max(capacity, capacity_ + capacity_ / 2));
  }

  // Cannot fail within the reserved capacity.
  void resize(std::size_t size) {
    reserve(size);
    size_ = size;
  }

  void push_back(T value) {
    resize(size_ + 1);
    data_[size_ - 1] = value;
  }

  std::size_t size() const { return size_; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }

 private:
  [[gnu::noinline]] void reallocate(std::size_t capacity) {
    std::size_t bytes;
    if (__builtin_mul_overflow(capacity, sizeof(T), &bytes)) throw std::bad_alloc();
    Buffer larger;
    larger.data_ = static_cast<T*>(allocate(bytes));
    larger.capacity_ = capacity;
    larger.size_ = size_;
    std::copy_n(data_, size_, larger.data_);
    swap(larger);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0, capacity_ = 0;
};

}  // namespace hedgerow
