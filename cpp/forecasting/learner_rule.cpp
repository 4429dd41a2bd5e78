#include "forecasting/learner_rule.hpp"

#include "learners/masses.hpp"

namespace hedgerow::forecasting {

using namespace simd;

LearnerRule::LearnerRule(Learner& learner, Loss loss, bool gradient)
    : learner_(learner),
      loss_(std::move(loss)),
      gradient_(gradient),
      scratch_(padded(learner.size())) {}

void LearnerRule::predict(const Row& row, std::size_t, Ticket& ticket, double* weights) {
  double* const masses = scratch_.data();
  std::optional<Mixture> mixture;
  if (!learner_.standing().priors()) {
    learner_.prepare_masses();
    store(masses + padded(row.size) - lanes, Vec{});
    for_chunks(row.size, [&](std::size_t first, std::size_t count) {
      learner_.masses(first, count, masses + first);
    });
    mixture = try_mix_row(row, masses);
  }
  if (!mixture) mixture = mix_in_full(row);
  ticket.forecast = forecast_ = mixture->forecast;
  ticket.offset = 0;
  if (!weights) return;
  for_padded(row.size,
             [&](std::size_t k) { store(weights + k, load(masses + k) * mixture->per_mass); });
}

// The way that any learner weighs those awake, however far they are behind a sleeper.
Mixture LearnerRule::mix_in_full(const Row& row) {
  Buffer<> levels(row.size);
  std::transform(row.activity, row.activity + row.size, row.prior, levels.data(),
                 std::multiplies());
  const Values awake = Values::of(levels.data(), row.size);
  const Payment payment =
      Masses(learner_, &awake).weigh(Values::of(row.forecasts, row.size), scratch_.data());
  return {payment.mean(), 1 / payment.mass};
}

void LearnerRule::learn(const Row& row, double outcome, const Ticket&) {
  double* const regrets = scratch_.data();
  const double largest = regrets_under(loss_, gradient_, row, forecast_, outcome, regrets);
  if (!(largest <= max_loss)) throw std::invalid_argument("the losses are too large to add up");
  learner_.take_regrets(regrets, largest, gradient_ ? 0 : loss_.value(forecast_, outcome));
}

void LearnerRule::place(std::size_t expert, std::optional<std::size_t> parent) {
  scratch_.resize(padded(std::max(learner_.size(), expert + 1)));
  learner_.place(expert, parent);
}

void LearnerRule::archive(Archive& archive, std::size_t experts) {
  learner_.archive(archive);
  archive.require(learner_.size() == experts, "the learner has the wrong number of experts");
  scratch_.resize(padded(experts));
}

}  // namespace hedgerow::forecasting
