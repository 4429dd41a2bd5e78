#include "forecasting/aggregator.hpp"

#include <numeric>
#include <utility>

#include "forecasting/auto_rule.hpp"
#include "forecasting/learner_rule.hpp"
#include "forecasting/row_access.hpp"
#include "learners/snapshot.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow::forecasting {

using namespace simd;

namespace {

constexpr std::size_t far_future = 1'000'000;  // In rounds.

struct Stopped {};

}  // namespace

// A call's place in its table.
class Aggregator::Cursor {
 public:
  Cursor(Aggregator& owner, const Table& table, const Report& report = {},
         std::optional<Poll> poll = {})
      : table(table),
        weights(report.weights, table.forecasts.rows, owner.size(), report.weights_by_columns),
        owner_(owner),
        forecasts_(table.forecasts),
        poll_(poll) {
    if (table.activity) activity_.emplace(*table.activity);
  }

  // Null if nobody is awake. Valid until any cursor moves.
  const Row* move_to(std::size_t index) {
    index_ = index;
    return row = owner_.read(forecasts_(index), activity_ ? (*activity_)(index) : nullptr, row_)
                     ? &row_
                     : nullptr;
  }

  void keep_going() {
    work_ += owner_.size() + 64;
    if (work_ < chunk_size * 4) return;
    work_ = 0;
    if (poll_ && !(*poll_)(index_)) throw Stopped();
  }

  // Runs `body`. If it throws, the error names the row and the state goes back to `before`.
  template <class Body>
  void guard(Snapshot* before, const Body& body) {
    try {
      try {
        body();
      } catch (const BadValue& error) {
        throw error.in_row(index_);
      }
    } catch (const Stopped&) {
    } catch (...) {
      if (before) before->restore(owner_);
      throw;
    }
  }

  const Table& table;
  const Row* row = nullptr;
  RowWriter weights;

 private:
  Aggregator& owner_;
  RowReader forecasts_;
  std::optional<RowReader> activity_;
  std::optional<Poll> poll_;
  Row row_;
  std::size_t index_ = 0, work_ = 0;
};

Aggregator::Aggregator(const Values& prior, Learner* learner, LossChoice loss, bool gradient)
    : loss_(std::make_unique<Loss>(std::move(loss))), prior_(prior.size), present_(prior.size, 1) {
  if (learner) {
    check_length("prior weights", prior.size, learner->size());
    rule_ = std::make_unique<LearnerRule>(*learner, *loss_, gradient);
  } else {
    rule_ = std::make_unique<AutoRule>(prior.size, *loss_, gradient);
  }
  prior.copy_to(prior_.data());
  size_scratch();
}

Aggregator::~Aggregator() = default;

void Aggregator::size_scratch() {
  pad(prior_);
  pad(present_);
  for (Buffer<>* scratch : {&forecasts_, &activity_, &weights_}) scratch->resize(padded(size()));
}

void Aggregator::check_shape(const Table& table) const {
  check_length("forecasts", table.forecasts.columns(), size());
  if (table.activity &&
      (table.activity->rows != table.forecasts.rows || table.activity->columns() != size())) {
    throw std::invalid_argument("awake must have the shape of the forecasts");
  }
  for (std::size_t row = 0; table.outcomes && row < table.forecasts.rows; ++row) {
    const double magnitude = std::abs(table.outcomes[row]);
    if (magnitude > max_value) {
      throw BadValue("outcome", {}, table.outcomes[row], "within +-1e100, or missing", row);
    }
    loss_->check_outcome(table.outcomes[row], row);
  }
}

[[gnu::flatten]] bool Aggregator::read(const double* forecasts, const double* activity, Row& row) {
  double *const clean = forecasts_.data(), *const awake = activity_.data();
  const double* const present = present_.data();
  Vec lowest = splat(infinity), highest = -lowest, largest{};
  Mask invalid{};
  for_vectors(size(), [&](auto at) {
    const Vec forecast = at.load(forecasts);
    Vec level = load(present + at.index);
    if (activity) {
      const Vec given = at.load(activity);
      invalid |= (given < 0) | (given > 1);
      level = given > 1 / max_value ? level * given : Vec{};
    }
    const Vec magnitude = level > 0 ? abs(forecast) : splat(NAN);
    largest = max(magnitude, largest);
    const Mask usable = magnitude <= max_value;
    store(clean + at.index, usable ? forecast : Vec{});
    store(awake + at.index, usable ? level : Vec{});
    lowest = usable ? min(forecast, lowest) : lowest;
    highest = usable ? max(forecast, highest) : highest;
  });
  if (any(invalid) || (any(largest > max_value) && !rule_->ignores_overflow())) {
    refuse(forecasts, activity);
  }
  row = {size(), clean, awake, prior_.data(), least(lowest), greatest(highest)};
  return row.lowest <= row.highest;
}

[[gnu::noinline]] void Aggregator::refuse(const double* forecasts, const double* activity) const {
  for (std::size_t k = 0; activity && k < size(); ++k) {
    if (activity[k] < 0 || activity[k] > 1) throw BadValue("activity", k, activity[k], "in [0, 1]");
  }
  std::size_t k = 0;
  const auto awake = [&] { return present_[k] > 0 && (!activity || activity[k] > 0); };
  while (k + 1 < size() && !(awake() && std::abs(forecasts[k]) > max_value)) ++k;
  throw BadValue("forecast", k, forecasts[k], "within +-1e100, or missing");
}

// Experts asleep count for nothing, so that adding an expert leaves older rows recognisable.
std::int64_t Aggregator::fingerprint(const Table& table, const Row& row) const {
  if (table.key) return *table.key;
  std::uint64_t total = 0;
  for (std::uint64_t k = 0; k < row.size; ++k) {
    std::uint64_t bits = std::bit_cast<std::uint64_t>(row.forecasts[k]) + k * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 32)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 29)) * 0x94d049bb133111eb;
    total += row.activity[k] > 0 ? bits ^ (bits >> 32) : 0;
  }
  return std::bit_cast<std::int64_t>(total);
}

inline void Aggregator::issue(Cursor& cursor, std::size_t index, std::size_t age, Ticket& ticket,
                              const Report& report) {
  double* const weights = cursor.weights.row();
  if (const Row* row = cursor.move_to(index)) {
    rule_->predict(*row, missed_ + age, ticket, weights);
  } else {
    ticket.forecast = ticket.offset = NAN;
    if (weights) std::fill_n(weights, size(), 0);
  }
  cursor.weights.advance();
  report.forecasts[index] = ticket.forecast;
  report.offsets[index] = ticket.offset;
}

// The rule has just predicted this row. Returns the loss.
inline double Aggregator::settle(const Row* row, double outcome, const Ticket& issued) {
  if (!row || std::isnan(outcome)) {
    ++missed_;
    return NAN;
  }
  const double loss = loss_->value(issued.forecast, outcome);
  rule_->learn(*row, outcome, issued);
  total_loss_.add(loss);
  ++rounds_;
  missed_ = 0;
  return loss;
}

void Aggregator::predict(const Table& table, Purpose purpose, const Report& report) {
  check_shape(table);
  const std::size_t rows = table.forecasts.rows;
  std::vector<std::pair<std::int64_t, Ticket>> issued;
  Cursor cursor(*this, table, report);
  cursor.guard(nullptr, [&] {
    for (std::size_t index = 0; index < rows; ++index) {
      Ticket ticket{};
      issue(cursor, index, purpose == Purpose::distant ? far_future : index, ticket, report);
      if (purpose == Purpose::issue && cursor.row && rows - index <= Tickets::capacity) {
        issued.emplace_back(fingerprint(table, *cursor.row), ticket);
      }
    }
  });
  // A row forecast again replaces its ticket, but equal rows of one table each get their own.
  for (const auto& entry : issued) {
    while (tickets_.drop(entry.first)) continue;
  }
  for (const auto& [key, ticket] : issued) tickets_.keep(key, ticket);
}

void Aggregator::weights(double* out) {
  const Buffer<> zeros(size(), 0);
  Row row;
  Ticket ticket;
  std::fill(weights_.begin(), weights_.end(), 0);
  if (read(zeros.data(), nullptr, row)) rule_->predict(row, 0, ticket, weights_.data());
  std::copy_n(weights_.data(), size(), out);
}

void Aggregator::update(const Table& table, double* losses) {
  check_shape(table);
  std::optional<Snapshot> before;
  if (table.forecasts.rows > 1) before.emplace(*this);
  Cursor cursor(*this, table);
  cursor.guard(before ? &*before : nullptr, [&] {
    for (std::size_t index = 0; index < table.forecasts.rows; ++index) {
      const Row* row = cursor.move_to(index);
      Ticket fresh{};
      if (row) rule_->predict(*row, missed_, fresh, nullptr);
      const std::int64_t key = row && !tickets_.empty() ? fingerprint(table, *row) : 0;
      const Ticket* issued = tickets_.find(key);
      losses[index] = settle(row, table.outcomes[index], issued ? *issued : fresh);
      if (issued) tickets_.drop(key);
    }
  });
}

void Aggregator::replay_promptly(Cursor& cursor, std::size_t first, std::size_t end,
                                 const Report& report) {
  Ticket ticket{};
  for (std::size_t index = first; index < end; ++index) {
    issue(cursor, index, 0, ticket, report);
    report.losses[index] = settle(cursor.row, cursor.table.outcomes[index], ticket);
    cursor.keep_going();
  }
}

// Outcomes that are due after the series ends are learned at its end.
void Aggregator::replay_late(Cursor& cursor, std::size_t first, std::size_t end,
                             const Schedule& schedule, const Report& report) {
  const Ids known_after = schedule.known_after;
  std::vector<std::size_t> arrivals(end - first);
  std::iota(arrivals.begin(), arrivals.end(), first);
  std::ranges::stable_sort(arrivals, {}, [&](std::size_t row) { return known_after[row]; });
  std::vector<Ticket> tickets(end - first);
  Cursor earlier(*this, cursor.table);
  auto next = arrivals.begin();
  for (std::size_t index = first; index < end; ++index) {
    issue(cursor, index, (index - first) % schedule.block, tickets[index - first], report);
    const auto is_due = [&] { return std::cmp_less_equal(known_after[*next], index); };
    for (; next != arrivals.end() && (index + 1 == end || is_due()); ++next) {
      const Row* row = earlier.move_to(*next);
      Ticket fresh;
      if (row) rule_->predict(*row, 0, fresh, nullptr);
      report.losses[*next] = settle(row, cursor.table.outcomes[*next], tickets[*next - first]);
      cursor.keep_going();
    }
  }
}

void Aggregator::replay(const Table& table, const Schedule& schedule, const Report& report,
                        Poll poll) {
  check_shape(table);
  const std::size_t rows = table.forecasts.rows;
  const Ids starts = schedule.series_starts, known_after = schedule.known_after;
  if (schedule.block == 0 || !std::ranges::is_sorted(starts) ||
      (!starts.empty() && (starts.front() < 0 || std::cmp_greater(starts.back(), rows))) ||
      (!known_after.empty() && known_after.size() != rows)) {
    throw std::invalid_argument("the schedule does not fit the table");
  }
  Snapshot before(*this);
  Cursor cursor(*this, table, report, poll);
  cursor.guard(&before, [&] {
    if (schedule.resent) missed_ = 0;
    for (std::size_t series = 0, first = 0; series <= starts.size(); ++series) {
      const std::size_t end = series < starts.size() ? starts[series] : rows;
      if (series > 0 && schedule.restart) before.restore(*this);
      if (known_after.empty()) {
        replay_promptly(cursor, first, end, report);
      } else {
        replay_late(cursor, first, end, schedule, report);
      }
      first = end;
    }
  });
}

// Taking a retired expert's position keeps the memory steady when models are replaced for years.
std::size_t Aggregator::add(std::optional<std::size_t> parent) {
  if (parent && (*parent >= size() || present_[*parent] == 0)) {
    throw std::invalid_argument("the parent is not among the experts");
  }
  const double active = sum_of(present_.data(), size());
  const double total = std::inner_product(prior_.begin(), prior_.end(), present_.begin(), 0.0);
  const double prior = parent ? prior_[*parent] : active > 0 ? total / active : 1;
  const std::size_t expert =
      rule_->reuses_positions() ? std::ranges::find(present_, 0) - present_.begin() : size();
  rule_->place(expert, parent);
  for (Buffer<>* values : {&prior_, &present_})
    values->resize(std::max(values->size(), expert + 1));
  prior_[expert] = prior;
  present_[expert] = 1;
  size_scratch();
  return expert;
}

void Aggregator::retire(std::size_t expert) {
  if (expert >= size()) throw std::invalid_argument("no such expert");
  present_[expert] = 0;
}

void Aggregator::archive(Archive& archive) {
  archive.field("present", present_);
  archive.field("prior", prior_, size());
  archive.require(std::ranges::all_of(present_, [](double v) { return v == 0 || v == 1; }) &&
                      std::ranges::all_of(prior_, [](double v) { return v > 0 && v <= 1; }),
                  "the prior weights are invalid");
  size_scratch();
  archive.field("rounds", rounds_);
  archive.field("missed", missed_);
  archive.field("total_loss", total_loss_);
  tickets_.archive(archive);
  archive.within("rule", [&] { rule_->archive(archive, size()); });
}

}  // namespace hedgerow::forecasting
