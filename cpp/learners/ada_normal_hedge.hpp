#pragma once

#include "learners/learner.hpp"
#include "learners/loss_range.hpp"

namespace hedgerow {

// The tracking form keeps 16 bytes for each expert and round, and refuses to pass this many.
inline constexpr std::size_t max_tracked_expert_rounds = 100'000'000;

// Luo and Schapire, "Achieving All with No Parameters: AdaNormalHedge", with children copying
// their parent. R and C sum an expert's instant regrets and their sizes, for losses in [0, 1].
class AdaNormalHedge final : public Learner {
 public:
  AdaNormalHedge(std::size_t experts, bool tracking, const LossRange& range);

  void masses(std::size_t first, std::size_t count, double* out) const override;
  void regret(double* out) const override;
  void regret_bound(double* out) const override;

 private:
  struct Survey;

  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Values& losses, Ids parents) override;
  void inherit(Ids parents) override;
  void check(const Values& losses) const override { range_.check(losses); }
  void play_rows(const Matrix& losses, double* paid, Poll poll) override;
  void archive_state(Archive& archive) override;

  double write_masses(std::size_t first, std::size_t count, double* out) const;
  Survey survey(const Values& losses) const;
  void add_regrets(const Values& losses, double paid);
  std::size_t history_rows() const { return tracking_ ? 2 * rounds() : 0; }
  Buffer<> history_at_stride(std::size_t stride, std::size_t rows) const;

  LossRange range_;
  bool tracking_;
  std::size_t founders_;
  Buffer<> regrets_, magnitudes_;  // R and C.

  // R and then C as they stood after each round. The sleeping copy that woke at that moment has the
  // differences from them, so old rows are never written again.
  Buffer<> history_;
  std::size_t stride_;

  // The last round's largest exponent. An exponent moves by at most about 1 in a round, so this
  // keeps the masses in range without a pass to find the present largest.
  double shift_ = 0;
};

}  // namespace hedgerow
