#pragma once

#include <cstdint>
#include <span>

#include "numerics/buffer.hpp"

namespace hedgerow {

using Ids = std::span<const std::int64_t>;

// Writes each child's entry, a copy of its parent's, after the first `size` entries.
template <class T>
void copy_to_children(T* entries, std::size_t size, Ids parents) {
  for (const std::int64_t parent : parents) entries[size++] = entries[parent];
}

// The children of one call. They take the next free ids, or else the `places` of retired experts.
struct Births {
  std::size_t before;  // The number of experts without them.
  Ids parents{}, places{};

  bool empty() const { return parents.empty(); }
  std::size_t after() const { return places.empty() ? before + parents.size() : before; }
  std::size_t parent(std::size_t k) const { return static_cast<std::size_t>(parents[k]); }
  std::size_t child(std::size_t k) const {
    return places.empty() ? before + k : static_cast<std::size_t>(places[k]);
  }

  // Gives each child its parent's entry. Cannot fail if the column has room.
  template <class T>
  void copy(Buffer<T>& column) const {
    column.resize(after());
    for (std::size_t k = 0; k < parents.size(); ++k) column[child(k)] = column[parent(k)];
  }

  // Calls share(parent, size of its family) once for each parent. It counts in the parents' entries
  // of `scratch`, which `share` may set to anything that is not negative.
  template <class Share>
  void for_families(double* scratch, const Share& share) const {
    for (const std::int64_t id : parents) scratch[id] = -1;
    for (const std::int64_t id : parents) scratch[id] -= 1;
    for (const std::int64_t id : parents) {
      if (scratch[id] < 0) share(static_cast<std::size_t>(id), -std::exchange(scratch[id], 0));
    }
  }
};

}  // namespace hedgerow
