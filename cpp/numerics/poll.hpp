#pragma once

#include <cstddef>

#include "numerics/function_ref.hpp"

namespace hedgerow {

// Long calls report the steps done every few milliseconds, on the calling thread. When the answer
// is false they stop, keep the whole steps done, and return normally.
using Poll = FunctionRef<bool(std::size_t steps_done)>;

}  // namespace hedgerow
