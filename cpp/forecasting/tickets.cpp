#include "forecasting/tickets.hpp"

#include <bit>

namespace hedgerow::forecasting {

void Tickets::keep(std::int64_t fingerprint, const Ticket& ticket) {
  if (tickets_.size() == capacity) drop(fingerprints_.front());
  tickets_.push_back(ticket);
  fingerprints_.push_back(fingerprint);
}

const Ticket* Tickets::find(std::int64_t fingerprint) const {
  const auto found = std::ranges::find(fingerprints_, fingerprint);
  return found == fingerprints_.end() ? nullptr : &tickets_.begin()[found - fingerprints_.begin()];
}

bool Tickets::drop(std::int64_t fingerprint) {
  const auto found = std::ranges::find(fingerprints_, fingerprint);
  if (found == fingerprints_.end()) return false;
  tickets_.erase(tickets_.begin() + (found - fingerprints_.begin()));
  fingerprints_.erase(found);
  return true;
}

void Tickets::archive(Archive& archive) {
  using Numbers = std::array<double, sizeof(Ticket) / sizeof(double)>;
  Buffer<std::int64_t> fingerprints;
  Buffer<> numbers;
  for (const std::int64_t fingerprint : fingerprints_) fingerprints.push_back(fingerprint);
  for (const Ticket& ticket : tickets_) {
    for (const double number : std::bit_cast<Numbers>(ticket)) numbers.push_back(number);
  }
  Numbers one;
  archive.field("fingerprints", fingerprints);
  archive.field("tickets", numbers, fingerprints.size() * one.size());
  if (!archive.loading()) return;
  archive.require(fingerprints.size() <= capacity, "too many forecasts await their outcomes");
  fingerprints_.assign(fingerprints.begin(), fingerprints.end());
  tickets_.clear();
  for (const double* next = numbers.begin(); next != numbers.end(); next += one.size()) {
    std::copy_n(next, one.size(), one.begin());
    tickets_.push_back(std::bit_cast<Ticket>(one));
  }
}

}  // namespace hedgerow::forecasting
