// Makers of the learners that are driven by regrets, for callers that must not see vector code.
#pragma once

#include <memory>
#include <optional>

#include "learners/learner.hpp"

namespace hedgerow {

std::unique_ptr<Learner> make_ml_poly(std::size_t experts, double forgetting);
std::unique_ptr<Learner> make_ml_prod(std::size_t experts, double forgetting);
std::unique_ptr<Learner> make_boa(std::size_t experts, double forgetting);
std::unique_ptr<Learner> make_fixed_share(std::size_t experts, std::optional<double> eta,
                                          double alpha, double forgetting);

}  // namespace hedgerow
