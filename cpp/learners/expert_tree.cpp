#include "learners/expert_tree.hpp"

namespace hedgerow {
namespace {

void check_count(std::size_t experts) {
  if (experts >= 1 && experts <= max_experts) return;
  throw std::invalid_argument("a learner holds 1 to " + std::to_string(max_experts) +
                              " experts, not " + std::to_string(experts));
}

}  // namespace

ExpertTree::ExpertTree(std::size_t roots) : roots_(roots), branching_steps_(roots > 1) {
  check_count(roots);
}

void ExpertTree::prepare(Ids parents) {
  const std::size_t experts = size();
  check_count(experts + parents.size());
  for (std::size_t k = 0; k < parents.size(); ++k) {
    if (static_cast<std::size_t>(parents[k]) < experts) continue;
    throw std::invalid_argument("the parent of new expert " + std::to_string(experts + k) + " is " +
                                std::to_string(parents[k]) +
                                ", but it must be an existing expert, 0 to " +
                                std::to_string(experts - 1));
  }
  later_parents_.reserve(later_parents_.size() + parents.size());
}

void ExpertTree::grow(Ids parents, std::size_t rounds_played) {
  if (parents.empty()) return;
  for (const std::int64_t id : parents) later_parents_.push_back(static_cast<std::int32_t>(id));
  if (branching_steps_ == 0 || last_branching_gap_ != rounds_played) ++branching_steps_;
  last_branching_gap_ = rounds_played;
}

void ExpertTree::write_parents(std::int64_t* out) const {
  std::copy(later_parents_.begin(), later_parents_.end(), std::fill_n(out, roots_, -1));
}

void ExpertTree::archive(Archive& archive) {
  archive.field("roots", roots_);
  archive.field("later_parents", later_parents_);
  archive.field("branching_steps", branching_steps_);
  archive.field("last_branching_gap", last_branching_gap_);
  if (!archive.loading()) return;
  check_count(roots_);
  check_count(size());
  bool ordered = true;
  std::size_t child = roots_;
  for (const std::int32_t parent : later_parents_) {
    ordered &= static_cast<std::size_t>(parent) < child++;
  }
  archive.require(ordered, "an expert is older than its parent");
}

}  // namespace hedgerow
