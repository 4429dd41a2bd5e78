#pragma once

#include "learners/regret_learner.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {

// Gaillard, Stoltz and van Erven's polynomial weights with one rate an expert: the masses are
// max(R + head_start * B, 0) / (V + B^2), with R the sum of regrets, V of their squares, and B the
// largest. A head start keeps the first rounds from dropping experts on little evidence.
class MLPoly final : public RegretLearner {
 public:
  MLPoly(const Founding& founding, double forgetting, double head_start = 0)
      : RegretLearner(founding, forgetting, {{"sums", 1}, {"squares", 2}}),
        head_start_(head_start) {}

  [[gnu::flatten]] void masses(std::size_t first, std::size_t count, double* out) const override {
    using namespace simd;
    if (uniform_) return void(std::fill_n(out, padded(count), 1.0));
    const double* sums = column(0) + first;
    const double* squares = column(1) + first;
    const double bound = peak(), start = head_start_ * bound;
    const auto write = [&](auto at) {
      store(out + at.index,
            max(at.load(sums) + start, Vec{}) * bound / (at.load(squares) + bound * bound));
    };
    // From the start of a vector, the padding lets even the last be read whole.
    if (first % lanes) return for_vectors(count, write);
    for_padded(count, [&](std::size_t k) { write(Whole{k}); });
  }

 private:
  [[gnu::flatten]] double step_chunk(const double* regrets, std::size_t first, std::size_t count) {
    using namespace simd;
    double* const sums = column(0);
    double* const squares = column(1);
    const double unit = scale(), kept = memory();
    Vec best = splat(-infinity);
    const auto add = [&](std::size_t k) {
      const Vec regret = load(regrets + k) * unit;
      const Vec total = (load(sums + k) * kept - floor) + regret;
      store(sums + k, total);
      store(squares + k, (load(squares + k) * kept + floor) + regret * regret);
      return total;
    };
    // Whole vectors even at the end: a partial store would stall the load that follows it.
    for_vectors(count,
                [&](auto at) { best = max(best, at.keep(add(first + at.index), -infinity)); });
    return greatest(best);
  }

  void step(const double* regrets, std::size_t count, double) override {
    note_best(reduce_chunks(
        count, [&](std::size_t first, std::size_t n) { return step_chunk(regrets, first, n); },
        greater));
  }

  void refresh(std::size_t count) override { note_best(greatest_of(column(0), count)); }

  // A sum that has faded this far counts as 0, so that the masses cannot all underflow.
  void note_best(double best) { uniform_ = !(best + head_start_ * peak() > 0x1p-500); }

  double head_start_;
  bool uniform_ = true;
};

}  // namespace hedgerow
