#include <pybind11/stl.h>

#include "bindings/register.hpp"
#include "learners/ada_normal_hedge.hpp"
#include "learners/follow_the_leader.hpp"
#include "learners/restart_hedge.hpp"
#include "learners/split_hedge.hpp"

namespace hedgerow::bindings {

namespace py = pybind11;

void register_rivals(py::module_ module) {
  py::class_<FollowTheLeader, Learner>(module, "FollowTheLeader")
      .def(py::init<std::size_t, const LossRange&>());
  py::class_<RestartHedge, Learner>(module, "RestartHedge")
      .def(py::init<std::size_t, std::optional<double>, const LossRange&>());
  py::class_<SplitHedge, Learner>(module, "SplitHedge")
      .def(py::init<std::size_t, double, const LossRange&>());
  py::class_<AdaNormalHedge, Learner>(module, "AdaNormalHedge")
      .def(py::init<std::size_t, bool, const LossRange&>());
}

}  // namespace hedgerow::bindings
