// The vector primitives over whole arrays, so that tests reach the code that ships.
#pragma once

#include <cstddef>

namespace hedgerow {

std::size_t vector_lanes();
void exp_each(const double* values, std::size_t count, double* out);

// ln of the sum of exp(-rate * value).
double log_sum_exp(const double* values, std::size_t count, double rate);

}  // namespace hedgerow
