#pragma once

#include "learners/learner.hpp"

namespace hedgerow {

// The tracking form keeps 16 bytes for each expert and round, and round t visits t rounds' worth.
inline constexpr std::size_t max_tracked_expert_rounds = 100'000'000;
inline constexpr std::size_t max_tracked_rounds = 1'000'000;

// Luo and Schapire, "Achieving All with No Parameters: AdaNormalHedge", with children copying
// their parent. R and C sum an expert's instant regrets and their sizes, for losses in [0, 1].
class AdaNormalHedge final : public Learner {
 public:
  AdaNormalHedge(const Founding& founding, bool tracking);

  void masses(std::size_t first, std::size_t count, double* out) const override;
  std::size_t mass_cost() const override { return 1 + kept_rounds(); }

 private:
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
  double play(const Round& round) override;
  void inherit(const Births& births) override;
  void drop(Ids) override { peak_ = 0; }
  void write_regrets(std::size_t first, std::size_t count, double* out) const override;
  void write_bounds(double* out) const override;
  void archive_state(Archive& archive) override;

  void add_regrets(const Values& losses, double paid);
  std::size_t kept_rounds() const { return tracking_ ? rounds() : 0; }
  void archive_history(Archive& archive);

  bool tracking_;
  std::size_t founders_;  // 0 once a child has taken a place.
  Sums now_;

  // The sums as they stood after each round, then spares. The sleeping copy that woke at that
  // moment has the differences from them, so they are never written again.
  std::vector<Sums> history_;

  // The last round's largest exponent. An exponent moves by at most about 1 in a round, so this
  // keeps the masses in range without a pass to find the present largest.
  double shift_ = 0;

  // The present largest, as far as `masses` has been asked. Every round asks for all.
  mutable std::atomic<double> peak_ = 0;
};

}  // namespace hedgerow
