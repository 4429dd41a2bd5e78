#include "learners/errors.hpp"

#include <charconv>
#include <cmath>

namespace hedgerow {

std::string to_text(double value) {
  if (std::isnan(value)) return "nan";  // Its sign would only puzzle.
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, value).ptr};
}

BadValue::BadValue(std::string noun, Index expert, double value, std::string wanted, Index row)
    : std::invalid_argument("a bad " + noun),  // Python words it, from the parts.
      noun(std::move(noun)),
      expert(expert),
      value(value),
      wanted(std::move(wanted)),
      row(row) {}

void check_ids(const char* name, std::span<const std::int64_t> ids, std::size_t experts) {
  for (const std::int64_t id : ids) {
    if (static_cast<std::size_t>(id) < experts) continue;
    throw std::invalid_argument(std::string(name) + " has " + std::to_string(id) +
                                ", but each must be an existing expert, 0 to " +
                                std::to_string(experts - 1));
  }
}

void refuse_length(const char* noun, std::size_t received, std::size_t experts,
                   std::size_t children) {
  std::string wanted = "one for each of the " + std::to_string(experts) + " experts";
  if (children) wanted += " and " + std::to_string(children) + " children";
  throw std::invalid_argument("received " + std::to_string(received) + " " + noun +
                              ", but there must be " + std::to_string(experts + children) + ": " +
                              wanted);
}

}  // namespace hedgerow
