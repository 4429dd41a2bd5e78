#include "learners/ada_normal_hedge.hpp"

#include <functional>

#include "numerics/exp.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

using simd::Vec;

// The Taylor series, within 2 ulp for |x| <= 2/3.
HEDGEROW_INLINE Vec small_sinh(Vec x) {
  const Vec square = x * x;
  Vec series = square * (1.0 / 1307674368000) + 1.0 / 6227020800;
  for (const double factorial : {39916800.0, 362880.0, 5040.0, 120.0, 6.0}) {
    series = series * square + 1 / factorial;
  }
  return series * square * x + x;
}

// F(R + 1, C + 1) - F(R - 1, C + 1) is e^a - e^b, which cancels badly once C is large. Written as
// 2 e^((a + b) / 2) sinh((a - b) / 2) it does not, and |R| <= C keeps (a - b) / 2 within 2/3.
HEDGEROW_INLINE Vec potential_slope(Vec regret, Vec magnitude, double shift, Vec& peak) {
  const Vec above = simd::max(regret + 1.0, Vec{}), below = simd::max(regret - 1.0, Vec{});
  const Vec scale = (1.0 / 6) / (magnitude + 1.0);
  const Vec exponent = (above * above + below * below) * scale;
  peak = simd::max(peak, exponent);
  return simd::exp_unchecked(exponent - shift) *
         small_sinh(simd::min(above, simd::splat(2)) * (above + below) * scale);
}

void check_history_limit(std::size_t experts, std::size_t rounds) {
  if (rounds <= std::min(max_tracked_rounds, max_tracked_expert_rounds / experts)) return;
  throw std::invalid_argument("tracking keeps a copy of each expert for each round, up to " +
                              std::to_string(max_tracked_expert_rounds) + " copies and " +
                              std::to_string(max_tracked_rounds) + " rounds, but this would make " +
                              std::to_string(experts) + " experts times " + std::to_string(rounds) +
                              " rounds; without tracking there is no limit");
}

}  // namespace

AdaNormalHedge::AdaNormalHedge(const Founding& founding, bool tracking)
    : Learner(founding),
      tracking_(tracking),
      founders_(size()),
      now_{{size(), 0.0}, {size(), 0.0}} {}

[[gnu::flatten]] void AdaNormalHedge::masses(std::size_t first, std::size_t count,
                                             double* out) const {
  const double *regrets = &now_.regrets[first], *magnitudes = &now_.magnitudes[first];
  const double* priors = standing().has_weightless() ? standing().priors() + first : nullptr;
  Vec peak{};
  // Nothing bounds the regret against an expert without weight, so it is taken to have none.
  const auto slope = [&, shift = shift_](auto at, Vec regret, Vec magnitude) {
    if (priors) regret = at.load(priors) > 0 ? regret : simd::splat(-1);
    return potential_slope(regret, magnitude, shift, peak);
  };
  simd::for_vectors(
      count, [&](auto at) { at.store(out, slope(at, at.load(regrets, -1), at.load(magnitudes))); });
  for (std::size_t round = 0; round < kept_rounds(); ++round) {
    const double* then = &history_[round].regrets[first];
    const double* magnitudes_then = &history_[round].magnitudes[first];
    const auto first_round = static_cast<double>(round + 2);
    const double prior = 1 / (first_round * first_round);
    simd::for_vectors(count, [&](auto at) {
      at.store(out, at.load(out) + prior * slope(at, at.load(regrets, -1) - at.load(then),
                                                 at.load(magnitudes) - at.load(magnitudes_then)));
    });
  }
  const double highest = simd::greatest(peak);
  for (double seen = peak_; seen < highest && !peak_.compare_exchange_weak(seen, highest);)
    continue;
}

void AdaNormalHedge::add_regrets(const Values& losses, double paid) {
  if (tracking_) history_[rounds()].resize(losses.size);
  for_chunks(losses.size, [&](std::size_t first, std::size_t count) {
    double *regrets = &now_.regrets[first], *magnitudes = &now_.magnitudes[first];
    losses.slice(first, count).visit([=, range = range()](const auto* chunk) {
      const double per_unit = 1 / range.width();
      simd::for_vectors(count, [&](auto at) {
        const Vec regret = (paid - range.clamp(at.load(chunk))) * per_unit;
        at.store(regrets, at.load(regrets) + regret);
        at.store(magnitudes, at.load(magnitudes) + simd::abs(regret));
      });
    });
    if (!tracking_) return;
    std::copy_n(regrets, count, &history_[rounds()].regrets[first]);
    std::copy_n(magnitudes, count, &history_[rounds()].magnitudes[first]);
  });
}

double AdaNormalHedge::play(const Round& round) {
  const double paid = checked_payment(round);
  inherit(round.births);
  add_regrets(round.losses, paid);
  shift_ = peak_.load(std::memory_order_relaxed);
  peak_.store(0, std::memory_order_relaxed);
  return paid;
}

void AdaNormalHedge::inherit(const Births& births) {
  if (births.empty()) return;
  if (!births.places.empty()) founders_ = 0;
  const auto copy_within = [&](Sums& sums) {
    births.copy(sums.regrets);
    births.copy(sums.magnitudes);
  };
  copy_within(now_);
  for (Sums& sums : std::span(history_).first(kept_rounds())) copy_within(sums);
}

void AdaNormalHedge::reserve(std::size_t experts, std::size_t rounds) {
  if (tracking_) {
    check_history_limit(experts, rounds);
    if (history_.size() < rounds) history_.resize(rounds);
    const std::size_t first = experts > size() ? 0 : kept_rounds();
    for (std::size_t round = first; round < rounds; ++round) history_[round].reserve(experts);
  }
  now_.reserve(experts);
}

void AdaNormalHedge::write_regrets(std::size_t first, std::size_t count, double* out) const {
  for (std::size_t i = 0; i < count; ++i) out[i] = now_.regrets[first + i] * range().width();
}

// The mean of F(R, C) under the prior stays below 5/2 + 3/2 ln(1 + T). Copying breaks that
// argument, and the tracking form's prior would need its own.
void AdaNormalHedge::write_bounds(double* out) const {
  if (tracking_ || size() > founders_) return Learner::write_bounds(out);
  const double mean = 2.5 + 1.5 * std::log1p(static_cast<double>(rounds()));
  const double common = std::log(mean * standing().sum());
  for (std::size_t i = 0; i < size(); ++i) {
    const double exponent = standing().priors() ? common - std::log(standing().prior(i)) : common;
    out[i] = std::sqrt(3 * now_.magnitudes[i] * exponent) * range().width();
  }
}

void AdaNormalHedge::archive_history(Archive& archive) {
  check_history_limit(size(), rounds());
  for (const auto& [name, member] : {std::pair{"past_regrets", &Sums::regrets},
                                     std::pair{"past_magnitudes", &Sums::magnitudes}}) {
    Buffer<> table(archive.loading() ? 0 : rounds() * size());
    for (std::size_t round = 0; round < rounds() && !archive.loading(); ++round) {
      std::ranges::copy(history_[round].*member, &table[round * size()]);
    }
    archive.field(name, table, rounds() * size());
    if (!archive.loading()) continue;
    history_.resize(rounds());
    for (std::size_t round = 0; round < rounds(); ++round) {
      history_[round].resize(size());
      std::copy_n(&table[round * size()], size(), (history_[round].*member).data());
    }
  }
}

void AdaNormalHedge::archive_state(Archive& archive) {
  archive.field("regrets", now_.regrets, size());
  archive.field("magnitudes", now_.magnitudes, size());
  archive.field("shift", shift_);
  archive.field("founders", founders_);
  if (tracking_) archive_history(archive);
  if (!archive.loading()) return;
  const auto chunk_mass = [&](std::size_t first, std::size_t count) {
    alignas(64) double chunk[chunk_size];
    masses(first, count, chunk);
    return least_of(chunk, count) >= 0 ? sum_of(chunk, count) : NAN;
  };
  const double mass = reduce_chunks(size(), chunk_mass, std::plus<>());
  archive.require(std::isfinite(mass), "the weights are invalid");
}

}  // namespace hedgerow
