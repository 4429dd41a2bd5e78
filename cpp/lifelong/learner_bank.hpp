#pragma once

#include <memory>

#include "learners/learner.hpp"
#include "lifelong/predictor_bank.hpp"

namespace hedgerow {

// Makes learners of one kind, which accept every loss in the bank's range.
class LearnerSource {
 public:
  virtual ~LearnerSource() = default;
  virtual std::shared_ptr<Learner> make(std::size_t experts) = 0;
  virtual void copy_state(Learner& from, Learner& to) = 0;
};

// A learner of any kind for every representation. Learners change in place, so a round checks all
// the losses and gets all the memory before it plays the first.
class LearnerBank final : public PredictorBank {
 public:
  LearnerBank(std::unique_ptr<LearnerSource> source, const LossRange& range)
      : source_(std::move(source)), range_(range) {}

  void restart(const Layout& layout) override;
  void play(const Table& losses, const Growth& growth, std::size_t rounds, double* paid) override;
  void branch(const Growth& growth) override;
  void commit() noexcept override {}
  void mix(const Table& forecasts, const Layout& layout, std::size_t rounds,
           double* means) override;
  void write_weights(const Layout& layout, std::size_t row, std::size_t rounds, double share,
                     double* out) override;
  void write_log_weights(const Layout& layout, std::size_t row, std::size_t rounds,
                         double* out) override;
  Score score(std::size_t row, std::size_t rounds) const override;
  void archive(Archive& archive, const Layout& layout) override;

 private:
  std::shared_ptr<Learner> make(std::size_t experts);
  void prepare(const Growth& growth);
  void admit(const Table& values, const Layout& layout, const LossRange& range, const char* noun);
  Values admitted(const Layout& layout, std::size_t row) const;

  std::unique_ptr<LearnerSource> source_;
  LossRange range_;
  bool has_guests_ = false;
  // Entries past the layout's rows are left over from a call that failed.
  std::vector<std::shared_ptr<Learner>> learners_;
  Buffer<std::int64_t> roots_;  // The size that each learner, or its original, was made with.
  Buffer<> admitted_;           // The values of the current call, checked and clamped.
};

}  // namespace hedgerow
