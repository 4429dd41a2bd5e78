// Bad input. All of it derives from std::invalid_argument, which Python sees as ValueError.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace hedgerow {

// The shortest text that reads back as `value`.
std::string to_text(double value);

// One expert's value is wrong: "row 2: the loss of expert 7 is nan, but it must be in [0, 1]".
// The parts are kept so that a caller working on a piece of a larger whole can say where it is.
class BadValue : public std::invalid_argument {
 public:
  BadValue(std::string noun, std::size_t expert, double value, std::string wanted,
           std::optional<std::size_t> row = {});

  BadValue in_row(std::size_t index) const { return {noun, expert, value, wanted, index}; }

  std::string noun;
  std::size_t expert;
  double value;
  std::string wanted;
  std::optional<std::size_t> row;
};

// `noun` is plural: "losses".
[[noreturn]] void refuse_length(const char* noun, std::size_t received, std::size_t experts,
                                std::size_t children);

inline void check_length(const char* noun, std::size_t received, std::size_t experts,
                         std::size_t children = 0) {
  if (received != experts + children) refuse_length(noun, received, experts, children);
}

}  // namespace hedgerow
