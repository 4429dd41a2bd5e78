#include "learners/ada_normal_hedge.hpp"

#include <functional>

#include "numerics/exp.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

using simd::Vec;

// Masses are made a block at a time, so that the losses arrive from memory meanwhile.
constexpr std::size_t block_size = 512;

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

struct AdaNormalHedge::Survey {
  double mass, weighted_loss, peak;
  Extent losses;
};

AdaNormalHedge::AdaNormalHedge(std::size_t experts, bool tracking, const LossRange& range)
    : Learner(experts),
      range_(range),
      tracking_(tracking),
      founders_(experts),
      now_{{experts, 0.0}, {experts, 0.0}} {}

// Returns the largest exponent that it met.
[[gnu::flatten]] double AdaNormalHedge::write_masses(std::size_t first, std::size_t count,
                                                     double* out) const {
  const double *regrets = &now_.regrets[first], *magnitudes = &now_.magnitudes[first],
               shift = shift_;
  Vec peak{};
  simd::for_vectors(count, [&](auto at) {
    at.store(out, potential_slope(at.load(regrets, -1), at.load(magnitudes), shift, peak));
  });
  for (std::size_t round = 0; round < kept_rounds(); ++round) {
    const double* then = &history_[round].regrets[first];
    const double* magnitudes_then = &history_[round].magnitudes[first];
    const auto first_round = static_cast<double>(round + 2);
    const double prior = 1 / (first_round * first_round);
    simd::for_vectors(count, [&](auto at) {
      const Vec slope =
          potential_slope(at.load(regrets, -1) - at.load(then),
                          at.load(magnitudes) - at.load(magnitudes_then), shift, peak);
      at.store(out, at.load(out) + prior * slope);
    });
  }
  return simd::greatest(peak);
}

void AdaNormalHedge::masses(std::size_t first, std::size_t count, double* out) const {
  write_masses(first, count, out);
}

AdaNormalHedge::Survey AdaNormalHedge::survey(const Values& losses) const {
  const std::size_t step = tracking_ ? chunk_size : block_size;  // History reads best in long runs.
  const auto weigh = [&](std::size_t first, std::size_t count) {
    return losses.slice(first, count).visit([&, range = range_](const auto* chunk) {
      Vec mass{}, weighted{};
      double peak = 0;
      ExtentTracker tracker;
      for (std::size_t done = 0; done < count; done += step) {
        const std::size_t length = std::min(step, count - done);
        alignas(64) double block[chunk_size];
        peak = std::max(peak, write_masses(first + done, length, block));
        simd::for_vectors(length, [&](auto at) {
          const Vec raw = at.load(chunk + done, chunk[0]);
          tracker.see(raw);
          mass += at.load(block);
          weighted += at.load(block) * (range.clamp(raw) - range.origin());
        });
      }
      return Survey{simd::sum(mass), simd::sum(weighted), peak, tracker.extent()};
    });
  };
  const auto merge = [](const Survey& a, const Survey& b) {
    return Survey{a.mass + b.mass, a.weighted_loss + b.weighted_loss, std::max(a.peak, b.peak),
                  a.losses.merged(b.losses)};
  };
  return reduce_chunks(size(), weigh, merge, 1 + kept_rounds());
}

void AdaNormalHedge::add_regrets(const Values& losses, double paid) {
  if (tracking_) history_[rounds()].resize(losses.size);
  for_chunks(losses.size, [&](std::size_t first, std::size_t count) {
    double *regrets = &now_.regrets[first], *magnitudes = &now_.magnitudes[first];
    losses.slice(first, count).visit([=, range = range_](const auto* chunk) {
      const double per_unit = 1 / range.width();
      simd::for_vectors(count, [&](auto at) {
        const Vec regret = (paid - (range.clamp(at.load(chunk)) - range.origin())) * per_unit;
        at.store(regrets, at.load(regrets) + regret);
        at.store(magnitudes, at.load(magnitudes) + simd::abs(regret));
      });
    });
    if (!tracking_) return;
    std::copy_n(regrets, count, &history_[rounds()].regrets[first]);
    std::copy_n(magnitudes, count, &history_[rounds()].magnitudes[first]);
  });
}

double AdaNormalHedge::play(const Values& losses, Ids parents) {
  const Survey round = survey(losses);
  if (!range_.admits(round.losses.merged(extent_of(losses.slice(size(), parents.size()))))) {
    range_.refuse(losses);
  }
  const double origin = range_.origin();
  const double paid =
      std::clamp(round.weighted_loss / round.mass, range_.clamp(round.losses.lowest) - origin,
                 range_.clamp(round.losses.highest) - origin);
  inherit(parents);
  add_regrets(losses, paid);
  shift_ = round.peak;
  return range_.clamp(paid + origin);
}

// A tracking round costs as much as all its copies, so the usual stride between polls is too long.
void AdaNormalHedge::play_rows(const Matrix& losses, double* paid, Poll poll) {
  if (!tracking_) return Learner::play_rows(losses, paid, poll);
  for (std::size_t row = 0; row < losses.rows; ++row) {
    if (!range_.admits(extent_of(losses.row(row)))) range_.refuse(losses.row(row), row);
  }
  for (std::size_t row = 0; row < losses.rows && poll(row); ++row) {
    record(paid[row] = play(losses.row(row), {}));
  }
}

void AdaNormalHedge::inherit(Ids parents) {
  if (parents.empty()) return;
  const auto copy_within = [&](Sums& sums) {
    sums.resize(size() + parents.size());
    copy_to_children(sums.regrets.data(), size(), parents);
    copy_to_children(sums.magnitudes.data(), size(), parents);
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

void AdaNormalHedge::regret(double* out) const {
  for (std::size_t i = 0; i < size(); ++i) out[i] = now_.regrets[i] * range_.width();
}

// The mean of F(R, C) over the experts stays below 5/2 + 3/2 ln(1 + T). Copying breaks that
// argument, and the tracking form's prior would need its own.
void AdaNormalHedge::regret_bound(double* out) const {
  if (tracking_ || size() > founders_) {
    return Learner::regret_bound(out);
  }
  const double mean = 2.5 + 1.5 * std::log1p(static_cast<double>(rounds()));
  const double exponent = std::log(mean * static_cast<double>(size()));
  for (std::size_t i = 0; i < size(); ++i) {
    out[i] = std::sqrt(3 * now_.magnitudes[i] * exponent) * range_.width();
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
    write_masses(first, count, chunk);
    return least_of(chunk, count) >= 0 ? sum_of(chunk, count) : NAN;
  };
  const double mass = reduce_chunks(size(), chunk_mass, std::plus<>());
  archive.require(std::isfinite(mass) && mass > 0, "the weights are invalid");
}

}  // namespace hedgerow
