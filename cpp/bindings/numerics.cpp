#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"
#include "numerics/probes.hpp"

namespace hedgerow::bindings {

void register_numerics(py::module_ module) {
  module.attr("COMPILER") = __VERSION__;
  module.attr("MAX_THREADS") = max_threads;
  module.def("set_thread_count", &set_thread_count, py::call_guard<py::gil_scoped_release>());
  module.def("thread_count", &thread_count);
  module.def("memory_limit", &memory_limit);
  module.def("vector_lanes", &vector_lanes);
  module.def("exp", [](const Doubles& values) {
    const OutputArray<double> out(static_cast<std::size_t>(values.size()));
    exp_each(values.data(), static_cast<std::size_t>(values.size()), out.data);
    return out.array;
  });
  module.def("log_sum_exp", [](const Doubles& values, double rate) {
    return log_sum_exp(values.data(), static_cast<std::size_t>(values.size()), rate);
  });
}

}  // namespace hedgerow::bindings
