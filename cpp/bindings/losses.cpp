#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"
#include "learners/learn.hpp"

namespace hedgerow::bindings {
namespace {

LossChoice::Function from_python(const py::object& function) {
  if (function.is_none()) return {};
  return [held = hold(function)](const double* forecasts, std::size_t count, double outcome,
                                 double* out) {
    const py::gil_scoped_acquire acquire;
    const Doubles result = (*held)(Doubles(static_cast<py::ssize_t>(count), forecasts), outcome);
    check_length("losses", static_cast<std::size_t>(result.size()), count);
    std::copy_n(result.data(), count, out);
  };
}

py::array losses_of(const LossChoice& loss, py::handle forecasts, double outcome,
                    std::optional<double> worst) {
  const InputArray input(forecasts, "forecasts", Labels::first_axis);
  const Values values = input.values();
  const OutputArray<double> out(values.size);
  run_core(values.size, [&] { write_losses(values, {loss, outcome, worst}, out.data); });
  return out.array;
}

}  // namespace

void register_losses(py::module_ module) {
  py::class_<LossChoice>(module, "Loss")
      .def(py::init([](int kind, double quantile, py::object values, py::object slopes) {
        return LossChoice{static_cast<LossKind>(kind), quantile, from_python(values),
                          from_python(slopes)};
      }))
      .def("of", &losses_of);
}

}  // namespace hedgerow::bindings
