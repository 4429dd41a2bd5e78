#include "bindings/register.hpp"

// Linked once with each instruction set's build of the core.
PYBIND11_MODULE(_core, module) {
  using namespace hedgerow::bindings;
  register_losses(module);
  register_learner(module);
  register_numerics(module.def_submodule("numerics"));
  register_learners(module.def_submodule("learners"));
  register_blocks(module.def_submodule("blocks"));
  register_lifelong(module.def_submodule("lifelong"));
  register_games(module.def_submodule("games"));
  register_forecasting(module.def_submodule("forecasting"));
}
