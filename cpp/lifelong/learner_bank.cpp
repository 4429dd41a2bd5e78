#include "lifelong/learner_bank.hpp"

#include <atomic>

#include "learners/queries.hpp"

namespace hedgerow {

std::shared_ptr<Learner> LearnerBank::make(std::size_t experts) {
  std::shared_ptr<Learner> made = source_->make(experts);
  has_guests_ |= made->is_guest();
  return made;
}

void LearnerBank::restart(const Layout& layout) {
  std::vector<std::shared_ptr<Learner>> fresh(layout.rows());
  for (std::size_t row = 0; row < layout.rows(); ++row) fresh[row] = make(layout.count(row));
  roots_ = layout.counts();
  learners_.swap(fresh);
}

void LearnerBank::prepare(const Growth& growth) {
  const std::size_t rows = growth.after().rows();
  learners_.resize(rows);
  roots_.resize(rows);
  for (std::size_t row = growth.before().rows(); row < rows; ++row) {
    roots_[row] = roots_[growth.source(row)];
    learners_[row] = make(static_cast<std::size_t>(roots_[row]));
    source_->copy_state(*learners_[growth.source(row)], *learners_[row]);
  }
  for (std::size_t row = 0; row < rows; ++row)
    learners_[row]->prepare_round(growth.predictor_parents(row));
}

void LearnerBank::admit(const Table& values, const Layout& layout, const LossRange& range,
                        const char* noun) {
  admitted_.resize(layout.pairs());
  std::atomic<bool> refused = false;
  layout.for_groups([&](std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) {
      values.row(layout, row).copy_to(&admitted_[layout.start(row)]);
    }
    double* group = &admitted_[layout.start(first)];
    const std::size_t count = layout.start(end) - layout.start(first);
    if (!range.admits(extent_of(Values::of(group, count)))) refused = true;
    simd::for_vectors(count, [&](auto at) { at.store(group, range.clamp(at.load(group))); });
  });
  if (refused) values.refuse(layout, range, noun);
}

Values LearnerBank::admitted(const Layout& layout, std::size_t row) const {
  return Values::of(&admitted_[layout.start(row)], layout.count(row));
}

void LearnerBank::play(const Table& losses, const Growth& growth, std::size_t, double* paid) {
  const Layout& layout = growth.after();
  admit(losses, layout, range_, "loss");
  prepare(growth);
  const auto play_rows = [&](std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) {
      paid[row] = range_.clamp(
          learners_[row]->update(admitted(layout, row), growth.predictor_parents(row)));
    }
  };
  has_guests_ ? play_rows(0, layout.rows()) : layout.for_groups(play_rows);
}

void LearnerBank::branch(const Growth& growth) {
  prepare(growth);
  for (std::size_t row = 0; row < growth.after().rows(); ++row) {
    learners_[row]->branch(growth.predictor_parents(row));
  }
}

void LearnerBank::mix(const Table& forecasts, const Layout& layout, std::size_t, double* means) {
  admit(forecasts, layout, LossRange(), "forecast");
  layout.for_groups([&](std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) {
      means[row] = hedgerow::mix(*learners_[row], admitted(layout, row));
    }
  });
}

void LearnerBank::write_weights(const Layout& layout, std::size_t row, std::size_t, double share,
                                double* out) {
  hedgerow::write_weights(*learners_[row], out);
  for (std::size_t k = 0; k < layout.count(row); ++k) out[k] *= share;
}

void LearnerBank::write_log_weights(const Layout&, std::size_t row, std::size_t, double* out) {
  hedgerow::write_log_weights(*learners_[row], out);
}

Score LearnerBank::score(std::size_t row, std::size_t) const {
  const Learner& learner = *learners_[row];
  Buffer<> values(learner.size());
  learner.regret(values.data());
  const auto best = static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
  const double best_total = learner.total_paid() - values[best];
  learner.regret_bound(values.data());
  return {best_total, values[best] - learner.total_paid()};
}

void LearnerBank::archive(Archive& archive, const Layout& layout) {
  learners_.resize(layout.rows());
  roots_.resize(layout.rows());
  archive.field("roots", roots_);
  archive.require(roots_.size() == layout.rows(), "roots has the wrong length");
  for (std::size_t row = 0; row < layout.rows(); ++row) {
    const auto roots = static_cast<std::size_t>(roots_[row]);
    archive.require(roots >= 1 && roots <= layout.count(row), "a count of predictors is invalid");
    if (archive.loading()) learners_[row] = make(roots);
    archive.within(std::to_string(row), [&] { learners_[row]->archive(archive); });
    archive.require(learners_[row]->size() == layout.count(row), "a learner has the wrong size");
  }
}

}  // namespace hedgerow
