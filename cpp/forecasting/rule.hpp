#pragma once

#include "forecasting/row.hpp"
#include "forecasting/tickets.hpp"

namespace hedgerow::forecasting {

// Turns a row of forecasts into one, and learns from outcomes.
class Rule {
 public:
  virtual ~Rule() = default;

  // Changes no later result. `age` counts the rounds that have gone by without an outcome.
  // `weights`, if not null, is padded.
  virtual void predict(const Row& row, std::size_t age, Ticket& ticket, double* weights) = 0;

  // Follows `predict` of the same row. If the loss throws, nothing has changed.
  virtual void learn(const Row& row, double outcome, const Ticket& issued) = 0;

  // Makes `expert`, which may be a new last one, a copy of `parent`, or else a newcomer.
  virtual void place(std::size_t expert, std::optional<std::size_t> parent) = 0;

  // Whether `place` can take over the position of a retired expert.
  virtual bool reuses_positions() const { return true; }

  // Whether a forecast beyond max_value counts as missing rather than as an error.
  virtual bool ignores_overflow() const { return false; }

  virtual void archive(Archive& archive, std::size_t experts) = 0;
};

}  // namespace hedgerow::forecasting
