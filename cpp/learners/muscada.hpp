#pragma once

#include "learners/multi_scale.hpp"
#include "learners/muscada_clock.hpp"

namespace hedgerow {

// Multi-scale learning with a regret bound at each expert's own scale, after Koolen's talk
// "Luckiness in Multi-Scale Online Learning". docs/muscada.md states the algorithm and its proof.
// A round is usually two passes: one reads the losses and finds the clock's step, one commits.
class Muscada final : public MultiScale {
 public:
  // Without a prior, it is uniform.
  explicit Muscada(const Values& scales, const Values* prior = nullptr, double center = 0,
                   bool clip = false);

  double clock() const { return clock_.value(); }  // v

 private:
  double play(const Round& round) override;
  void drop(Ids ids) override;
  void write_bounds(double* out) const override;
  void archive_state(Archive& archive) override;

  muscada_clock::Sums read_round(const Values& losses, muscada_clock::Point point);
  Shift minimise(const Values& losses, muscada_clock::Point point);

  template <class Loss>
  muscada_clock::Sums read_chunk(const Loss* losses, std::size_t first, std::size_t count,
                                 muscada_clock::Point point) const;

  CompensatedSum<> clock_;
  double retired_cost_ = 0;  // The sum of u / eta over the retired, as it stood when they left.

  // Warm starts: running means of c and dv, and what lower rates last added to lambda per unit of
  // v.
  double usual_c_ = 0, usual_dv_ = 0.1, drift_ = 0;
};

}  // namespace hedgerow
