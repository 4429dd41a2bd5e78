#pragma once

#include "learners/loss_range.hpp"
#include "learners/standing.hpp"

namespace hedgerow {

// Makes a row dense: an expert that is asleep or retired loses `loss`, and one that is partly awake
// loses something between. If that is what the mixture of the others pays, any learner pays it too
// on the dense row, and the absent gain no regret. So sleeping needs no proof of its own.
// A value that the range does not admit passes unchanged, for the learner to refuse.
class StandIn final : public Filter {
 public:
  // The row may go on past `experts` and past `awake`: those children are awake.
  StandIn(const Standing& standing, std::size_t experts, const Values* awake,
          const LossRange& range, double loss)
      : retired_(standing.final_regrets()),
        experts_(experts),
        awake_(awake),
        range_(range),
        loss_(loss) {}

  [[gnu::flatten]] void apply(std::size_t first, std::size_t count, const double* in,
                              double* out) const override {
    using namespace simd;
    const auto overlap = [&](std::size_t end) {
      return std::min(count, end - std::min(end, first));
    };
    const Vec stand_in = splat(loss_);
    const std::size_t given = awake_ ? overlap(awake_->size) : 0;
    if (given) {
      alignas(64) double scratch[chunk_size];
      const double* levels = awake_->slice(first, given).as_doubles(scratch);
      for_vectors(given, [&, range = range_](auto at) {
        const Vec level = at.load(levels), value = at.load(in);
        const Vec between = stand_in + level * (range.clamp(value) - stand_in);
        at.store(out, level > 0 ? ((level < 1) & range.admits(value) ? between : value) : stand_in);
      });
    }
    const std::size_t known = retired_ ? overlap(experts_) : 0, done = std::max(given, known);
    const double* rest = given ? out : in;  // If any are given, all the known ones are.
    for_vectors(known, [&, regrets = retired_ + (known ? first : 0)](auto at) {
      at.store(out, at.load(regrets) < infinity ? stand_in : at.load(rest));
    });
    if (in != out) std::copy(in + done, in + count, out + done);
  }

 private:
  const double* retired_;
  std::size_t experts_;
  const Values* awake_;
  LossRange range_;
  double loss_;
};

}  // namespace hedgerow
