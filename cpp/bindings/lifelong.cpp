#include "bindings/register.hpp"

namespace hedgerow::bindings {

void register_lifelong(pybind11::module_) {}

}  // namespace hedgerow::bindings
