// The ragged shape of a lifelong learner, the ways it grows, and tables of that shape.
#pragma once

#include <vector>

#include "learners/expert_tree.hpp"
#include "learners/loss_range.hpp"

namespace hedgerow {

// Pairs are numbered representation by representation: a row each, a column for each predictor.
class Layout {
 public:
  Layout() = default;
  explicit Layout(Ids counts);

  std::size_t rows() const { return starts_.size() - 1; }
  std::size_t pairs() const { return starts_.back(); }
  std::size_t start(std::size_t row) const { return starts_[row]; }
  std::size_t count(std::size_t row) const { return starts_[row + 1] - starts_[row]; }
  std::size_t common_count() const { return common_count_; }  // 0 if the rows differ.
  Buffer<std::int64_t> counts() const;

  static constexpr std::size_t max_group_rows = 128;

  // Calls body(first_row, end_row) on threads, for groups of rows that fit one chunk together or
  // else single rows. A row with a large share of the pairs runs alone, so it can use the threads.
  template <class Body>
  void for_groups(const Body& body) const {
    parallel_for(groups_.size(), pairs() + row_cost * rows(),
                 [&](std::size_t k) { body(groups_[k].first, groups_[k].second); });
    for (const std::size_t row : long_rows_) body(row, row + 1);
  }

 private:
  static constexpr std::size_t row_cost = 32;  // In element-steps.

  std::vector<std::size_t> starts_{0}, long_rows_;
  std::vector<std::pair<std::size_t, std::size_t>> groups_;
  std::size_t common_count_ = 0;
};

struct PredictorBirths {
  std::int64_t representation;  // It may be one born in the same step.
  Ids parents;
};

// One step of branching at both levels, checked. Most rounds have an empty one, which is free.
class Growth {
 public:
  Growth(const Layout& before, Ids representation_parents, std::span<const PredictorBirths> births);

  bool empty() const { return !after_; }
  const Layout& before() const { return before_; }
  const Layout& after() const { return after_ ? *after_ : before_; }
  Layout&& take_after() { return std::move(*after_); }
  Ids representation_parents() const { return representation_parents_; }

  // The old row that a row continues: itself, or its parent.
  std::size_t source(std::size_t row) const {
    if (row < before_.rows()) return row;
    return static_cast<std::size_t>(representation_parents_[row - before_.rows()]);
  }

  Ids predictor_parents(std::size_t row) const {
    return predictor_parents_.empty() ? Ids{} : predictor_parents_[row];
  }

 private:
  const Layout& before_;
  Ids representation_parents_;
  std::vector<Ids> predictor_parents_;
  std::optional<Layout> after_;
};

// A caller's number for each pair: as a matrix, row by row, or all rows end to end.
class Table {
 public:
  explicit Table(const Matrix& matrix) : form_(Form::matrix), matrix_(matrix) {}
  explicit Table(std::span<const Values> rows) : form_(Form::rows), rows_(rows) {}
  explicit Table(const Values& flat) : form_(Form::flat), matrix_{flat} {}

  // `noun` is plural: "losses".
  void check_shape(const Layout& layout, const std::string& noun) const;

  Values row(const Layout& layout, std::size_t index) const {
    if (form_ == Form::matrix) return matrix_.row(index);
    if (form_ == Form::rows) return rows_[index];
    return matrix_.first_row.slice(layout.start(index), layout.count(index));
  }

  // Throws for the first value that the range does not admit, which the caller has seen.
  [[noreturn]] void refuse(const Layout& layout, const LossRange& range, const char* noun,
                           BadValue::Index round = {}) const;

 private:
  enum class Form { matrix, rows, flat } form_;
  Matrix matrix_;
  std::span<const Values> rows_;
};

}  // namespace hedgerow
