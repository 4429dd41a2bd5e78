#pragma once

#include <memory>
#include <optional>

#include "forecasting/tickets.hpp"
#include "learners/learner.hpp"
#include "learners/loss_choice.hpp"

namespace hedgerow {
class Loss;
}

namespace hedgerow::forecasting {

class Rule;
struct Row;

// Rounds x experts. A missing forecast or outcome is NaN.
struct Table {
  Matrix forecasts;
  std::optional<Matrix> activity;
  const double* outcomes = nullptr;
  std::optional<std::int64_t> key;  // For one row: names its ticket, in place of its forecasts.
};

// One number a row, or for `weights` a row of them. Only `weights` may be null.
struct Report {
  double *forecasts, *offsets, *losses, *weights;
  bool weights_by_columns = false;
};

// When a table's outcomes arrive, and where its series begin.
struct Schedule {
  Ids series_starts;  // Of those after the first.
  bool restart;       // Whether each starts again from the state before the call.
  bool resent;  // Whether the rounds that have gone by without an outcome are being played again.
  Ids known_after;    // The row after which each outcome arrives; empty if always its own.
  std::size_t block;  // So many rows are forecast together, as `predict` would.
};

enum class Purpose {
  issue,    // The rows are the next rounds in order, and their tickets are kept.
  preview,  // The same, but nothing is kept.
  distant,  // Each row is taken to lie far in the future.
};

// Runs a rule over rows of forecasts. A call that throws has changed nothing.
class Aggregator : public Lockable {
 public:
  // Without a learner, the rule is the automatic one. The learner must have no other user.
  Aggregator(const Values& prior, Learner* learner, LossChoice loss, bool gradient);
  ~Aggregator();

  std::size_t size() const { return present_.size(); }
  std::size_t rounds() const { return rounds_; }
  double total_loss() const { return total_loss_.value(); }

  // Forecasts every row from what is known now.
  void predict(const Table& table, Purpose purpose, const Report& report);

  // The weights for a row in which everybody is awake and agrees.
  void weights(double* out);

  // Learns each row's outcome, and writes the loss of the forecast that was issued for it.
  void update(const Table& table, double* losses);

  // Forecasts each row and learns each outcome as it arrives, until `poll` stops it.
  void replay(const Table& table, const Schedule& schedule, const Report& report, Poll poll);

  // Returns the new expert's position.
  std::size_t add(std::optional<std::size_t> parent);
  void retire(std::size_t expert);

  void archive(Archive& archive);

 private:
  class Cursor;

  void size_scratch();
  void check_shape(const Table& table) const;
  bool read(const double* forecasts, const double* activity, Row& row);
  [[noreturn]] void refuse(const double* forecasts, const double* activity) const;
  std::int64_t fingerprint(const Table& table, const Row& row) const;
  void issue(Cursor& cursor, std::size_t index, std::size_t age, Ticket& ticket,
             const Report& report);
  double settle(const Row* row, double outcome, const Ticket& issued);
  void replay_promptly(Cursor& cursor, std::size_t first, std::size_t end, const Report& report);
  void replay_late(Cursor& cursor, std::size_t first, std::size_t end, const Schedule& schedule,
                   const Report& report);

  std::unique_ptr<const Loss> loss_;
  std::unique_ptr<Rule> rule_;
  Buffer<> prior_, present_;  // `present_` is 1, or 0 for an expert that has retired.
  Tickets tickets_;
  std::size_t rounds_ = 0, missed_ = 0;  // Outcomes learned, and rounds since without one.
  CompensatedSum<> total_loss_;

  Buffer<> forecasts_, activity_, weights_;
};

}  // namespace hedgerow::forecasting
