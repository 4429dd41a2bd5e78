#include "numerics/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>

namespace hedgerow {
namespace {

constexpr std::align_val_t cache_line{64};

// Blocks this large are mapped: they get huge pages, and go back to the system when released.
constexpr std::size_t large_block = std::size_t{4} << 20;

std::atomic<std::size_t> mapped_bytes = 0;

// Arrays that all begin at the start of a page compete for the same cache sets when one loop reads
// them together. So each mapped block begins five cache lines further into its page than the last.
constexpr std::size_t page = 4096, stagger = 320;
std::atomic<std::size_t> blocks_mapped = 0;

[[noreturn]] void refuse(std::size_t bytes, std::size_t held) {
  char message[160];
  std::snprintf(message, sizeof message,
                "cannot get %.3g GB more: hedgerow holds %.3g GB and this machine has %.3g GB",
                static_cast<double>(bytes) / 1e9, static_cast<double>(held) / 1e9,
                static_cast<double>(memory_limit()) / 1e9);
  throw OutOfMemory(message);
}

}  // namespace

std::size_t memory_limit() {
  static const std::size_t limit = [] {
    auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    if (std::FILE* file = std::fopen("/sys/fs/cgroup/memory.max", "r")) {
      std::size_t allowed = 0;
      if (std::fscanf(file, "%zu", &allowed) == 1) bytes = std::min(bytes, allowed);
      std::fclose(file);
    }
    return bytes;
  }();
  return limit;
}

void* allocate(std::size_t bytes) {
  if (bytes < large_block) return ::operator new(bytes, cache_line);
  // The system would promise more than it has, and end the process when the pages are touched.
  const std::size_t held = mapped_bytes;
  if (bytes > memory_limit() || held + bytes > memory_limit()) refuse(bytes, held);
  void* block =
      mmap(nullptr, bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) refuse(bytes, held);
#if defined(MADV_HUGEPAGE)
  madvise(block, bytes + page, MADV_HUGEPAGE);
#endif
  mapped_bytes += bytes;
  return static_cast<char*>(block) + blocks_mapped++ * stagger % page;
}

void release(void* block, std::size_t bytes) noexcept {
  if (bytes < large_block) return ::operator delete(block, cache_line);
  munmap(static_cast<char*>(block) - reinterpret_cast<std::uintptr_t>(block) % page, bytes + page);
  mapped_bytes -= bytes;
}

}  // namespace hedgerow
