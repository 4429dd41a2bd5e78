// A pass over the experts: a map over fixed-size chunks, then a merge in chunk order.
#pragma once

#include <algorithm>
#include <vector>

#include "numerics/threads.hpp"

namespace hedgerow {

// A chunk of doubles fits the first-level cache.
inline constexpr std::size_t chunk_size = 4096;

constexpr std::size_t pieces(std::size_t count, std::size_t size) {
  return (count + size - 1) / size;
}

// Calls body(first, count) for each chunk. `cost` is one element's work, in element-steps.
template <class Body>
void for_chunks(std::size_t total, const Body& body, std::size_t cost = 1) {
  parallel_for(pieces(total, chunk_size), total * cost, [&](std::size_t chunk) {
    const std::size_t first = chunk * chunk_size;
    body(first, std::min(chunk_size, total - first));
  });
}

inline constexpr auto lesser = [](double a, double b) { return std::min(a, b); };
inline constexpr auto greater = [](double a, double b) { return std::max(a, b); };

// Folds the summaries map(first, count) with merge(earlier, later). Beyond one chunk it allocates,
// before the first call of `map`.
template <class Map, class Merge>
auto reduce_chunks(std::size_t total, const Map& map, const Merge& merge, std::size_t cost = 1) {
  using Summary = decltype(map(total, total));
  if (total <= chunk_size) return map(std::size_t{0}, total);
  struct Slot {  // A vector of bool would share words between threads.
    Summary summary;
  };
  std::vector<Slot> slots(pieces(total, chunk_size));
  const auto fill = [&](std::size_t first, std::size_t count) {
    slots[first / chunk_size].summary = map(first, count);
  };
  for_chunks(total, fill, cost);
  Summary merged = slots[0].summary;
  for (std::size_t k = 1; k < slots.size(); ++k) merged = merge(merged, slots[k].summary);
  return merged;
}

}  // namespace hedgerow
