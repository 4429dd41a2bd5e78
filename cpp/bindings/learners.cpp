// The learners' constructors, and the calls that only one of them has.
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"
#include "learners/bayes.hpp"
#include "learners/makers.hpp"

namespace hedgerow::bindings {
namespace {

template <class Result, class... Settings>
auto with_prior(Result (*make)(std::size_t, const Values*, Settings...)) {
  return [make](std::size_t experts, py::handle prior, Settings... settings) {
    const OptionalRow given(prior, "prior");
    return run_core(experts, [&] { return make(experts, given.get(), settings...); });
  };
}

std::unique_ptr<Bayes> make_bayes(std::size_t experts, const Values* prior) {
  return std::make_unique<Bayes>(experts, prior);
}

double observe(Bayes& self, py::handle likelihoods, py::handle parents, py::handle awake) {
  const InputRound round(likelihoods, "likelihoods", parents, awake);
  const Turn turn(self);
  return run_core(round.values.size,
                  [&] { return self.observe(round.values, round.parents(), round.awake.get()); });
}

}  // namespace

void register_learners(py::module_ module) {
  py::enum_<RateRule>(module, "RateRule")
      .value("BranchingHedge", RateRule::branching_hedge)
      .value("Hedge", RateRule::hedge)
      .value("AdaHedge", RateRule::ada_hedge)
      .value("FollowTheLeader", RateRule::follow_the_leader);
  py::class_<HedgeRule>(module, "HedgeRule")
      .def(py::init<RateRule, std::optional<double>, LossRange>());

  module.def("hedge", with_prior(&make_hedge))
      .def("restart_hedge", with_prior(&make_restart_hedge))
      .def("split_hedge", with_prior(&make_split_hedge))
      .def("branching_prod", with_prior(&make_branching_prod))
      .def("ada_normal_hedge", with_prior(&make_ada_normal_hedge))
      .def("ml_poly", with_prior(&make_ml_poly))
      .def("ml_prod", with_prior(&make_ml_prod))
      .def("boa", with_prior(&make_boa))
      .def("fixed_share", with_prior(&make_fixed_share));

  py::class_<Bayes, Learner>(module, "Bayes")
      .def(py::init(with_prior(&make_bayes)))
      .def("observe", &observe);

  register_multi_scale(module);
  register_guest(module);
}

}  // namespace hedgerow::bindings
