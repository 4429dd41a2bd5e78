// What summaries need in hindsight.
#pragma once

#include "learners/loss_choice.hpp"
#include "numerics/poll.hpp"
#include "numerics/values.hpp"

namespace hedgerow::forecasting {

// Writes the loss of every forecast, row after row. Nothing may be missing.
void score(const LossChoice& loss, const Matrix& forecasts, const double* outcomes, double* out,
           Poll poll);

// The least total loss of following one expert at a time, with at most `switches` changes.
double least_switching_loss(const Matrix& losses, std::size_t switches, Poll poll);

}  // namespace hedgerow::forecasting
