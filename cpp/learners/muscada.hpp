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
  explicit Muscada(const Values& scales, const std::optional<Values>& prior = {}, double center = 0,
                   bool clip = false);

  double clock() const { return clock_.value(); }  // v
  void regret_bound(double* out) const override;

 private:
  double play(const Values& losses, Ids parents) override;
  void archive_state(Archive& archive) override;

  muscada_clock::Sums read_round(const Values& losses, muscada_clock::Point point);
  Shift minimise(const Values& losses, muscada_clock::Point point);

  template <class Loss>
  muscada_clock::Sums read_chunk(const Loss* losses, std::size_t first, std::size_t count,
                                 muscada_clock::Point point) const;

  CompensatedSum<> clock_;

  // Warm starts: running means of c and dv, and what lower rates last added to lambda per unit of
  // v.
  double usual_c_ = 0, usual_dv_ = 0.1, drift_ = 0;
};

}  // namespace hedgerow
