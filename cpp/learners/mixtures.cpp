#include "learners/mixtures.hpp"

#include "learners/fixed_share.hpp"
#include "learners/ml_poly.hpp"
#include "learners/multiple_rates.hpp"

namespace hedgerow {

std::unique_ptr<Learner> make_ml_poly(std::size_t experts, double forgetting) {
  return std::make_unique<MLPoly>(experts, forgetting);
}

std::unique_ptr<Learner> make_ml_prod(std::size_t experts, double forgetting) {
  return std::make_unique<MLProd>(experts, forgetting);
}

std::unique_ptr<Learner> make_boa(std::size_t experts, double forgetting) {
  return std::make_unique<BOA>(experts, forgetting);
}

std::unique_ptr<Learner> make_fixed_share(std::size_t experts, std::optional<double> eta,
                                          double alpha, double forgetting) {
  return std::make_unique<FixedShare>(experts, eta, alpha, forgetting);
}

}  // namespace hedgerow
