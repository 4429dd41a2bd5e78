#pragma once

#include <pybind11/pybind11.h>

namespace hedgerow::bindings {

void register_numerics(pybind11::module_ module);
void register_learner(pybind11::module_ module);
void register_learners(pybind11::module_ module);
void register_guest(pybind11::module_ module);
void register_losses(pybind11::module_ module);
void register_blocks(pybind11::module_ module);
void register_multi_scale(pybind11::module_ module);
void register_lifelong(pybind11::module_ module);
void register_games(pybind11::module_ module);
void register_forecasting(pybind11::module_ module);

}  // namespace hedgerow::bindings
