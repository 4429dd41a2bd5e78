#include "learners/learner.hpp"

#include <cmath>

#include "numerics/simd.hpp"

namespace hedgerow {

void Learner::prepare_round(Ids parents) {
  if (!parents.empty()) tree_.prepare(parents);
  reserve(size() + parents.size(), rounds_ + 1);
}

double Learner::update(const Values& losses, Ids parents) {
  check_length("losses", losses.size, size(), parents.size());
  prepare_round(parents);
  const double paid = play(losses, parents);
  record(paid);
  tree_.grow(parents, rounds_);
  return paid;
}

void Learner::branch(Ids parents) {
  if (parents.empty()) return;
  tree_.prepare(parents);
  reserve(size() + parents.size(), rounds_);
  inherit(parents);
  tree_.grow(parents, rounds_);
}

void Learner::replay(const Matrix& losses, double* paid, Poll poll) {
  check_length("columns of losses", losses.columns(), size());
  if (losses.rows == 0) return;
  reserve(size(), rounds_ + losses.rows);
  play_rows(losses, paid, poll);
}

void Learner::play_rows(const Matrix& losses, double* paid, Poll poll) {
  const std::size_t rows_per_poll = pieces(chunk_size, size());
  for (std::size_t row = 0; row < losses.rows; ++row) {
    if (row % rows_per_poll == 0 && !poll(0)) return;
    check_row(losses, row);
  }
  for (std::size_t row = 0; row < losses.rows; ++row) {
    if (row % rows_per_poll == 0 && !poll(row)) return;
    record(paid[row] = play(losses.row(row), {}));
  }
}

void Learner::check_row(const Matrix& losses, std::size_t row) const {
  try {
    check(losses.row(row));
  } catch (const BadValue& error) {
    throw error.in_row(row);
  }
}

void Learner::regret_bound(double* out) const { std::fill_n(out, size(), infinity); }

void Learner::archive(Archive& archive) {
  tree_.archive(archive);
  archive.field("rounds", rounds_);
  archive.field("total_paid", total_paid_);
  archive.require(std::isfinite(total_paid()), "the total paid is not finite");
  archive_state(archive);
}

}  // namespace hedgerow
