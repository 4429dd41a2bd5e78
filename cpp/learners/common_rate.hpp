// The two multi-scale learners that Koolen's talk states in closed form. Both have the prior for u
// and rates eta_k = g / s_k with one g for all. Neither has a regret bound.
#pragma once

#include "learners/multi_scale.hpp"

namespace hedgerow {

class CommonRate : public MultiScale {
 protected:
  struct Reading {
    double paid;      // In the inner unit.
    double mean;      // Of the losses under weights w~ proportional to w / s.
    double variance;  // Under w~, over <w~, s^2>. Exactly 0 if all losses are equal.
  };

  CommonRate(const Values& scales, const Values* prior, double center, bool clip,
             double scaled_rate);

  // ln K for the K experts at the start. One expert counts as two, since it may yet branch.
  static double log_count(std::size_t experts);

  // Checks the losses, and changes nothing.
  Reading read_round(const Round& round);

  void archive_state(Archive& archive) override;

 private:
  void inherit(const Births& births) override;
  void drop(Ids ids) override;
  void find_smallest();

  std::size_t smallest_ = 0;  // The first with the smallest scale, of those with weight.
};

// The talk's follow-the-regularised-leader: fixed rates for a known number of rounds.
class MultiScaleHedge final : public CommonRate {
 public:
  MultiScaleHedge(const Values& scales, const Values* prior, std::size_t horizon, double center,
                  bool clip);

 private:
  double play(const Round& round) override;
  void archive_state(Archive& archive) override;

  double usual_step_ = 0;  // Warm start: lambda's last step, less the part that the mean explains.
};

// The talk's "Main Result" slide to the letter.
class ClosedFormMuscada final : public CommonRate {
 public:
  ClosedFormMuscada(const Values& scales, const Values* prior, double center, bool clip);

  double clock() const { return clock_; }      // v
  void set_hint(const Values& hint) override;  // Always refuses: the slide has no hints.

 private:
  double play(const Round& round) override;
  void archive_state(Archive& archive) override;

  double log_count_;
  double clock_ = 0;
};

}  // namespace hedgerow
