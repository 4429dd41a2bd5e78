#pragma once

#include "learners/learner.hpp"
#include "learners/scale_range.hpp"
#include "numerics/normaliser_pass.hpp"

namespace hedgerow {

// Weights u_k exp(-eta_k (L_k + mu_k + h_k + lambda)), with the lambda that makes them sum to 1.
// Children split their parent's u. A subclass chooses u, and how eta and mu move: it reads the
// round first, and then calls `commit`, which cannot fail. The masses are the weights themselves.
class MultiScale : public Learner {
 public:
  // A guess h at the coming round's losses. It replaces an earlier one, and lasts for one round.
  virtual void set_hint(const Values& hint);
  void clear_hint();

  // Everything below is in the user's unit; L and lambda are measured from the centre.
  double lambda();
  double center() const { return limits_.center(); }
  void set_center(double center) { limits_.set_center(center); }
  void scales(double* out) const { convert(scales_, limits_.unit(), out); }
  void margins(double* out) const { convert(margins_, limits_.unit(), out); }  // mu
  void rates(double* out) const { convert(rates_, 1 / limits_.unit(), out); }  // eta

  // Passes over the experts made by rounds and hints since this object was made. Not saved.
  std::size_t passes() const { return passes_; }

  void prepare_masses() override;
  void masses(std::size_t first, std::size_t count, double* out) const override;
  double depths(std::size_t first, std::size_t count, double* out) const override;
  bool masses_hold_priors() const override { return true; }

 protected:
  // One vector of experts, in the inner unit.
  struct Lanes {
    simd::Vec scale, log_prior, rate, total, margin, hint;

    // ln w, were `extra` added to the totals in place of the hint. The order of the sum matters:
    // see Shift.
    HEDGEROW_INLINE simd::Vec exponent(Shift shift, simd::Vec extra) const {
      return log_prior - rate * (((total + shift.base) + (margin + extra)) + shift.offset);
    }
  };

  // The state from one expert on. Kernels hold it by value, which keeps it in registers.
  struct Columns {
    const double *scale, *log_prior, *rate, *total, *margin, *hint;  // `hint` may be null.

    HEDGEROW_INLINE Lanes load(auto at) const {
      return {at.load(scale, scale[0]), at.load(log_prior), at.load(rate, rate[0]),
              at.load(total),           at.load(margin),    hint ? at.load(hint) : simd::Vec{}};
    }
  };

  // What a round does to one vector of experts.
  struct Retuned {
    simd::Vec margin_step, rate;
  };

  MultiScale(const Values& scales, const Values* prior, double center, bool clip);

  // The ln u of an expert without weight: no total can bring it back, and its square is finite.
  static constexpr double no_prior = -1e100;

  // Ends a subclass's constructor: u_k = prior share * tilt(s_k), and eta_k = scaled_rate / s_k.
  void start(const Values* prior, FunctionRef<double(double)> tilt, double scaled_rate);

  const ScaleRange& limits() const { return limits_; }
  Columns columns(std::size_t first) const;
  Shift played() const { return *shift_; }  // After prepare_masses.
  void count_pass() { ++passes_; }

  // Throws for a loss that the subclass's pass did not admit, or for a child's.
  void check_round(bool admitted, const Round& round) const;

  // The lambda that normalises the terms of chunk(first, count) -> Moments at each trial Shift.
  template <class Chunk>
  Shift normalise(Shift guess, const Chunk& chunk) {
    const auto pass = [&](Shift shift) {
      return gather([&](std::size_t first, std::size_t n) { return chunk(shift, first, n); });
    };
    return normaliser::solve(guess, pass(guess), series_unit_, pass);
  }

  // Adds the losses, applies retune(Lanes) -> Retuned, and looks for the next lambda near `guess`.
  // `paid` is in the inner unit; the result is in the user's.
  template <class Retune>
  double commit(const Round& round, double paid, Shift guess, const Retune& retune);

  // The lambda of the coming round without a hint, or a guess at it.
  Shift anchor() const { return anchor_; }

  void reserve(std::size_t experts, std::size_t rounds) override;
  std::optional<double> pay(const Values& losses, const Values* awake) override;  // Refuses.
  std::optional<double> idle_loss(const Values&) const override { return center(); }
  void inherit(const Births& births) override;
  void drop(Ids ids) override;
  void write_regrets(std::size_t first, std::size_t count, double* out) const override;
  void check(const Values& losses) const override { limits_.check("loss", losses, scales_.data()); }
  void archive_state(Archive& archive) override;

  double series_unit_ = 1;  // Brings s eta to 1 or below, where a subclass lets it grow.

 private:
  template <class Chunk>
  normaliser::Moments gather(const Chunk& chunk);

  normaliser::Moments moments_at(Shift shift);
  Shift solve_from(Shift guess, const normaliser::Moments& moments);
  void split(const Births& births);
  void take_hint(const Values& hint);
  void convert(const Buffer<>& column, double factor, double* out) const;

  Buffer<> scales_;
  ScaleRange limits_;
  // What rounding takes from a total goes to its margin, so that their sum is compensated for free.
  Buffer<> log_priors_, rates_, totals_, margins_;
  Buffer<> hints_;  // Empty unless a hint is pending.
  CompensatedSum<> paid_;

  Shift anchor_;
  std::optional<Shift> shift_;  // The coming round's lambda, once found.
  double hint_shift_ = 0;       // What the last hint added to lambda.

  Buffer<normaliser::Moments> chunk_moments_;  // Held so that a commit needs no memory.
  std::size_t passes_ = 0;
};

template <class Chunk>
normaliser::Moments MultiScale::gather(const Chunk& chunk) {
  ++passes_;
  const std::size_t experts = scales_.size();
  if (experts <= chunk_size) return chunk(std::size_t{0}, experts);
  for_chunks(
      experts,
      [&](std::size_t first, std::size_t n) {
        chunk_moments_[first / chunk_size] = chunk(first, n);
      },
      4);
  normaliser::Moments merged;
  for (std::size_t k = 0; k < pieces(experts, chunk_size); ++k) merged.merge(chunk_moments_[k]);
  return merged;
}

template <class Retune>
double MultiScale::commit(const Round& round, double paid, Shift guess, const Retune& retune) {
  // After a hinted round another hint is likely, and then nobody needs the lambda without one.
  const bool solve_now = hints_.size() == 0;
  hints_.resize(0);
  const auto moments = gather([&](std::size_t first, std::size_t count) {
    return round.losses.slice(first, count).visit([&](const auto* chunk) {
      const auto advance = [chunk, guess, retune, range = limits_, from = columns(first),
                            rates = &rates_[first], totals = &totals_[first],
                            margins = &margins_[first]](auto at) {
        Lanes experts = from.load(at);
        const Retuned retuned = retune(experts);
        CompensatedSum<simd::Vec> total{experts.total, retuned.margin_step};
        total.add(range.inner(at.load(chunk), experts.scale));
        at.store(totals, experts.total = total.head);
        at.store(margins, experts.margin += total.tail);
        at.store(rates, experts.rate = retuned.rate);
        return normaliser::Term{experts.exponent(guess, simd::Vec{}), experts.rate};
      };
      if (solve_now) return normaliser::gather(count, series_unit_, advance);
      [count, advance]() __attribute__((flatten)) { simd::for_vectors(count, advance); }();
      return normaliser::Moments{};
    });
  });
  shift_ = solve_now ? std::optional(solve_from(guess, moments)) : std::nullopt;
  anchor_ = shift_.value_or(guess);
  paid_.add(paid);
  split(round.births);
  return limits_.center() + paid * limits_.unit();
}

}  // namespace hedgerow
