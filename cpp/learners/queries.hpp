// Questions about the coming round's weights, answered for any learner from its masses.
#pragma once

#include "learners/learner.hpp"

namespace hedgerow {

using Interval = std::optional<std::pair<double, double>>;

// `awake`, if not null, has a level for each expert, and the answer is for those awake.
void write_weights(Learner& learner, double* out, const Values* awake = nullptr);
void write_log_weights(Learner& learner, double* out);  // They do not underflow.
void weights_of(Learner& learner, Ids ids, double* out, const Values* awake);

// The weighted mean of the forecasts. `within` clamps each first, and takes NaN for its high end.
double mix(Learner& learner, const Values& forecasts, const Values* awake = nullptr,
           Interval within = {});

// The same for each column of a matrix with a row for each expert.
void mix_columns(Learner& learner, const Matrix& forecasts, double* out, const Values* awake,
                 Interval within);

// Turns each uniform draw from [0, 1) into an expert, by inverting the cumulative weights.
void sample(Learner& learner, std::span<const double> draws, std::int64_t* ids,
            const Values* awake);

// The `count` <= size() heaviest experts, heaviest first; ties go to the lower id.
void top(Learner& learner, std::size_t count, std::int64_t* ids, double* weights,
         const Values* awake);

}  // namespace hedgerow
