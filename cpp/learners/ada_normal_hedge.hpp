#pragma once

#include "learners/learner.hpp"
#include "learners/loss_range.hpp"

namespace hedgerow {

// The tracking form keeps 16 bytes for each expert and round, and round t visits t rounds' worth.
inline constexpr std::size_t max_tracked_expert_rounds = 100'000'000;
inline constexpr std::size_t max_tracked_rounds = 1'000'000;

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
  struct Sums {
    Buffer<> regrets, magnitudes;  // R and C.

    void reserve(std::size_t experts) {
      regrets.reserve(experts);
      magnitudes.reserve(experts);
    }
    void resize(std::size_t experts) {
      regrets.resize(experts);
      magnitudes.resize(experts);
    }
  };

  void reserve(std::size_t experts, std::size_t rounds) override;
  double play(const Values& losses, Ids parents) override;
  void inherit(Ids parents) override;
  void check(const Values& losses) const override { range_.check(losses); }
  void play_rows(const Matrix& losses, double* paid, Poll poll) override;
  void archive_state(Archive& archive) override;

  double write_masses(std::size_t first, std::size_t count, double* out) const;
  Survey survey(const Values& losses) const;
  void add_regrets(const Values& losses, double paid);
  std::size_t kept_rounds() const { return tracking_ ? rounds() : 0; }
  void archive_history(Archive& archive);

  LossRange range_;
  bool tracking_;
  std::size_t founders_;
  Sums now_;

  // The sums as they stood after each round, then spares. The sleeping copy that woke at that
  // moment has the differences from them, so they are never written again.
  std::vector<Sums> history_;

  // The last round's largest exponent. An exponent moves by at most about 1 in a round, so this
  // keeps the masses in range without a pass to find the present largest.
  double shift_ = 0;
};

}  // namespace hedgerow
