#include "bindings/register.hpp"

namespace hedgerow::bindings {

void register_forecasting(pybind11::module_) {}

}  // namespace hedgerow::bindings
