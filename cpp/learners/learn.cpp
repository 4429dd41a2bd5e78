#include "learners/learn.hpp"

#include "learners/loss.hpp"

namespace hedgerow {
namespace {

class Scorer final : public Filter {
 public:
  explicit Scorer(const Scoring& scoring)
      : loss_(scoring.loss), outcome_(scoring.outcome), worst_(scoring.worst) {
    if (loss_.is_custom()) throw std::invalid_argument("the core can score built-in losses only");
    if (!std::isfinite(outcome_)) throw BadValue("outcome", {}, outcome_, "finite");
    loss_.check_outcome(outcome_);
  }

  [[gnu::flatten]] void apply(std::size_t, std::size_t count, const double* forecasts,
                              double* out) const override {
    using namespace simd;
    if (!worst_) return loss_.values(forecasts, count, outcome_, out);
    loss_.visit([&, outcome = outcome_, worst = splat(*worst_)](auto loss_of) {
      for_vectors(
          count, [&](auto at) { at.store(out, min(loss_of(at.load(forecasts), outcome), worst)); });
    });
  }

 private:
  Loss loss_;
  double outcome_;
  std::optional<double> worst_;
};

}  // namespace

double learn(Learner& learner, const Values& forecasts, const Scoring& scoring, Ids parents,
             const Values* awake) {
  check_length("forecasts", forecasts.size, learner.size(), parents.size());
  Scorer scorer(scoring);
  try {
    return learner.update(forecasts.through(scorer), parents, awake);
  } catch (const BadValue& bad) {
    if (bad.noun != "loss" || std::isfinite(forecasts[*bad.expert])) throw;
    throw BadValue("forecast", bad.expert, forecasts[*bad.expert], "finite");
  }
}

void write_losses(const Values& forecasts, const Scoring& scoring, double* out) {
  Scorer scorer(scoring);
  const Values losses = forecasts.through(scorer);
  for_chunks(losses.size, [&](std::size_t first, std::size_t n) {
    losses.slice(first, n).copy_to(out + first);
  });
}

}  // namespace hedgerow
