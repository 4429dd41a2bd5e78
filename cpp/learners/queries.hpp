// Questions about the coming round's weights, answered for any learner from its masses.
#pragma once

#include "learners/learner.hpp"

namespace hedgerow {

void write_weights(Learner& learner, double* out);

// The weighted mean of the forecasts.
double mix(Learner& learner, const Values& forecasts);

// Turns each uniform draw from [0, 1) into an expert, by inverting the cumulative weights.
void sample(Learner& learner, std::span<const double> draws, std::int64_t* ids);

// The `count` <= size() heaviest experts, heaviest first; ties go to the lower id.
void top(Learner& learner, std::size_t count, std::int64_t* ids, double* weights);

}  // namespace hedgerow
