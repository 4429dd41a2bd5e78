#include "learners/branching_prod.hpp"

#include <array>

namespace hedgerow {
namespace {

constexpr std::size_t max_rates = 64;

// In bytes. The update reads more arrays at once than the processor's own prefetcher follows well.
constexpr std::ptrdiff_t lookahead = 256;

std::size_t rates_after(std::size_t rounds) {
  return static_cast<std::size_t>(std::bit_width(rounds + 1));
}

struct Expectation {
  double mass, weighted_loss;  // Of losses less the range's origin.
  Extent losses;

  Expectation merged(const Expectation& other) const {
    return {mass + other.mass, weighted_loss + other.weighted_loss, losses.merged(other.losses)};
  }
};

template <class T>
[[gnu::flatten]] Expectation expect(const double* masses, const T* losses, std::size_t count,
                                    const LossRange range) {
  using namespace simd;
  const double origin = range.origin();
  Vec mass{}, weighted{};
  ExtentTracker tracker;
  for_vectors(count, [&](auto at) {
    const Vec raw = at.load(losses, losses[0]), weight = at.load(masses);
    tracker.see(raw);
    mass += weight;
    weighted += weight * (range.clamp(raw) - origin);
  });
  return {sum(mass), sum(weighted), tracker.extent()};
}

// weight = floor + kept * weight * (1 + rate * regret), with the regret scaled to [-1, 1].
struct ProdStep {
  double paid, floor, kept;
  std::size_t rates;
};

template <class T>
[[gnu::flatten]] void multiply(double* const* rows, double* masses, double* regrets,
                               const T* losses, std::size_t count, const ProdStep step,
                               const LossRange range) {
  using namespace simd;
  const double scale = step.kept / range.width();
  for_vectors(count, [&](auto at) {
    prefetch<Cache::first>(losses + at.index, lookahead);
    prefetch<Cache::first>(regrets + at.index, lookahead);
    prefetch<Cache::first>(masses + at.index, lookahead);
    const Vec regret = step.paid - range.clamp(at.load(losses));
    at.store(regrets, at.load(regrets) + regret);
    // Rounding must not take the factor at rate 1 below 0.
    const Vec gain = max(regret * scale, splat(-step.kept));
    Vec mass{}, rate = splat(1);
    for (std::size_t j = 0; j < step.rates; ++j, rate *= 0.5) {
      prefetch<Cache::first>(rows[j] + at.index, lookahead);
      const Vec weight = step.floor + at.load(rows[j]) * (step.kept + rate * gain);
      at.store(rows[j], weight);
      mass += rate * weight;
    }
    at.store(masses, mass);
  });
}

}  // namespace

BranchingProd::BranchingProd(std::size_t experts, const LossRange& range)
    : Learner(experts), range_(range), masses_(experts), regrets_(experts), log_splits_(experts) {
  weights_.emplace_back(experts);
  const double uniform = 1 / static_cast<double>(experts);
  for_chunks(experts, [&](std::size_t first, std::size_t count) {
    std::fill_n(&weights_[0][first], count, uniform);
    std::fill_n(&masses_[first], count, uniform);
    std::fill_n(&regrets_[first], count, 0);
    std::fill_n(&log_splits_[first], count, 0);
  });
}

void BranchingProd::reserve(std::size_t experts, std::size_t rounds) {
  if (weights_.size() < rates_after(rounds)) weights_.resize(rates_after(rounds));
  for (Buffer<>& row : weights_) row.reserve(experts);
  for (Buffer<>* values : {&masses_, &regrets_, &log_splits_}) values->reserve(experts);
}

double BranchingProd::expected_loss(const Values& losses) const {
  const Expectation whole = reduce_chunks(
      size(),
      [&](std::size_t first, std::size_t count) {
        return losses.slice(first, count).visit([&](const auto* chunk) {
          return expect(&masses_[first], chunk, count, range_);
        });
      },
      [](const Expectation& a, const Expectation& b) { return a.merged(b); });
  Extent all = whole.losses;
  if (losses.size > size()) all = all.merged(extent_of(losses.slice(size(), losses.size - size())));
  if (!range_.admits(all)) range_.refuse(losses);
  return std::clamp(whole.weighted_loss / whole.mass + range_.origin(),
                    range_.clamp(whole.losses.lowest), range_.clamp(whole.losses.highest));
}

double BranchingProd::play(const Values& losses, Ids parents) {
  const std::size_t rates = rates_after(rounds()), next_rates = rates_after(rounds() + 1);
  const double next_round = static_cast<double>(rounds() + 2);
  const double share = 1 / (next_round * next_round);
  const ProdStep step{expected_loss(losses), share / static_cast<double>(losses.size * next_rates),
                      1 - share, rates};
  const auto update_chunk = [&](std::size_t first, std::size_t count) {
    std::array<double*, max_rates> rows;
    for (std::size_t j = 0; j < rates; ++j) rows[j] = &weights_[j][first];
    losses.slice(first, count).visit([&](const auto* chunk) {
      multiply(rows.data(), &masses_[first], &regrets_[first], chunk, count, step, range_);
    });
  };
  for_chunks(size(), update_chunk, pieces(rates, 4));
  if (!parents.empty()) split(parents, rates);
  if (next_rates > rates) add_rate(rates);
  return step.paid;
}

void BranchingProd::inherit(Ids parents) { split(parents, rates_after(rounds())); }

void BranchingProd::split(Ids parents, std::size_t rates) {
  // A parent's mass is about to be recomputed, so its slot can count the family meanwhile.
  double* family = masses_.data();
  for (const std::int64_t parent : parents) family[parent] = 1;
  for (const std::int64_t parent : parents) family[parent] += 1;
  for (const std::int64_t id : parents) {
    const auto parent = static_cast<std::size_t>(id);
    if (family[parent] < 2) continue;  // Done already: a mass is at most 1.
    for (std::size_t j = 0; j < rates; ++j) weights_[j][parent] /= family[parent];
    log_splits_[parent] += std::log(family[parent]);
    refresh_masses(parent, 1, rates);
  }
  const auto extend = [&](Buffer<>& values) {
    values.resize(size() + parents.size());
    copy_to_children(values.data(), size(), parents);
  };
  for (std::size_t j = 0; j < rates; ++j) extend(weights_[j]);
  for (Buffer<>* values : {&masses_, &regrets_, &log_splits_}) extend(*values);
}

void BranchingProd::add_rate(std::size_t rates) {
  weights_[rates].resize(masses_.size());
  for_chunks(masses_.size(), [&](std::size_t first, std::size_t count) {
    double *last = &weights_[rates - 1][first], *added = &weights_[rates][first];
    for (std::size_t i = 0; i < count; ++i) added[i] = last[i] *= 0.5;
    refresh_masses(first, count, rates + 1);
  });
}

// Rates are powers of two, so the products are exact and the sum has the bits of `multiply`'s.
void BranchingProd::refresh_masses(std::size_t first, std::size_t count, std::size_t rates) {
  simd::for_vectors(count, [&](auto at) {
    simd::Vec mass{};
    double rate = 1;
    for (std::size_t j = 0; j < rates; ++j, rate *= 0.5)
      mass += rate * at.load(&weights_[j][first]);
    at.store(&masses_[first], mass);
  });
}

void BranchingProd::masses(std::size_t first, std::size_t count, double* out) const {
  std::copy_n(&masses_[first], count, out);
}

void BranchingProd::regret(double* out) const {
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    std::copy_n(&regrets_[first], count, out + first);
  });
}

// docs/branching-prod.md derives this: each rate 1/s gives a bound, linear in the log of the
// splits.
void BranchingProd::regret_bound(double* out) const {
  const double played = static_cast<double>(rounds());
  const std::size_t rates = static_cast<std::size_t>(std::bit_width(rounds()));
  std::array<double, max_rates> unsplit_bound;
  double s = 2;
  for (std::size_t j = 1; j < rates; ++j, s *= 2) {
    const double curvature = -std::log1p(-1 / s) - 1 / s;
    const double start = std::log(6 * s * s * static_cast<double>(size() * (j + 1)));
    unsplit_bound[j] = s - 1 + s * ((played - s + 1) * curvature + start);
  }
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    simd::for_vectors(count, [&](auto at) {
      simd::Vec bound = simd::splat(played), cost = at.load(&log_splits_[first]);
      for (std::size_t j = 1; j < rates; ++j)
        bound = simd::min(bound, unsplit_bound[j] + (cost *= 2));
      at.store(out + first, bound * range_.width());
    });
  });
}

void BranchingProd::archive_state(Archive& archive) {
  const std::size_t rates = rates_after(rounds());
  if (archive.loading()) weights_.resize(rates);
  for (std::size_t j = 0; j < rates; ++j) {
    archive.field("weights_" + std::to_string(j), weights_[j], size());
  }
  archive.field("regrets", regrets_, size());
  archive.field("log_splits", log_splits_, size());
  if (!archive.loading()) return;
  const auto extent = [&](const Buffer<>& row) {
    return extent_of(Values::of(row.data(), size()));
  };
  for (const Buffer<>& row : weights_) {
    archive.require(extent(row).lowest >= 0, "a weight is negative or not finite");
  }
  masses_.resize(size());
  for_chunks(size(), [&](std::size_t first, std::size_t n) { refresh_masses(first, n, rates); });
  const double heaviest = extent(masses_).highest;
  archive.require(heaviest > 0 && heaviest < 2, "the weights are out of range");
  archive.require(std::isfinite(extent(regrets_).lowest + extent(log_splits_).lowest),
                  "a regret is not finite");
}

}  // namespace hedgerow
