#include "learners/hedge.hpp"

#include <pybind11/stl.h>

#include "bindings/register.hpp"
#include "learners/ada_hedge.hpp"
#include "learners/branching_hedge.hpp"

namespace hedgerow::bindings {

namespace py = pybind11;

void register_hedge(py::module_ module) {
  py::class_<Hedge, Learner>(module, "Hedge")
      .def(py::init<std::size_t, std::optional<double>, const LossRange&>());
  py::class_<BranchingHedge, Learner>(module, "BranchingHedge")
      .def(py::init<std::size_t, const LossRange&>());
  py::class_<AdaHedge, Learner>(module, "AdaHedge").def(py::init<std::size_t, const LossRange&>());
}

}  // namespace hedgerow::bindings
