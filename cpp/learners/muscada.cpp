#include "learners/muscada.hpp"

#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

using muscada_clock::Point;
using muscada_clock::row_terms;
using muscada_clock::rows;
using muscada_clock::Sums;
using simd::Vec;

// e^z - 1 for |z| <= 1, within a relative 3e-14: Taylor's series for z / 4, doubled twice.
HEDGEROW_INLINE Vec small_expm1(Vec z) {
  const Vec t = z * 0.25, t2 = t * t;
  Vec even = t2 * (1.0 / 3628800) + 1.0 / 40320, odd = t2 * (1.0 / 362880) + 1.0 / 5040;
  even = even * t2 + 1.0 / 720, odd = odd * t2 + 1.0 / 120;
  even = even * t2 + 1.0 / 24, odd = odd * t2 + 1.0 / 6;
  const Vec quarter = (odd * t + (even * t2 + 0.5)) * t2 + t;
  const Vec half = quarter * (quarter + 2);
  return half * (half + 2);
}

// One vector of experts between the stages of a pass.
struct Held {
  Vec before, after;  // ln w and ln w', which become w and w'.
  Vec z, loss, hint, rate, temperature, g2;
};

// Sums::moment, lane by lane.
class MomentTracker {
 public:
  HEDGEROW_INLINE void see(std::span<const Held> batch) {
    if constexpr (simd::lanes == 8) return see_rows<0, rows>(batch);
    // With 16 registers, the sums of only a few rows fit at a time.
    see_rows<0, 1>(batch);
    see_rows<1, 2>(batch);
    see_rows<2, 3>(batch);
    see_rows<3, rows>(batch);
  }

  HEDGEROW_INLINE void write(Sums& sums) const {
#pragma GCC unroll 9
    for (std::size_t j = 0; j < rows; ++j) {
#pragma GCC unroll 9
      for (std::size_t i = 0; i < columns; ++i) {
        if (i < row_terms[j] && i + j > 0) sums.moment[j][i] = simd::sum(moment_[j][i]);
      }
    }
  }

 private:
  template <std::size_t First, std::size_t End>
  HEDGEROW_INLINE void see_rows(std::span<const Held> batch) {
    for (const Held& held : batch) {
      const Vec r = held.rate, r2 = r * r, r3 = r2 * r, r4 = r2 * r2;
      const Vec rate_power[] = {held.temperature, simd::splat(1), r, r2, r3, r4};
      Vec weight = held.after;
#pragma GCC unroll 9
      for (std::size_t j = 0; j < End; ++j, weight *= held.g2) {
#pragma GCC unroll 9
        for (std::size_t i = 0; i < columns; ++i) {
          if (j < First || i >= row_terms[j] || i + j == 0) continue;
          moment_[j][i] += i < 6 ? weight * rate_power[i] : weight * r3 * rate_power[i - 3];
        }
      }
    }
  }

  static constexpr std::size_t columns = row_terms[0];
  Vec moment_[rows][columns]{};
};

}  // namespace

Muscada::Muscada(const Values& scales, const Values* prior, double center, bool clip)
    : MultiScale(scales, prior, center, clip) {
  const double smallest = least_of(columns(0).scale, size());
  start(prior, [=](double scale) { return smallest / scale; }, 0.5);
}

template <class Loss>
[[gnu::flatten]] Sums Muscada::read_chunk(const Loss* losses, std::size_t first, std::size_t count,
                                          Point point) const {
  using namespace simd;
  using normaliser::absent;
  const Columns from = columns(first);
  const ScaleRange limits = MultiScale::limits();
  const Shift shift = played();
  const double c = point.shift.minus(shift);
  // An expert counts by its weight times its scale.
  const double floor = normaliser::negligible - limits.log_ratio();

  Held held[normaliser::batch];
  Vec mass{}, paid{}, expected{}, change{}, max_g2{}, refusals{}, reach = splat(infinity);
  MomentTracker moments;

  const auto stage = [&](auto at, std::size_t slot) {
    const Lanes experts = from.load(at);
    const Vec given = at.keep(at.load(losses), limits.center());
    limits.screen(given, experts.scale, refusals);
    const Vec loss = limits.inner(given, experts.scale);
    const Vec g = experts.scale * experts.rate, g2 = g * g, temperature = 1 / experts.rate;
    const Vec step = loss + experts.scale * g * point.dv;
    const Vec before = at.keep(experts.exponent(shift, experts.hint), absent);
    const Vec after = at.keep(experts.exponent(point.shift, step), absent);
    const Vec z = experts.rate * ((experts.hint - c) - step);
    reach = min(reach, normaliser::reach_of(after, temperature));
    max_g2 = max(max_g2, g2);
    held[slot] = {before, after, z, loss, experts.hint, experts.rate, temperature, g2};
    return max(before, after);
  };
  normaliser::for_batches(count, floor, stage, [&](std::size_t slots) {
    for (std::size_t k = 0; k < slots; ++k) {
      held[k].before = normaliser::weight(held[k].before, floor);
    }
    for (std::size_t k = 0; k < slots; ++k) {
      const Vec z = held[k].z, before = held[k].before;
      Vec gain = before * small_expm1(z), after = before + gain;
      // A large step starts from the log: an expert can return from underflow in one round.
      if (const Mask large = abs(z) > 1.0; any(large)) {
        after = large ? normaliser::weight(held[k].after, floor) : after;
        gain = large ? after - before : gain;
      }
      mass += before;
      paid += before * held[k].loss;
      expected += before * held[k].hint;
      change += gain * held[k].temperature;
      held[k].after = after;
    }
    moments.see({held, slots});
  });

  Sums sums{.mass = sum(mass),
            .paid = sum(paid),
            .surprise = sum(paid - expected),
            .change = sum(change),
            .reach = least(reach),
            .max_g2 = greatest(max_g2),
            .admitted = !any(refusals != 0.0)};
  moments.write(sums);
  return sums;
}

Sums Muscada::read_round(const Values& losses, Point point) {
  count_pass();
  const auto read = [&](std::size_t first, std::size_t count) {
    return losses.slice(first, count).visit([&](const auto* chunk) {
      return read_chunk(chunk, first, count, point);
    });
  };
  const auto merge = [](Sums earlier, const Sums& later) { return earlier.merge(later), earlier; };
  return reduce_chunks(size(), read, merge, 4);
}

// The best c for a given dv makes the next weights, at the old rates, sum to 1.
Shift Muscada::minimise(const Values& losses, Point point) {
  return normalise(point.shift, [&](Shift shift, std::size_t first, std::size_t count) {
    alignas(64) double scratch[chunk_size];
    const double* chunk = losses.slice(first, count).as_doubles(scratch);
    const auto term = [chunk, shift, point, limits = this->limits(),
                       from = columns(first)](auto at) {
      const Lanes experts = from.load(at);
      const Vec step = limits.inner(at.load(chunk), experts.scale) +
                       experts.scale * (experts.scale * experts.rate) * point.dv;
      return normaliser::Term{experts.exponent(shift, step), experts.rate};
    };
    return normaliser::gather(count, 1, term);
  });
}

double Muscada::play(const Round& round) {
  const Values& losses = round.losses;
  prepare_masses();
  const Shift shift = played();
  const Point guess{shift.moved(usual_c_), usual_dv_};
  const Sums sums = read_round(losses, guess);
  check_round(sums.admitted, round);
  const auto [point, smooth] = muscada_clock::solve(
      shift, clock(), guess, sums, [&](Point trial) { return read_round(losses, trial); },
      [&](Point trial) { return minimise(losses, trial); });

  const double dv = point.dv;
  clock_.add(dv);
  const auto retune = [dv, twice_v = 2 * clock()](const Lanes& experts) {
    const Vec c = 1 - experts.log_prior;
    // 1 / (s sqrt(4 + 2 v / c)), with one division.
    const Vec rate = c / (experts.scale * simd::sqrt(c * (4 * c + twice_v)));
    return Retuned{experts.scale * (experts.scale * experts.rate) * dv,
                   simd::min(rate, experts.rate)};
  };
  const double paid = commit(round, sums.paid / sums.mass, point.shift.moved(drift_ * dv), retune);

  usual_c_ = smooth ? usual_c_ + (point.shift.minus(shift) - usual_c_) / 4 : 0;
  usual_dv_ += (std::min(dv, 1.0) - usual_dv_) / 2;
  drift_ = smooth && dv > 1e-6 ? anchor().minus(point.shift) / dv : 0;
  return paid;
}

void Muscada::drop(Ids ids) {
  for (const std::int64_t id : ids) {
    const Columns expert = columns(static_cast<std::size_t>(id));
    retired_cost_ += std::exp(*expert.log_prior) / *expert.rate;
  }
  MultiScale::drop(ids);
}

void Muscada::write_bounds(double* out) const {
  const auto prior_cost = [&](std::size_t first, std::size_t count) {
    Vec total{};
    simd::for_vectors(count, [&, from = columns(first)](auto at) {
      const Lanes experts = from.load(at);
      total += at.keep(simd::exp(experts.log_prior) / experts.rate);
    });
    return simd::sum(total);
  };
  const double shared = retired_cost_ + reduce_chunks(size(), prior_cost, std::plus<>());
  for_chunks(size(), [&, unit = limits().unit()](std::size_t first, std::size_t count) {
    simd::for_vectors(count, [&, from = columns(first)](auto at) {
      const Lanes experts = from.load(at);
      at.store(out + first, (experts.margin - experts.log_prior / experts.rate + shared) * unit);
    });
  });
}

void Muscada::archive_state(Archive& archive) {
  MultiScale::archive_state(archive);
  archive.field("clock", clock_);
  archive.field("usual_c", usual_c_);
  archive.field("usual_dv", usual_dv_);
  archive.field("drift", drift_);
  archive.field("retired_cost", retired_cost_);
  archive.require(retired_cost_ >= 0 && retired_cost_ < 1e60, "the bound is invalid");
  archive.require(clock() >= 0 && clock() < 1e30, "the clock is invalid");
  archive.require(usual_dv_ >= 0 && usual_dv_ <= 1 && std::abs(usual_c_) + std::abs(drift_) < 1e40,
                  "a warm start is invalid");
}

}  // namespace hedgerow
