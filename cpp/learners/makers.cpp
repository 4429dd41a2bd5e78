#include "learners/makers.hpp"

#include "learners/ada_normal_hedge.hpp"
#include "learners/branching_prod.hpp"
#include "learners/fixed_share.hpp"
#include "learners/ml_poly.hpp"
#include "learners/multiple_rates.hpp"
#include "learners/restart_hedge.hpp"
#include "learners/split_hedge.hpp"

namespace hedgerow {

Made make_hedge(std::size_t experts, const Values* prior, const HedgeRule& rule) {
  return std::make_unique<ExponentialWeights>(experts, prior, rule);
}

Made make_restart_hedge(std::size_t experts, const Values* prior, const HedgeRule& rule) {
  return std::make_unique<RestartHedge>(experts, prior, rule);
}

Made make_split_hedge(std::size_t experts, const Values* prior, const HedgeRule& rule) {
  return std::make_unique<SplitHedge>(experts, prior, rule);
}

Made make_branching_prod(std::size_t experts, const Values* prior, const LossRange& range) {
  return std::make_unique<BranchingProd>(Founding{experts, prior, range});
}

Made make_ada_normal_hedge(std::size_t experts, const Values* prior, const LossRange& range,
                           bool tracking) {
  return std::make_unique<AdaNormalHedge>(Founding{experts, prior, range}, tracking);
}

Made make_ml_poly(std::size_t experts, const Values* prior, double forgetting) {
  return std::make_unique<MLPoly>(Founding{experts, prior}, forgetting);
}

Made make_ml_prod(std::size_t experts, const Values* prior, double forgetting) {
  return std::make_unique<MLProd>(Founding{experts, prior}, forgetting);
}

Made make_boa(std::size_t experts, const Values* prior, double forgetting) {
  return std::make_unique<BOA>(Founding{experts, prior}, forgetting);
}

Made make_fixed_share(std::size_t experts, const Values* prior, std::optional<double> eta,
                      double alpha, double forgetting) {
  return std::make_unique<FixedShare>(Founding{experts, prior}, eta, alpha, forgetting);
}

}  // namespace hedgerow
