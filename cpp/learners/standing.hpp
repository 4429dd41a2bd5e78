#pragma once

#include <cmath>

#include "learners/archive.hpp"
#include "learners/births.hpp"
#include "numerics/values.hpp"

namespace hedgerow {

// A positive prior counts as at least this share of the largest, so that the leader's mass is a
// normal number whatever its prior.
inline constexpr double min_prior = 1e-200;

// Each expert's prior, and who has retired. It holds no memory until either is used.
class Standing {
 public:
  Standing(std::size_t experts, const Values* prior);

  // Shares of the largest, and 0 for an expert that has retired. Null if all are 1.
  const double* priors() const { return weightless_ || least_ < 1 ? priors_.data() : nullptr; }
  double prior(std::size_t expert) const { return priors_.size() ? priors_[expert] : 1; }

  // For bounds: the priors have never summed to more, and no positive one has been less.
  double sum() const { return sum_; }
  double least() const { return least_; }
  double sum_after(const Births& births) const;

  // NaN for an expert that has not retired. Null if nobody has.
  const double* final_regrets() const { return retired_ ? final_regrets_.data() : nullptr; }
  bool retired(std::size_t expert) const { return retired_ && !std::isnan(final_regrets_[expert]); }

  bool has_weightless() const { return weightless_ > 0; }
  std::size_t first_with_weight() const { return first_with_weight_; }

  // Each `prepare` refuses bad ids and makes sure that the call after it cannot fail. Parents must
  // exist already. `prepare_retirement` returns the distinct ids not yet retired, sorted.
  void check_places(const Births& births) const;
  void prepare(const Births& births);
  void grow(const Births& births);
  Buffer<std::int64_t> prepare_retirement(Ids ids, std::size_t experts);
  void retire(std::size_t expert, double regret, std::size_t experts);

  void archive(Archive& archive, std::size_t experts);

 private:
  void count();

  Buffer<> priors_, final_regrets_;  // Each is empty, or has an entry for every expert.
  double sum_, least_ = 1;
  std::size_t retired_ = 0, weightless_ = 0, first_with_weight_ = 0;
};

}  // namespace hedgerow
