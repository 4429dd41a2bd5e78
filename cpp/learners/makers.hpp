// Makers of the learners, for callers that must not see vector code.
#pragma once

#include <memory>

#include "learners/hedge.hpp"
#include "learners/learner.hpp"

namespace hedgerow {

using Made = std::unique_ptr<Learner>;

// Each takes the number of experts and a prior, which may be null.
Made make_hedge(std::size_t, const Values*, const HedgeRule& rule);
Made make_restart_hedge(std::size_t, const Values*, const HedgeRule& rule);
Made make_split_hedge(std::size_t, const Values*, const HedgeRule& rule);
Made make_branching_prod(std::size_t, const Values*, const LossRange& range);
Made make_ada_normal_hedge(std::size_t, const Values*, const LossRange& range, bool tracking);
Made make_ml_poly(std::size_t, const Values*, double forgetting);
Made make_ml_prod(std::size_t, const Values*, double forgetting);
Made make_boa(std::size_t, const Values*, double forgetting);
Made make_fixed_share(std::size_t, const Values*, std::optional<double> eta, double alpha,
                      double forgetting);

}  // namespace hedgerow
