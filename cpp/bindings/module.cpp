#include "bindings/register.hpp"

// Linked once with each instruction set's build of the core.
PYBIND11_MODULE(_core, module) {
  using namespace hedgerow::bindings;
  register_learner(module);
  register_numerics(module.def_submodule("numerics"));
  register_hedge(module.def_submodule("hedge"));
  register_blocks(module.def_submodule("blocks"));
  register_muscada(module.def_submodule("muscada"));
  register_lifelong(module.def_submodule("lifelong"));
  register_rivals(module.def_submodule("rivals"));
  register_games(module.def_submodule("games"));
  register_forecasting(module.def_submodule("forecasting"));
}
