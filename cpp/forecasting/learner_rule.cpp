#include "forecasting/learner_rule.hpp"

#include "learners/ml_poly.hpp"

namespace hedgerow::forecasting {

using namespace simd;

LearnerRule::LearnerRule(Learner& learner, Loss loss, bool gradient)
    : learner_(learner),
      by_regret_(dynamic_cast<RegretLearner*>(&learner)),
      padded_masses_(dynamic_cast<MLPoly*>(&learner) != nullptr),
      loss_(std::move(loss)),
      gradient_(gradient) {
  size_scratch(learner.size());
}

void LearnerRule::size_scratch(std::size_t experts) {
  for (Buffer<>* scratch : {&masses_, &regrets_}) *scratch = Buffer<>(padded(experts), 0);
}

void LearnerRule::predict(const Row& row, std::size_t, Ticket& ticket, double* weights) {
  double* const masses = masses_.data();
  if (!by_regret_) learner_.prepare_masses();
  for_chunks(padded_masses_ ? padded(row.size) : row.size,
             [&](std::size_t first, std::size_t n) { learner_.masses(first, n, masses + first); });
  const Mixture mixture = mix_row(row, masses);
  ticket.forecast = forecast_ = mixture.forecast;
  ticket.offset = 0;
  if (!weights) return;
  for_padded(row.size,
             [&](std::size_t k) { store(weights + k, load(masses + k) * mixture.per_mass); });
}

void LearnerRule::learn(const Row& row, double outcome, const Ticket&) {
  double* const regrets = regrets_.data();
  const double largest = regrets_under(loss_, gradient_, row, forecast_, outcome, regrets);
  if (!(largest <= max_loss)) throw std::invalid_argument("the losses are too large to add up");
  if (by_regret_) return by_regret_->learn(regrets, largest);

  // An expert asleep loses what the mixture loses, and so gains no regret.
  const double own_loss = gradient_ ? 0 : loss_.value(forecast_, outcome);
  for_padded(row.size, [&](std::size_t k) { store(regrets + k, own_loss - load(regrets + k)); });
  learner_.update(Values::of(regrets, row.size));
}

void LearnerRule::place(std::size_t expert, std::optional<std::size_t> parent) {
  if (expert == learner_.size()) size_scratch(expert + 1);
  if (by_regret_) return by_regret_->place(expert, parent);
  const auto model = static_cast<std::int64_t>(parent ? *parent : nearest_to_no_regret());
  learner_.branch({&model, 1});
}

// Most learners can only branch, so a newcomer starts from the expert that is most like it.
std::size_t LearnerRule::nearest_to_no_regret() {
  Buffer<> regret(learner_.size());
  learner_.regret(regret.data());
  const auto smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
  return static_cast<std::size_t>(std::ranges::min_element(regret, smaller) - regret.begin());
}

void LearnerRule::archive(Archive& archive, std::size_t experts) {
  learner_.archive(archive);
  archive.require(learner_.size() == experts, "the learner has the wrong number of experts");
  if (masses_.size() != padded(experts)) size_scratch(experts);
}

}  // namespace hedgerow::forecasting
