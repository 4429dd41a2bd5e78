// Bad input. All of it derives from std::invalid_argument, which Python sees as ValueError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

namespace hedgerow {

// The shortest text that reads back as `value`.
std::string to_text(double value);

// One value is wrong: "row 2: the loss of expert 7 is nan, but it must be in [0, 1]". The parts are
// kept so that a caller working on a piece of a larger whole can say where it is.
class BadValue : public std::invalid_argument {
 public:
  using Index = std::optional<std::size_t>;

  BadValue(std::string noun, Index expert, double value, std::string wanted, Index row = {});

  BadValue in_row(std::size_t index) const {
    BadValue placed = *this;
    placed.row = index;
    return placed;
  }

  std::string noun;
  Index expert;
  double value;
  std::string wanted;
  Index row;
  Index representation;  // If so, `expert` is one of its predictors.
};

// A round cannot be played, though no one value is wrong.
struct BadRound : std::invalid_argument {
  using invalid_argument::invalid_argument;
};

// Refuses ids of experts that do not exist. `name` is the argument's.
void check_ids(const char* name, std::span<const std::int64_t> ids, std::size_t experts);

// `noun` is plural: "losses".
[[noreturn]] void refuse_length(const char* noun, std::size_t received, std::size_t experts,
                                std::size_t children);

inline void check_length(const char* noun, std::size_t received, std::size_t experts,
                         std::size_t children = 0) {
  if (received != experts + children) refuse_length(noun, received, experts, children);
}

}  // namespace hedgerow
