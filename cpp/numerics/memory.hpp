// Aligned memory that refuses, up front, what the machine could not hold.
#pragma once

#include <cstddef>
#include <new>
#include <string>

namespace hedgerow {

class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

// Physical memory, or the container's limit if that is lower.
std::size_t memory_limit();

// Throws OutOfMemory if large blocks would then add up to more than memory_limit().
void* allocate(std::size_t bytes);
void release(void* block, std::size_t bytes) noexcept;

}  // namespace hedgerow
