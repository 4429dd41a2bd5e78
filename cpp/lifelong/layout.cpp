#include "lifelong/layout.hpp"

namespace hedgerow {
namespace {

using std::to_string;

void check_id(std::int64_t id, std::size_t count, const char* noun, const auto& describe) {
  if (static_cast<std::size_t>(id) < count) return;
  throw std::invalid_argument(describe() + " is " + to_string(id) +
                              ", but it must be an existing " + noun + ", 0 to " +
                              to_string(count - 1));
}

}  // namespace

Layout::Layout(Ids counts) {
  starts_.reserve(counts.size() + 1);
  for (const std::int64_t count : counts) {
    if (count < 1) {
      throw std::invalid_argument("representation " + to_string(rows()) + " has " +
                                  to_string(count) + " predictors, but it must have at least 1");
    }
    if (static_cast<std::size_t>(count) > max_experts - pairs()) {
      throw std::invalid_argument("a lifelong learner holds at most " + to_string(max_experts) +
                                  " pairs of a representation and a predictor");
    }
    starts_.push_back(pairs() + static_cast<std::size_t>(count));
  }
  if (std::ranges::adjacent_find(counts, std::not_equal_to{}) == counts.end()) {
    common_count_ = counts.empty() ? 0 : count(0);
  }
  for (std::size_t first = 0, end; first < rows(); first = end) {
    end = first + 1;
    if (count(first) >= std::max(parallel_work, pairs() / 16)) {
      long_rows_.push_back(first);
      continue;
    }
    const std::size_t last = std::min(rows(), first + max_group_rows);
    while (end < last && start(end + 1) - start(first) <= chunk_size) ++end;
    groups_.emplace_back(first, end);
  }
}

Buffer<std::int64_t> Layout::counts() const {
  Buffer<std::int64_t> counts(rows());
  for (std::size_t row = 0; row < rows(); ++row)
    counts[row] = static_cast<std::int64_t>(count(row));
  return counts;
}

Growth::Growth(const Layout& before, Ids representation_parents,
               std::span<const PredictorBirths> births)
    : before_(before), representation_parents_(representation_parents) {
  if (representation_parents.empty() && births.empty()) return;
  Buffer<std::int64_t> counts = before.counts();
  for (const std::int64_t parent : representation_parents) {
    check_id(parent, before.rows(), "representation",
             [&] { return "the parent of new representation " + to_string(counts.size()); });
    counts.push_back(counts[static_cast<std::size_t>(parent)]);
  }
  if (!births.empty()) predictor_parents_.resize(counts.size());
  for (const auto& [representation, parents] : births) {
    check_id(representation, counts.size(), "representation",
             [] { return std::string("a key of predictor_parents"); });
    const auto row = static_cast<std::size_t>(representation);
    const std::size_t old_count = before.count(source(row));
    for (std::size_t k = 0; k < parents.size(); ++k) {
      check_id(parents[k], old_count, "predictor", [&] {
        return "the parent of new predictor " + to_string(old_count + k) + " of representation " +
               to_string(row);
      });
    }
    predictor_parents_[row] = parents;
    counts[row] = static_cast<std::int64_t>(old_count + parents.size());
  }
  after_.emplace(Ids{counts.data(), counts.size()});
}

void Table::check_shape(const Layout& layout, const std::string& noun) const {
  const auto require = [&](std::size_t received, std::size_t wanted, const auto& what,
                           const char* each) {
    if (received == wanted) return;
    throw std::invalid_argument("received " + to_string(received) + " " + what() +
                                ", but there must be " + to_string(wanted) + ": one for each " +
                                each + ", newborn ones included");
  };
  if (form_ == Form::flat) {
    return require(
        matrix_.columns(), layout.pairs(), [&] { return noun; },
        "predictor of each representation");
  }
  require(
      form_ == Form::matrix ? matrix_.rows : rows_.size(), layout.rows(),
      [&] { return "rows of " + noun; }, "representation");
  if (form_ == Form::matrix && layout.common_count() && matrix_.columns() == layout.count(0))
    return;
  for (std::size_t index = 0; index < layout.rows(); ++index) {
    require(
        row(layout, index).size, layout.count(index),
        [&] { return noun + " for representation " + to_string(index); }, "of its predictors");
  }
}

void Table::refuse(const Layout& layout, const LossRange& range, const char* noun,
                   BadValue::Index round) const {
  for (std::size_t index = 0; index < layout.rows(); ++index) {
    try {
      range.check(row(layout, index));
    } catch (BadValue& bad) {
      bad.noun = noun, bad.representation = index, bad.row = round;
      throw;
    }
  }
  throw std::invalid_argument("the values changed while they were being read");
}

}  // namespace hedgerow
