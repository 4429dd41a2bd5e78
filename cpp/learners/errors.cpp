#include "learners/errors.hpp"

#include <charconv>
#include <cmath>

namespace hedgerow {

std::string to_text(double value) {
  if (std::isnan(value)) return "nan";  // Its sign would only puzzle.
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, value).ptr};
}

BadValue::BadValue(std::string noun, std::size_t expert, double value, std::string wanted,
                   std::optional<std::size_t> row)
    : std::invalid_argument((row ? "row " + std::to_string(*row) + ": " : "") + "the " + noun +
                            " of expert " + std::to_string(expert) + " is " + to_text(value) +
                            ", but it must be " + wanted),
      noun(std::move(noun)),
      expert(expert),
      value(value),
      wanted(std::move(wanted)),
      row(row) {}

void refuse_length(const char* noun, std::size_t received, std::size_t experts,
                   std::size_t children) {
  std::string wanted = "one for each of the " + std::to_string(experts) + " experts";
  if (children) wanted += " and " + std::to_string(children) + " children";
  throw std::invalid_argument("received " + std::to_string(received) + " " + noun +
                              ", but there must be " + std::to_string(experts + children) + ": " +
                              wanted);
}

}  // namespace hedgerow
