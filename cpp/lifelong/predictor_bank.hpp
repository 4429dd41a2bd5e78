#pragma once

#include "lifelong/layout.hpp"

namespace hedgerow {

// How one representation's predictors have fared over some rounds, in the user's units.
struct Score {
  double best = 0;       // The best predictor's total loss.
  double allowance = 0;  // The bound on the regret against it, less the total paid.
};

// The learners over predictors, one for each representation, during one task.
// The owner keeps the layout and passes it in, and counts the task's `rounds` so far.
class PredictorBank {
 public:
  virtual ~PredictorBank() = default;

  // Begins every learner afresh, or throws and changes nothing.
  virtual void restart(const Layout& layout) = 0;

  // Each of these either throws, having changed nothing, or is followed by `commit`.
  // `play` writes what each representation paid.
  virtual void play(const Table& losses, const Growth& growth, std::size_t rounds,
                    double* paid) = 0;
  virtual void branch(const Growth& growth) = 0;
  virtual void commit() noexcept = 0;

  // Writes each representation's weighted mean of its forecasts.
  virtual void mix(const Table& forecasts, const Layout& layout, std::size_t rounds,
                   double* means) = 0;

  // Writes one representation's weights, times `share`. Different rows may run on threads.
  virtual void write_weights(const Layout& layout, std::size_t row, std::size_t rounds,
                             double share, double* out) = 0;
  virtual void write_log_weights(const Layout& layout, std::size_t row, std::size_t rounds,
                                 double* out) = 0;

  virtual Score score(std::size_t row, std::size_t rounds) const = 0;
  virtual void archive(Archive& archive, const Layout& layout) = 0;
};

}  // namespace hedgerow
