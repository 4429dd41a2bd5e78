#include "learners/learner.hpp"

#include "bindings/arrays.hpp"
#include "bindings/register.hpp"
#include "bindings/state.hpp"
#include "learners/loss_range.hpp"
#include "learners/queries.hpp"

namespace hedgerow::bindings {
namespace {

using namespace py::literals;

double update(Learner& self, py::handle losses, py::handle parents) {
  const InputArray input(losses, "losses");
  const Values values = input.values();
  const auto ids = read_ids(parents, "parents");
  const Turn turn(self);
  return run_core(values.size, [&] { return self.update(values, {ids.data(), ids.size()}); });
}

py::array branch(Learner& self, py::handle parents) {
  const auto ids = read_ids(parents, "parents");
  const OutputArray<std::int64_t> children(ids.size());
  const Turn turn(self);
  const std::size_t first = self.size();
  run_core(ids.size(), [&] { self.branch({ids.data(), ids.size()}); });
  for (std::size_t k = 0; k < ids.size(); ++k) {
    children.data[k] = static_cast<std::int64_t>(first + k);
  }
  return children.array;
}

py::array replay(Learner& self, py::handle losses, py::handle progress) {
  const InputArray input(losses, "the matrix of losses");
  const Matrix matrix = input.matrix();
  const OutputArray<double> paid(matrix.rows);
  const Turn turn(self);
  run_interruptibly(matrix.rows * matrix.columns(), progress,
                    [&](Poll poll) { self.replay(matrix, paid.data, poll); });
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

double mix_forecasts(Learner& self, py::handle forecasts) {
  const InputArray input(forecasts, "forecasts");
  const Values values = input.values();
  const Turn turn(self);
  return run_core(values.size, [&] { return mix(self, values); });
}

py::array sample_ids(Learner& self, py::handle uniform_draws) {
  const InputArray input(uniform_draws, "draws");
  const Values draws = input.values();
  if (draws.size && !draws.as<double>()) throw py::value_error("draws must be plain float64");
  const OutputArray<std::int64_t> ids(draws.size);
  const Turn turn(self);
  run_core(self.size() + draws.size,
           [&] { sample(self, {draws.as<double>(), draws.size}, ids.data); });
  return ids.array;
}

py::tuple top_experts(Learner& self, std::size_t count) {
  const Turn turn(self);
  count = std::min(count, self.size());
  const OutputArray<std::int64_t> ids(count);
  const OutputArray<double> weights(count);
  run_core(self.size(), [&] { top(self, count, ids.data, weights.data); });
  return py::make_tuple(ids.array, weights.array);
}

void translate_bad_value(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const BadValue& bad) {
    const py::object error = py::handle(PyExc_ValueError)(bad.what());
    error.attr("expert") = bad.expert;
    error.attr("row") = bad.row ? py::object(py::int_(*bad.row)) : py::none();
    error.attr("complaint") = "is " + to_text(bad.value) + ", but it must be " + bad.wanted;
    PyErr_SetObject(PyExc_ValueError, error.ptr());
  }
}

}  // namespace

void register_learner(py::module_ module) {
  py::register_local_exception_translator(translate_bad_value);
  module.attr("MAX_EXPERTS") = max_experts;
  module.attr("MAX_LOSS") = max_loss;

  py::class_<LossRange>(module, "LossRange")
      .def(py::init<>())
      .def(py::init<double, double, bool>(), "low"_a, "high"_a, "clip"_a);

  // No argument names on the calls made every round: matching them costs as much as a small round.
  py::class_<Learner> learner(module, "Learner");
  learner.def("update", &update)
      .def("branch", &branch)
      .def("replay", &replay)
      .def("mix", &mix_forecasts)
      .def("sample", &sample_ids)
      .def("top", &top_experts)
      .def("weights", per_expert<double>(&write_weights))
      .def("regret", per_expert<double>(&Learner::regret))
      .def("regret_bound", per_expert<double>(&Learner::regret_bound))
      .def("parents", per_expert<std::int64_t>([](const Learner& self, std::int64_t* out) {
             self.tree().write_parents(out);
           }))
      .def("n_experts", locked(&Learner::size))
      .def("rounds", locked(&Learner::rounds))
      .def("total_paid", locked(&Learner::total_paid));
  define_state(learner);
}

}  // namespace hedgerow::bindings
