#include "learners/expert_tree.hpp"

namespace hedgerow {
namespace {

void check_count(std::size_t experts) {
  if (experts >= 1 && experts <= max_experts) return;
  throw std::invalid_argument("a learner holds 1 to " + std::to_string(max_experts) +
                              " experts, not " + std::to_string(experts));
}

}  // namespace

ExpertTree::ExpertTree(std::size_t roots) : roots_(roots) { check_count(roots); }

void ExpertTree::prepare(const Births& births) {
  check_count(births.after());
  for (std::size_t k = 0; k < births.parents.size(); ++k) {
    if (births.parent(k) < size()) continue;
    throw std::invalid_argument("the parent of new expert " + std::to_string(births.child(k)) +
                                " is " + std::to_string(births.parents[k]) +
                                ", but it must be an existing expert, 0 to " +
                                std::to_string(size() - 1));
  }
  later_parents_.reserve(births.after() - (births.places.empty() ? roots_ : 0));
}

void ExpertTree::grow(const Births& births) {
  if (!births.places.empty() && roots_ > 0) {
    later_parents_.resize(size());
    std::shift_right(later_parents_.begin(), later_parents_.end(), std::ptrdiff_t(roots_));
    std::fill_n(later_parents_.begin(), std::exchange(roots_, 0), -1);
  }
  later_parents_.resize(births.after() - roots_);
  for (std::size_t k = 0; k < births.parents.size(); ++k) {
    later_parents_[births.child(k) - roots_] = static_cast<std::int32_t>(births.parents[k]);
  }
}

void ExpertTree::write_parents(std::int64_t* out) const {
  std::copy(later_parents_.begin(), later_parents_.end(), std::fill_n(out, roots_, -1));
}

void ExpertTree::archive(Archive& archive) {
  archive.field("roots", roots_);
  archive.field("later_parents", later_parents_);
  if (!archive.loading()) return;
  check_count(size());
  const auto exists = [&](std::int32_t id) { return id >= -1 && std::cmp_less(id, size()); };
  archive.require(std::ranges::all_of(later_parents_, exists), "a parent is not an expert");
}

}  // namespace hedgerow
