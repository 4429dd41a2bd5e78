#pragma once

#include <cstdint>
#include <span>

#include "learners/archive.hpp"

namespace hedgerow {

using Ids = std::span<const std::int64_t>;

inline constexpr std::size_t max_experts = 2'000'000'000;  // Ids fit 32 bits.

// Who branched from whom, and in how many branching steps.
class ExpertTree {
 public:
  explicit ExpertTree(std::size_t roots);

  std::size_t size() const { return roots_ + later_parents_.size(); }

  // The gaps between rounds in which a child was born. Several roots count as one, before round 1.
  std::size_t branching_steps() const { return branching_steps_; }

  // Refuses unknown parents, and makes sure that `grow` cannot fail.
  void prepare(Ids parents);
  void grow(Ids parents, std::size_t rounds_played);

  void write_parents(std::int64_t* out) const;
  void archive(Archive& archive);

 private:
  std::size_t roots_;
  Buffer<std::int32_t> later_parents_;
  std::size_t branching_steps_;
  std::size_t last_branching_gap_ = 0;
};

// Writes each child's entry, a copy of its parent's, after the first `size` entries.
template <class T>
void copy_to_children(T* entries, std::size_t size, Ids parents) {
  for (const std::int64_t parent : parents) entries[size++] = entries[parent];
}

}  // namespace hedgerow
