#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "numerics/cpu.hpp"

// Asked first, to choose which build of the core to load.
PYBIND11_MODULE(_cpu, module) {
  module.def("supported_instruction_sets", &hedgerow::supported_instruction_sets);
}
