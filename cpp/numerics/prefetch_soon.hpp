#pragma once

#include "numerics/simd.hpp"

namespace hedgerow::simd {

// Like `prefetch`, but into the first-level cache, for memory needed within a few steps.
HEDGEROW_INLINE void prefetch_soon(const void* near, std::uintptr_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(near) + bytes));
}

}  // namespace hedgerow::simd
