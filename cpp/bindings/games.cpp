#include "bindings/register.hpp"

namespace hedgerow::bindings {

void register_games(pybind11::module_) {}

}  // namespace hedgerow::bindings
