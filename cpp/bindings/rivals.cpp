#include "bindings/register.hpp"

namespace hedgerow::bindings {

void register_rivals(pybind11::module_) {}

}  // namespace hedgerow::bindings
