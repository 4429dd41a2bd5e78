#include "bindings/register.hpp"

namespace hedgerow::bindings {

void register_muscada(pybind11::module_) {}

}  // namespace hedgerow::bindings
