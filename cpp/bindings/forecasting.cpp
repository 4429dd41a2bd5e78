#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/register.hpp"
#include "bindings/state.hpp"
#include "forecasting/aggregator.hpp"
#include "forecasting/oracles.hpp"

namespace hedgerow::bindings {
namespace {

using namespace forecasting;
using Key = std::optional<std::int64_t>;

// The arrays behind a Table. A forecasts array of one dimension is one row.
class InputTable {
 public:
  InputTable(py::handle forecasts, py::handle awake) : forecasts_(forecasts, "forecasts") {
    table.forecasts = rows_of(forecasts_);
    if (!awake.is_none()) table.activity = rows_of(awake_.emplace(awake, "awake"));
  }

  void set_outcomes(const Doubles& outcomes) {
    if (static_cast<std::size_t>(outcomes.size()) != rows()) {
      throw py::value_error("there must be one outcome for each row");
    }
    table.outcomes = outcomes.data();
  }

  void set_one_row(Key key) {
    if (rows() != 1) throw py::value_error("expected one row");
    table.key = key;
  }

  std::size_t rows() const { return table.forecasts.rows; }
  std::size_t work() const { return rows() * (table.forecasts.columns() + 16); }

  Table table;

 private:
  static Matrix rows_of(const InputArray& input) {
    return input.array().ndim() == 1 ? Matrix{input.values()} : input.matrix();
  }

  InputArray forecasts_;
  std::optional<InputArray> awake_;
};

struct OutputReport {
  OutputReport(const InputTable& input, bool keep_weights)
      : forecasts(input.rows()),
        offsets(input.rows()),
        losses(input.rows()),
        weights(keep_weights ? input.rows() * input.table.forecasts.columns() : 0),
        report{forecasts.data, offsets.data, losses.data, keep_weights ? weights.data : nullptr} {}

  OutputArray<double> forecasts, offsets, losses, weights;
  Report report;
};

double predict_one(Aggregator& self, py::handle forecasts, py::handle awake, Key key) {
  InputTable input(forecasts, awake);
  input.set_one_row(key);
  double forecast, offset;
  const Turn turn(self);
  run_core(input.work(), [&] {
    self.predict(input.table, Purpose::issue, {&forecast, &offset, nullptr, nullptr});
  });
  return forecast;
}

py::tuple predict(Aggregator& self, py::handle forecasts, py::handle awake, int purpose,
                  bool keep_weights) {
  const InputTable input(forecasts, awake);
  const OutputReport out(input, keep_weights);
  const Turn turn(self);
  run_core(input.work(),
           [&] { self.predict(input.table, static_cast<Purpose>(purpose), out.report); });
  return py::make_tuple(out.forecasts.array, out.offsets.array, out.weights.array);
}

double update_one(Aggregator& self, py::handle forecasts, py::handle awake, double outcome,
                  Key key) {
  InputTable input(forecasts, awake);
  input.set_one_row(key);
  input.table.outcomes = &outcome;
  double loss;
  const Turn turn(self);
  run_core(input.work(), [&] { self.update(input.table, &loss); });
  return loss;
}

py::array update(Aggregator& self, py::handle forecasts, py::handle awake,
                 const Doubles& outcomes) {
  InputTable input(forecasts, awake);
  input.set_outcomes(outcomes);
  const OutputArray<double> losses(input.rows());
  const Turn turn(self);
  run_core(input.work(), [&] { self.update(input.table, losses.data); });
  return losses.array;
}

py::tuple replay(Aggregator& self, py::handle forecasts, py::handle awake, const Doubles& outcomes,
                 py::handle series_starts, bool restart, bool resent, py::handle known_after,
                 std::size_t block, bool keep_weights, bool weights_by_columns,
                 py::handle progress) {
  InputTable input(forecasts, awake);
  input.set_outcomes(outcomes);
  const auto starts = read_ids(series_starts, "series_starts");
  const auto known = read_ids(known_after, "known_after");
  const Schedule schedule{
      {starts.data(), starts.size()}, restart, resent, {known.data(), known.size()}, block};
  OutputReport out(input, keep_weights);
  out.report.weights_by_columns = weights_by_columns;
  const Turn turn(self);
  run_interruptibly(input.work(), progress,
                    [&](Poll poll) { self.replay(input.table, schedule, out.report, poll); });
  return py::make_tuple(out.forecasts.array, out.offsets.array, out.weights.array,
                        out.losses.array);
}

py::array weights(Aggregator& self) {
  const Turn turn(self);
  const OutputArray<double> out(self.size());
  self.weights(out.data);
  return out.array;
}

py::array score_table(const LossChoice& loss, py::handle forecasts, const Doubles& outcomes) {
  InputTable input(forecasts, py::none());
  input.set_outcomes(outcomes);
  const Matrix& matrix = input.table.forecasts;
  const OutputArray<double> out(matrix.rows * matrix.columns());
  run_interruptibly(input.work(), py::none(),
                    [&](Poll poll) { score(loss, matrix, outcomes.data(), out.data, poll); });
  return out.array;
}

double switching_loss(py::handle losses, std::size_t switches) {
  const InputArray input(losses, "losses");
  const Matrix matrix = input.matrix();
  double total = 0;
  run_interruptibly(matrix.rows * matrix.columns() * (switches + 1), py::none(),
                    [&](Poll poll) { total = least_switching_loss(matrix, switches, poll); });
  return total;
}

template <class Result, class... Args>
auto in_turn(Result (Aggregator::*method)(Args...)) {
  return [method](Aggregator& self, Args... args) {
    const Turn turn(self);
    return (self.*method)(args...);
  };
}

}  // namespace

void register_forecasting(py::module_ module) {
  module.def("score", &score_table).def("switching_loss", &switching_loss);

  py::class_<Aggregator> aggregator(module, "Aggregator");
  aggregator
      .def(py::init([](py::handle prior, Learner* learner, const LossChoice& loss, bool gradient) {
             const InputArray input(prior, "prior");
             return std::make_unique<Aggregator>(input.values(), learner, loss, gradient);
           }),
           py::keep_alive<1, 3>())
      .def("predict_one", &predict_one)
      .def("predict", &predict)
      .def("update_one", &update_one)
      .def("update", &update)
      .def("replay", &replay)
      .def("weights", &weights)
      .def("add", in_turn(&Aggregator::add))
      .def("retire", in_turn(&Aggregator::retire))
      .def("totals", [](Aggregator& self) {
        const Turn turn(self);
        return py::make_tuple(self.rounds(), self.total_loss());
      });
  define_state(aggregator);
}

}  // namespace hedgerow::bindings
