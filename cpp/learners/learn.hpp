// A round whose losses are worked out from forecasts as each chunk is read.
#pragma once

#include "learners/learner.hpp"
#include "learners/loss_choice.hpp"

namespace hedgerow {

// The loss must be a built-in one. If there is a `worst` loss, no forecast loses more, and one that
// is not finite loses that.
struct Scoring {
  const LossChoice& loss;
  double outcome;
  std::optional<double> worst;
};

double learn(Learner& learner, const Values& forecasts, const Scoring& scoring, Ids parents,
             const Values* awake);

// The losses alone, for a holder that needs them all at once.
void write_losses(const Values& forecasts, const Scoring& scoring, double* out);

}  // namespace hedgerow
