#pragma once

#include <memory>

#include "lifelong/pair_view.hpp"
#include "lifelong/predictor_bank.hpp"

namespace hedgerow {

// Algorithm 3 of Wu, Hong and Lu, "Lifelong Learning with Branching Experts": one learner over
// representations for all tasks, whose losses are what each one's learner over predictors paid.
// A call that throws has changed nothing.
class Lifelong : public Lockable {
 public:
  // `representations` must accept every loss in `range`, and be used by nothing else.
  // Call `start_task` with counts, or load a state, before anything else.
  Lifelong(std::shared_ptr<Learner> representations, std::unique_ptr<PredictorBank> predictors,
           const LossRange& range);

  Learner& representations() { return *representations_; }
  const Layout& layout() const { return layout_; }
  std::size_t task_rounds() const { return task_rounds_; }
  std::size_t tasks() const { return finished_tasks_ + (task_rounds_ > 0); }

  // `counts` is empty to keep the predictors, one count for all representations, or one for each.
  void start_task(Ids counts);

  double update(const Table& losses, Ids representation_parents,
                std::span<const PredictorBirths> births);
  void branch(Ids representation_parents, std::span<const PredictorBirths> births);

  // A task's rounds are the rows of `losses`, each with all pairs end to end. `play_task` expects
  // rounds that passed `check_task`, and writes what each paid until `poll` stops it.
  void check_task(const Matrix& losses, Ids counts, Poll poll) const;
  void play_task(const Matrix& losses, Ids counts, double* paid, Poll poll);

  double mix(const Table& forecasts);
  void write_weights(double* out);  // For each pair.
  std::unique_ptr<PairView> view_pairs();
  void write_predictor_weights(std::size_t representation, double* out);

  // For each representation, against its best predictor in each task.
  void regret(double* out) const;
  void regret_bound(double* out) const;

  void archive(Archive& archive);

 private:
  Layout layout_with(Ids counts) const;
  Score score(std::size_t representation) const;
  void prepare(const Growth& growth);
  void commit(Growth& growth) noexcept;

  std::shared_ptr<Learner> representations_;
  std::unique_ptr<PredictorBank> predictors_;
  LossRange range_;
  Layout layout_;
  Buffer<Score> finished_;  // Summed over the finished tasks.
  Buffer<> scratch_;        // A number for each representation.
  std::size_t finished_tasks_ = 0, task_rounds_ = 0;
};

}  // namespace hedgerow
