#pragma once

#include "learners/archive.hpp"
#include "learners/births.hpp"

namespace hedgerow {

inline constexpr std::size_t max_experts = 2'000'000'000;  // Ids fit 32 bits.

// Who branched from whom.
class ExpertTree {
 public:
  explicit ExpertTree(std::size_t roots);

  std::size_t size() const { return roots_ + later_parents_.size(); }

  // Refuses unknown parents, and makes sure that `grow` cannot fail. The places must exist.
  void prepare(const Births& births);
  void grow(const Births& births);

  void write_parents(std::int64_t* out) const;
  void archive(Archive& archive);

 private:
  std::size_t roots_;  // These cost no memory, until a child takes the place of one.
  Buffer<std::int32_t> later_parents_;
};

}  // namespace hedgerow
