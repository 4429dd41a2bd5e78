// One round of exponential weights in one pass: check, weigh, sum, add, and find the next leader.
#pragma once

#include "learners/hedge.hpp"
#include "numerics/log_sum_exp.hpp"

namespace hedgerow {

// The most rounds between two takings of the least total off all totals.
inline constexpr std::size_t rounds_in_a_tile = 1024;

// What a round over some of the experts contributes to the whole. Totals are sums of clamped losses
// less the range's origin. Vectors, threads and machines all merge these.
struct Sweep {
  ShiftedSum before;     // Of the totals that the round was played with.
  double weighted_loss;  // The sum of mass * (loss - origin), relative to before.shift.
  ShiftedSum after;      // Of the new totals. The shift is their least; the mass is optional.
  Extent losses;         // Before clamping.

  Sweep merged(const Sweep& other, double rate) const {
    const double lower = std::min(before.shift, other.before.shift);
    const double mine = before.factor_to(lower, rate), theirs = other.before.factor_to(lower, rate);
    return {{lower, before.mass * mine + other.before.mass * theirs},
            weighted_loss * mine + other.weighted_loss * theirs,
            after.mass + other.after.mass > 0
                ? after.merged(other.after, rate)
                : ShiftedSum{std::min(after.shift, other.after.shift), 0},
            losses.merged(other.losses)};
  }

  // The loss paid, less the origin. Rounding never takes it outside the round's losses.
  double paid(const LossRange& range) const {
    return std::clamp(weighted_loss / before.mass, range.clamp(losses.lowest) - range.origin(),
                      range.clamp(losses.highest) - range.origin());
  }

  // -ln(mean of exp(-rate loss) under the weights) / rate, less the origin. Needs after.mass.
  double mix_loss(double rate, double base) const {
    const double rise = after.shift - (before.shift - base);
    return rate == leaders_only ? rise : rise - std::log(after.mass / before.mass) / rate;
  }
};

struct SweepSettings {
  double rate;
  double least;  // No total is smaller.
  double base;   // Taken off every total, which keeps the leaders' small and so precise.
  bool wants_mass_after = false;
  std::ptrdiff_t lookahead = 0;    // Bytes from these losses to those that will be read next.
  const double* priors = nullptr;  // If any. `least` then holds only where the prior is above 0.
};

// Whether nearly all weights seem to have underflowed, so that it pays to test each vector and skip
// its exp. That changes no bit. With eight lanes the exp is as cheap as the memory.
inline bool mostly_vanished(const double* totals, std::size_t count, const simd::Decay& decay,
                            double least) {
  constexpr std::size_t probes = 8, most_alive = 1;
  if (simd::lanes >= 8 || count < 512) return false;
  std::size_t alive = 0;
  for (std::size_t k = 0; k < probes; ++k) {
    alive += !decay.vanishes(simd::load(totals + k * simd::lanes) - least);
  }
  return alive <= most_alive;
}

template <bool clamps, bool has_priors, class T>
[[gnu::flatten]] Sweep sweep_once(const double* totals, double* next, const T* losses,
                                  std::size_t count, const SweepSettings settings,
                                  const LossRange range) {
  using namespace simd;
  const Decay decay(settings.rate);
  const double origin = range.origin();
  const bool skips = mostly_vanished(totals, count, decay, settings.least);
  Vec mass{}, weighted{}, next_least = splat(infinity);
  Vec lowest = splat(infinity), highest = splat(-infinity);
  for_vectors(count, [&](auto at) {
    prefetch(losses + at.index, settings.lookahead);
    const Vec raw = at.load(losses, losses[0]);
    lowest = min(lowest, raw);
    highest = max(highest, raw);
    const Vec loss = (clamps ? range.clamp(raw) : raw) - origin;
    const Vec total = at.load(totals, settings.least);
    const Vec prior = has_priors ? at.load(settings.priors) : splat(1);
    const Vec gap = prior > 0 ? total - settings.least : Vec{};
    const Vec weight = skips && decay.vanishes(gap) ? Vec{} : at.keep(decay(gap)) * prior;
    mass += weight;
    weighted += weight * loss;
    const Vec next_total = total - settings.base + loss;
    at.store(next, next_total);
    next_least = min(next_least, prior > 0 ? at.keep(next_total, infinity) : splat(infinity));
  });
  Sweep result{{settings.least, sum(mass)},
               sum(weighted),
               {least(next_least), 0},
               {least(lowest), greatest(highest)}};
  // A NaN can slip past min and max, but not past the weighted sum.
  if (std::isnan(result.weighted_loss)) result.losses = {NAN, NAN};
  if (settings.wants_mass_after) {
    result.after = shifted_sum(next, count, settings.rate, result.after.shift,
                               has_priors ? settings.priors : nullptr);
  }
  return result;
}

// Writes next = totals - base + losses - origin; `next` may be `totals`. If the range does not
// admit the result's `losses`, then `next` and the sums are meaningless.
template <class T>
Sweep sweep(const double* totals, double* next, const T* losses, std::size_t count,
            const SweepSettings& settings, const LossRange& range) {
  // Clamping is seldom needed, so go without it wherever a second try is possible.
  if (next != totals && !range.clips()) {
    const Sweep unclamped = sweep_once<false, false>(totals, next, losses, count, settings, range);
    if (range.contains(unclamped.losses)) return unclamped;
  }
  return sweep_once<true, false>(totals, next, losses, count, settings, range);
}

// The same for at most one chunk of any values. Neither takes notice of priors.
inline Sweep sweep_chunk(const double* totals, double* next, const Values& losses,
                         const SweepSettings& settings, const LossRange& range) {
  return losses.visit(
      [&](const auto* chunk) { return sweep(totals, next, chunk, losses.size, settings, range); });
}

// The same for any number of experts, with any priors, on threads.
Sweep sweep_row(const double* totals, double* next, const Values& losses, SweepSettings settings,
                const LossRange& range);

// Several rounds at known rates, writing one Sweep a row. Each chunk of totals stays in cache
// through all the rows. `least` and `base` apply to the first row.
void sweep_rows(const double* totals, double* next, const Matrix& losses, const double* rates,
                double least, double base, const LossRange& range, Sweep* out,
                const double* priors = nullptr);

// Writes exp(-rate (total - least)).
[[gnu::flatten]] inline void exponential_masses(const double* totals, std::size_t count,
                                                double rate, double least, double* out) {
  const simd::Decay decay(rate);
  simd::for_vectors(count, [&](auto at) { at.store(out, decay(at.load(totals, least) - least)); });
}

}  // namespace hedgerow
