#include "lifelong/lifelong.hpp"

#include "learners/archive_column.hpp"
#include "learners/queries.hpp"

namespace hedgerow {

Lifelong::Lifelong(std::shared_ptr<Learner> representations,
                   std::unique_ptr<PredictorBank> predictors, const LossRange& range)
    : representations_(std::move(representations)),
      predictors_(std::move(predictors)),
      range_(range),
      finished_(representations_->size(), {}),
      scratch_(representations_->size()) {}

Layout Lifelong::layout_with(Ids counts) const {
  const std::size_t rows = representations_->size();
  if (counts.empty()) return layout_;
  if (counts.size() == rows) return Layout(counts);
  if (counts.size() > 1) {
    throw std::invalid_argument(
        "received " + std::to_string(counts.size()) +
        " counts of predictors, but there must be one, or one for each of " + "the " +
        std::to_string(rows) + " representations");
  }
  const Buffer<std::int64_t> repeated(rows, counts[0]);
  return Layout({repeated.data(), rows});
}

Score Lifelong::score(std::size_t representation) const {
  const Score& before = finished_[representation];
  if (task_rounds_ == 0) return before;
  const Score now = predictors_->score(representation, task_rounds_);
  return {before.best + now.best, before.allowance + now.allowance};
}

void Lifelong::start_task(Ids counts) {
  Layout layout = layout_with(counts);
  Buffer<Score> finished(layout.rows());
  for (std::size_t row = 0; row < layout.rows(); ++row) finished[row] = score(row);
  predictors_->restart(layout);
  layout_ = std::move(layout);
  finished_.swap(finished);
  finished_tasks_ = tasks();
  task_rounds_ = 0;
}

void Lifelong::prepare(const Growth& growth) {
  representations_->prepare_round(growth.representation_parents());
  finished_.reserve(growth.after().rows());
  scratch_.resize(growth.after().rows());
}

void Lifelong::commit(Growth& growth) noexcept {
  predictors_->commit();
  if (growth.empty()) return;
  finished_.resize(growth.after().rows());
  copy_to_children(finished_.data(), layout_.rows(), growth.representation_parents());
  layout_ = growth.take_after();
}

double Lifelong::update(const Table& losses, Ids representation_parents,
                        std::span<const PredictorBirths> births) {
  Growth growth(layout_, representation_parents, births);
  losses.check_shape(growth.after(), "losses");
  prepare(growth);
  predictors_->play(losses, growth, task_rounds_, scratch_.data());
  const double paid = representations_->update(Values::of(scratch_.data(), growth.after().rows()),
                                               representation_parents);
  commit(growth);
  ++task_rounds_;
  return paid;
}

void Lifelong::branch(Ids representation_parents, std::span<const PredictorBirths> births) {
  Growth growth(layout_, representation_parents, births);
  if (growth.empty()) return;
  prepare(growth);
  predictors_->branch(growth);
  representations_->branch(representation_parents);
  commit(growth);
}

void Lifelong::check_task(const Matrix& losses, Ids counts, Poll poll) const {
  const Layout layout = layout_with(counts);
  Table(losses.first_row).check_shape(layout, "losses in a round");
  const std::size_t rows_per_poll = pieces(chunk_size, layout.pairs());
  for (std::size_t row = 0; row < losses.rows; ++row) {
    if (row % rows_per_poll == 0 && !poll(0)) return;
    if (range_.admits(extent_of(losses.row(row)))) continue;
    Table(losses.row(row)).refuse(layout, range_, "loss", row);
  }
}

void Lifelong::play_task(const Matrix& losses, Ids counts, double* paid, Poll poll) {
  start_task(counts);
  const std::size_t rows_per_poll = pieces(chunk_size, layout_.pairs());
  for (std::size_t row = 0; row < losses.rows; ++row) {
    if (row % rows_per_poll == 0 && !poll(row)) return;
    paid[row] = update(Table(losses.row(row)), {}, {});
  }
}

double Lifelong::mix(const Table& forecasts) {
  forecasts.check_shape(layout_, "forecasts");
  predictors_->mix(forecasts, layout_, task_rounds_, scratch_.data());
  return hedgerow::mix(*representations_, Values::of(scratch_.data(), layout_.rows()));
}

void Lifelong::write_weights(double* out) {
  hedgerow::write_weights(*representations_, scratch_.data());
  layout_.for_groups([&](std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) {
      predictors_->write_weights(layout_, row, task_rounds_, scratch_[row],
                                 out + layout_.start(row));
    }
  });
}

std::unique_ptr<PairView> Lifelong::view_pairs() {
  Buffer<> logs(layout_.pairs());
  write_log_weights(*representations_, scratch_.data());
  layout_.for_groups([&](std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) {
      double* const own = &logs[layout_.start(row)];
      predictors_->write_log_weights(layout_, row, task_rounds_, own);
      for (std::size_t k = 0; k < layout_.count(row); ++k) own[k] += scratch_[row];
    }
  });
  return std::make_unique<PairView>(std::move(logs), range_);
}

void Lifelong::write_predictor_weights(std::size_t representation, double* out) {
  predictors_->write_weights(layout_, representation, task_rounds_, 1, out);
}

void Lifelong::regret(double* out) const {
  const double paid = representations_->total_paid();
  for (std::size_t row = 0; row < layout_.rows(); ++row) out[row] = paid - score(row).best;
}

// The sum of the two levels' bounds. Under the split rule the upper level charges a child its
// parent's loss in the round of its birth; `charged` less the lower level's total paid is that gap.
void Lifelong::regret_bound(double* out) const {
  Buffer<> regrets(layout_.rows());
  representations_->regret(regrets.data());
  representations_->regret_bound(out);
  for (std::size_t row = 0; row < layout_.rows(); ++row) {
    const double charged = representations_->total_paid() - regrets[row];
    out[row] += charged + score(row).allowance;
  }
}

void Lifelong::archive(Archive& archive) {
  archive.within("representations", [&] { representations_->archive(archive); });
  archive.field("finished_tasks", finished_tasks_);
  archive.field("task_rounds", task_rounds_);
  Buffer<std::int64_t> counts = layout_.counts();
  archive.field("predictor_counts", counts);
  if (archive.loading()) {
    archive.require(counts.size() == representations_->size(), "the two levels differ in size");
    layout_ = Layout({counts.data(), counts.size()});
    finished_ = Buffer<Score>(counts.size(), {});
    scratch_.resize(counts.size());
  }
  archive_column(archive, "finished_best", std::span<Score>(finished_), &Score::best);
  archive_column(archive, "finished_allowance", std::span<Score>(finished_), &Score::allowance);
  archive.within("predictors", [&] { predictors_->archive(archive, layout_); });
}

}  // namespace hedgerow
