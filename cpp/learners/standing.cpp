#include "learners/standing.hpp"

#include <unordered_set>

#include "learners/errors.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

// Each of the ids once, in order. They must be below `experts`.
Buffer<std::int64_t> distinct(Ids ids, std::size_t experts) {
  Buffer<std::int64_t> found(ids.size());
  if (ids.size() < experts / 512) {
    std::ranges::copy(ids, found.begin());
    std::ranges::sort(found);
    found.resize(std::unique(found.begin(), found.end()) - found.begin());
    return found;
  }
  Buffer<std::uint64_t> marks(pieces(experts, 64), 0);
  for (const std::int64_t id : ids) marks.data()[id / 64] |= std::uint64_t{1} << id % 64;
  found.resize(0);
  for (std::size_t word = 0; word < marks.size(); ++word) {
    for (std::uint64_t bits = marks[word]; bits; bits &= bits - 1) {
      found.push_back(static_cast<std::int64_t>(64 * word) + std::countr_zero(bits));
    }
  }
  return found;
}

}  // namespace

Standing::Standing(std::size_t experts, const Values* prior) : sum_(static_cast<double>(experts)) {
  if (!prior) return;
  check_length("prior weights", prior->size, experts);
  priors_.resize(experts);
  prior->copy_to(priors_.data());
  for (std::size_t k = 0; k < experts; ++k) {
    if (priors_[k] >= 0 && priors_[k] < infinity) continue;
    throw BadValue("prior", k, priors_[k], "finite and not negative");
  }
  const double largest = greatest_of(priors_.data(), experts);
  if (largest == 0) throw std::invalid_argument("the prior is 0 for every expert");
  for (double& share : priors_) {
    if (share > 0) least_ = std::min(least_, share = std::max(share / largest, min_prior));
  }
  sum_ = sum_of(priors_.data(), experts);
  count();
  if (!priors()) priors_ = {};
}

void Standing::count() {
  const auto has_weight = [](double share) { return share > 0; };
  weightless_ = priors_.size() - std::ranges::count_if(priors_, has_weight);
  first_with_weight_ = std::ranges::find_if(priors_, has_weight) - priors_.begin();
  retired_ = std::ranges::count_if(final_regrets_, [](double r) { return !std::isnan(r); });
}

double Standing::sum_after(const Births& births) const {
  const auto experts = static_cast<double>(births.after());
  if (priors_.size() == 0) return experts;
  double sum = sum_;
  for (const std::int64_t parent : births.parents) sum += priors_.data()[parent];
  return std::min(sum, experts);
}

void Standing::check_places(const Births& births) const {
  if (births.places.size() != births.parents.size()) {
    throw std::invalid_argument("into has " + std::to_string(births.places.size()) +
                                " places, but there must be one for each of the " +
                                std::to_string(births.parents.size()) + " parents");
  }
  check_ids("into", births.places, births.before);
  const auto refuse = [](std::int64_t id, const char* fault) {
    throw std::invalid_argument("into has expert " + std::to_string(id) + fault +
                                ": each child needs the place of a retired expert");
  };
  const Buffer<std::int64_t> places = distinct(births.places, births.before);
  for (const std::int64_t id : places) {
    if (!retired(static_cast<std::size_t>(id))) refuse(id, ", which has not retired");
  }
  if (places.size() == births.places.size()) return;
  std::unordered_set<std::int64_t> seen;
  for (const std::int64_t id : births.places) {
    if (!seen.insert(id).second) refuse(id, " twice");
  }
}

void Standing::prepare(const Births& births) {
  for (std::size_t k = 0; retired_ && k < births.parents.size(); ++k) {
    if (!retired(births.parent(k))) continue;
    throw std::invalid_argument("the parent of new expert " + std::to_string(births.child(k)) +
                                " is " + std::to_string(births.parents[k]) +
                                ", which has retired: branch before you retire it");
  }
  for (Buffer<>* column : {&priors_, &final_regrets_}) {
    if (column->size()) column->reserve(births.after());
  }
}

void Standing::grow(const Births& births) {
  sum_ = sum_after(births);
  if (priors_.size() == 0) return;
  births.copy(priors_);
  if (final_regrets_.size()) births.copy(final_regrets_);
  retired_ -= births.places.size();
  weightless_ -= births.places.size();
  for (std::size_t k = 0; k < births.parents.size(); ++k) {
    const std::size_t child = births.child(k);
    priors_[child] > 0 ? first_with_weight_ = std::min(first_with_weight_, child) : ++weightless_;
  }
}

Buffer<std::int64_t> Standing::prepare_retirement(Ids ids, std::size_t experts) {
  check_ids("ids", ids, experts);
  Buffer<std::int64_t> leaving = distinct(ids, experts);
  const auto has_left = [&](std::int64_t id) { return retired(static_cast<std::size_t>(id)); };
  leaving.resize(std::remove_if(leaving.begin(), leaving.end(), has_left) - leaving.begin());
  std::size_t staying = experts - weightless_;
  for (const std::int64_t id : leaving) staying -= prior(static_cast<std::size_t>(id)) > 0;
  if (staying == 0) {
    throw std::invalid_argument("this would retire every expert that has weight: one must stay");
  }
  priors_.reserve(experts);
  final_regrets_.reserve(experts);
  return leaving;
}

void Standing::retire(std::size_t expert, double regret, std::size_t experts) {
  for (auto [column, fill] : {std::pair{&priors_, 1.0}, std::pair{&final_regrets_, double{NAN}}}) {
    if (column->size()) continue;
    column->resize(experts);
    std::ranges::fill(*column, fill);
  }
  weightless_ += std::exchange(priors_[expert], 0) > 0;
  final_regrets_[expert] = regret;
  ++retired_;
  while (priors_[first_with_weight_] == 0) ++first_with_weight_;
}

void Standing::archive(Archive& archive, std::size_t experts) {
  archive.field("priors", priors_);
  archive.field("final_regrets", final_regrets_);
  if (priors_.size()) {
    archive.field("prior_sum", sum_);
    archive.field("least_prior", least_);
  }
  if (!archive.loading()) return;
  if (priors_.size() == 0) sum_ = static_cast<double>(experts), least_ = 1;
  archive.require((priors_.size() == 0 || priors_.size() == experts) &&
                      (final_regrets_.size() == 0 || final_regrets_.size() == priors_.size()),
                  "priors or final_regrets has the wrong length");
  count();
  bool valid = weightless_ < experts && least_ >= min_prior && least_ <= 1 && sum_ >= 1 &&
               sum_ <= static_cast<double>(experts);
  for (std::size_t k = 0; k < priors_.size(); ++k) {
    valid &= priors_[k] == 0 || (priors_[k] >= least_ && priors_[k] <= 1 && !retired(k));
  }
  if (!valid) throw std::invalid_argument("a prior is invalid");
}

}  // namespace hedgerow
