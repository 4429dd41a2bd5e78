#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"
#include "learners/common_rate.hpp"
#include "learners/muscada.hpp"

namespace hedgerow::bindings {
namespace {

// Constructs a learner from its scales, its prior and `rest`, without the GIL if they are many.
template <class T, class... Rest>
std::unique_ptr<T> from_scales(py::handle scales, py::handle prior, Rest... rest) {
  const InputArray input(scales, "scales", Labels::first_axis);
  const Values values = input.values();
  const OptionalRow given(prior, "prior");
  return run_core(values.size, [&] { return std::make_unique<T>(values, given.get(), rest...); });
}

void set_hint(MultiScale& self, py::handle hint) {
  if (hint.is_none()) {
    const Turn turn(self);
    return self.clear_hint();
  }
  const InputArray input(hint, "the hint", Labels::first_axis);
  const Values values = input.values();
  const Turn turn(self);
  run_core(values.size, [&] { self.set_hint(values); });
}

template <class T, class Result, class... Arguments>
auto in_turn(auto method) {
  return [method](T& self, Arguments... arguments) -> Result {
    const Turn turn(self);
    return run_core(self.size(), [&] { return (self.*method)(arguments...); });
  };
}

auto column(void (MultiScale::*write)(double*) const) {
  return [write](MultiScale& self) {
    const Turn turn(self);
    const OutputArray<double> out(self.size());
    run_core(self.size(), [&] { (self.*write)(out.data); });
    return out.array;
  };
}

py::tuple solve_normaliser(py::handle log_priors, py::handle rates, py::handle totals,
                           double guess) {
  const auto b = log_priors.cast<Doubles>(), eta = rates.cast<Doubles>();
  const auto p = totals.cast<Doubles>();
  if (b.size() == 0 || eta.size() != b.size() || p.size() != b.size()) {
    throw py::value_error("the three arrays must have one length, above 0");
  }
  const auto [shift, passes] = normaliser::solve_arrays(b.data(), eta.data(), p.data(),
                                                        static_cast<std::size_t>(b.size()), guess);
  return py::make_tuple(shift.base, shift.offset, passes);
}

}  // namespace

void register_multi_scale(py::module_ module) {
  module.def("solve_normaliser", &solve_normaliser);

  py::class_<MultiScale, Learner>(module, "MultiScale")
      .def("set_hint", &set_hint)
      .def("set_center", in_turn<MultiScale, void, double>(&MultiScale::set_center))
      .def("center", in_turn<MultiScale, double>(&MultiScale::center))
      .def("shift", in_turn<MultiScale, double>(&MultiScale::lambda))
      .def("passes", in_turn<MultiScale, std::size_t>(&MultiScale::passes))
      .def("scales", column(&MultiScale::scales))
      .def("rates", column(&MultiScale::rates))
      .def("margins", column(&MultiScale::margins));

  py::class_<Muscada, MultiScale>(module, "Muscada")
      .def(py::init(&from_scales<Muscada, double, bool>))
      .def("clock", in_turn<Muscada, double>(&Muscada::clock));
  py::class_<ClosedFormMuscada, MultiScale>(module, "ClosedFormMuscada")
      .def(py::init(&from_scales<ClosedFormMuscada, double, bool>))
      .def("clock", in_turn<ClosedFormMuscada, double>(&ClosedFormMuscada::clock));
  py::class_<MultiScaleHedge, MultiScale>(module, "MultiScaleHedge")
      .def(py::init(&from_scales<MultiScaleHedge, std::size_t, double, bool>));
}

}  // namespace hedgerow::bindings
