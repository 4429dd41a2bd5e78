#include "learners/learner.hpp"

#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/register.hpp"
#include "bindings/state.hpp"
#include "learners/learn.hpp"
#include "learners/queries.hpp"

namespace hedgerow::bindings {
namespace {

using namespace py::literals;

double update(Learner& self, py::handle losses, py::handle parents, py::handle awake) {
  const InputRound round(losses, "losses", parents, awake);
  const Turn turn(self);
  return run_core(round.values.size,
                  [&] { return self.update(round.values, round.parents(), round.awake.get()); });
}

double learn_outcome(Learner& self, py::handle forecasts, const LossChoice& loss, double outcome,
                     std::optional<double> worst, py::handle parents, py::handle awake) {
  const InputRound round(forecasts, "forecasts", parents, awake);
  const Turn turn(self);
  return run_core(round.values.size, [&] {
    return learn(self, round.values, {loss, outcome, worst}, round.parents(), round.awake.get());
  });
}

py::array branch(Learner& self, py::handle parents, py::handle into) {
  const auto ids = read_ids(parents, "parents"), places = read_ids(into, "into");
  const auto given = into.is_none() ? std::nullopt : std::optional(span_of(places));
  const OutputArray<std::int64_t> children(ids.size());
  const Turn turn(self);
  const Births births{self.size(), span_of(ids), span_of(places)};
  run_core(ids.size(), [&] { self.branch(births.parents, given); });
  for (std::size_t k = 0; k < ids.size(); ++k) {
    children.data[k] = static_cast<std::int64_t>(births.child(k));
  }
  return children.array;
}

void retire(Learner& self, py::handle experts) {
  const auto ids = read_ids(experts, "ids");
  const Turn turn(self);
  run_core(self.size(), [&] { self.retire(span_of(ids)); });
}

py::array replay(Learner& self, py::handle losses, py::handle awake, py::handle progress) {
  const InputArray input(losses, "the matrix of losses", Labels::last_axis);
  const Matrix matrix = input.matrix();
  std::optional<InputArray> given;
  const Matrix levels =
      awake.is_none() ? Matrix{} : given.emplace(awake, "awake", Labels::last_axis).matrix();
  const OutputArray<double> paid(matrix.rows);
  const Turn turn(self);
  run_interruptibly(matrix.rows * matrix.columns(), progress, [&](Poll poll) {
    self.replay(matrix, given ? &levels : nullptr, paid.data, poll);
  });
  return paid.array;
}

// Binds a function that writes one T for each expert.
template <class T, class Write>
auto per_expert(Write write) {
  return [write](Learner& self) {
    const Turn turn(self);
    const OutputArray<T> out(self.size());
    run_core(self.size(), [&] { std::invoke(write, self, out.data); });
    return out.array;
  };
}

template <class Read>
auto locked(Read read) {
  return [read](Learner& self) {
    const Turn turn(self);
    return std::invoke(read, self);
  };
}

py::object mix_forecasts(Learner& self, py::handle forecasts, py::handle bounds,
                         py::handle levels) {
  const Interval within = bounds.is_none() ? Interval() : bounds.cast<Interval>();
  const InputArray input(forecasts, "forecasts", Labels::first_axis);
  const OptionalRow awake(levels, "awake");
  if (input.array().ndim() < 2) {
    const Values values = input.values();
    const Turn turn(self);
    return py::float_(
        run_core(values.size, [&] { return mix(self, values, awake.get(), within); }));
  }
  const Matrix matrix = input.matrix();
  const OutputArray<double> out(matrix.columns());
  const Turn turn(self);
  run_core(matrix.rows * matrix.columns(),
           [&] { mix_columns(self, matrix, out.data, awake.get(), within); });
  return out.array;
}

py::array some_weights(Learner& self, py::handle experts, py::handle levels) {
  const auto ids = read_ids(experts, "ids");
  const OptionalRow awake(levels, "awake");
  const Turn turn(self);
  const OutputArray<double> out(experts.is_none() ? self.size() : ids.size());
  run_core(self.size() + ids.size(), [&] {
    experts.is_none() ? write_weights(self, out.data, awake.get())
                      : weights_of(self, span_of(ids), out.data, awake.get());
  });
  return out.array;
}

py::array sample_ids(Learner& self, py::handle uniform_draws, py::handle levels) {
  const InputArray input(uniform_draws, "draws");
  const Values draws = input.values();
  if (draws.size && !draws.as<double>()) throw py::value_error("draws must be plain float64");
  const OptionalRow awake(levels, "awake");
  const OutputArray<std::int64_t> ids(draws.size);
  const Turn turn(self);
  run_core(self.size() + draws.size,
           [&] { sample(self, {draws.as<double>(), draws.size}, ids.data, awake.get()); });
  return ids.array;
}

py::tuple top_experts(Learner& self, std::size_t count, py::handle levels) {
  const OptionalRow awake(levels, "awake");
  const Turn turn(self);
  count = std::min(count, self.size());
  const OutputArray<std::int64_t> ids(count);
  const OutputArray<double> weights(count);
  run_core(self.size(), [&] { top(self, count, ids.data, weights.data, awake.get()); });
  return py::make_tuple(ids.array, weights.array);
}

py::handle bad_value_class;  // Python's, which is never released.

void translate_bad_value(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const BadValue& bad) {
    const py::object expert = bad.representation
                                  ? py::object(py::make_tuple(*bad.representation, bad.expert))
                                  : py::cast(bad.expert);
    py::set_error(bad_value_class,
                  bad_value_class(bad.noun, expert, bad.value, bad.wanted, bad.row));
  }
}

}  // namespace

void register_learner(py::module_ module) {
  module.def("raise_bad_values_as", [](py::object type) {
    bad_value_class = type.release();
    py::register_local_exception_translator(translate_bad_value);
  });
  module.def("as_array", [](py::handle object, const char* name, int labels) {
    return InputArray(object, name, static_cast<Labels>(labels)).array();
  });
  module.attr("MAX_EXPERTS") = max_experts;
  module.attr("MAX_LOSS") = max_loss;

  py::class_<LossRange>(module, "LossRange")
      .def(py::init<>())
      .def(py::init<double, double, bool>(), "low"_a, "high"_a, "clip"_a);

  // No argument names on the calls made every round: matching them costs as much as a small round.
  py::class_<Learner> learner(module, "Learner");
  learner.def("update", &update)
      .def("learn", &learn_outcome)
      .def("branch", &branch)
      .def("retire", &retire)
      .def("replay", &replay)
      .def("mix", &mix_forecasts)
      .def("sample", &sample_ids)
      .def("top", &top_experts)
      .def("weights_of", &some_weights)
      .def("weights",
           per_expert<double>([](Learner& self, double* out) { write_weights(self, out); }))
      .def("regret", per_expert<double>(&Learner::regret))
      .def("regret_bound", per_expert<double>(&Learner::regret_bound))
      .def("parents", per_expert<std::int64_t>([](const Learner& self, std::int64_t* out) {
             self.tree().write_parents(out);
           }))
      .def("retired", per_expert<bool>([](const Learner& self, bool* out) {
             for (std::size_t k = 0; k < self.size(); ++k) out[k] = self.standing().retired(k);
           }))
      .def("n_experts", locked(&Learner::size))
      .def("rounds", locked(&Learner::rounds))
      .def("total_paid", locked(&Learner::total_paid));
  define_state(learner);
}

}  // namespace hedgerow::bindings
