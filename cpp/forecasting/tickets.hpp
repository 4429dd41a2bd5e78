#pragma once

#include <array>
#include <cstdint>
#include <deque>

#include "learners/archive.hpp"

namespace hedgerow::forecasting {

// A forecast as it was issued. It is kept until the outcome arrives, so that a rule is judged on
// what it said then and not on what it would say knowing the outcomes that came in between.
struct Ticket {
  double forecast, offset;
  std::array<double, 16> notes;  // The rule's own.
};

// The tickets that await an outcome, each under a fingerprint of its row or the caller's key.
// Of several under one fingerprint, the oldest is found and dropped first.
class Tickets {
 public:
  // Beyond this the oldest is dropped, and its outcome is treated as if it had come at once.
  static constexpr std::size_t capacity = 4096;

  void keep(std::int64_t fingerprint, const Ticket& ticket);
  const Ticket* find(std::int64_t fingerprint) const;  // Null if there is none.
  bool drop(std::int64_t fingerprint);                 // Whether there was one.
  bool empty() const { return tickets_.empty(); }

  void archive(Archive& archive);

 private:
  std::deque<std::int64_t> fingerprints_;
  std::deque<Ticket> tickets_;
};

}  // namespace hedgerow::forecasting
