// Arrays padded to whole vectors. A short loop that reads what it has just written needs them,
// because a load cannot be served from a partial store that is still in flight.
#pragma once

#include "numerics/buffer.hpp"
#include "numerics/chunks.hpp"
#include "numerics/simd.hpp"

namespace hedgerow {

constexpr std::size_t padded(std::size_t count) { return pieces(count, simd::lanes) * simd::lanes; }

// Writes zeros from the buffer's size to the end of its last vector.
inline void pad(Buffer<>& values) {
  values.reserve(padded(values.size()));
  std::fill(values.end(), values.data() + padded(values.size()), 0);
}

// Calls body(index) for each vector.
template <class Body>
HEDGEROW_INLINE void for_padded(std::size_t count, Body&& body) {
  for (std::size_t index = 0; index < count; index += simd::lanes) body(index);
}

}  // namespace hedgerow
