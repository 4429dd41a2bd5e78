#pragma once

#include "learners/hedge_tally.hpp"
#include "lifelong/predictor_bank.hpp"

namespace hedgerow {

// Exponential weights for every representation, with all totals in one array. A round reads it and
// writes a spare in the grown layout, so branching needs no room between rows and no extra pass.
class ExponentialBank final : public PredictorBank {
 public:
  explicit ExponentialBank(const HedgeRule& rule) : rule_(rule) {}

  void restart(const Layout& layout) override;
  void play(const Table& losses, const Growth& growth, std::size_t rounds, double* paid) override;
  void branch(const Growth& growth) override;
  void commit() noexcept override;
  void mix(const Table& forecasts, const Layout& layout, std::size_t rounds,
           double* means) override;
  void write_weights(const Layout& layout, std::size_t row, std::size_t rounds, double share,
                     double* out) override;
  void write_log_weights(const Layout& layout, std::size_t row, std::size_t rounds,
                         double* out) override;
  Score score(std::size_t row, std::size_t rounds) const override;
  void archive(Archive& archive, const Layout& layout) override;

 private:
  // A row's state beside its totals, in one cache line. Totals are kept relative to the leader's,
  // and losses to the range's origin.
  struct Tally : HedgeTally {
    using HedgeTally::HedgeTally;
    double bases = 0;  // All that has been taken off every total.
    double paid = 0;
  };

  struct Group;  // The rate and the sweep of each row in a group.

  void make_room(const Layout& layout);
  void sweep_group(const Table& values, const Growth& growth, std::size_t first, std::size_t end,
                   std::size_t rounds, const LossRange& range, bool wants_mass_after, Group& group);
  double settle(const Group& group, std::size_t index, Tally& tally) const;
  bool play_children(const Values& losses, const Growth& growth, std::size_t row);

  HedgeRule rule_;
  Buffer<> totals_, next_totals_;
  Buffer<Tally> tallies_, next_tallies_;
};

}  // namespace hedgerow
