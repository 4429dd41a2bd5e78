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

// weight = floor * prior + kept * weight * (1 + rate * regret), with the regret scaled to [-1, 1].
struct ProdStep {
  double paid, floor, kept;
  std::size_t rates;
};

template <class T>
[[gnu::flatten]] void multiply(double* const* rows, double* masses, double* regrets,
                               const double* priors, const T* losses, std::size_t count,
                               const ProdStep step, const LossRange range) {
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
    const Vec floor = priors ? step.floor * at.load(priors) : splat(step.floor);
    Vec mass{}, rate = splat(1);
    for (std::size_t j = 0; j < step.rates; ++j, rate *= 0.5) {
      prefetch<Cache::first>(rows[j] + at.index, lookahead);
      const Vec weight = floor + at.load(rows[j]) * (step.kept + rate * gain);
      at.store(rows[j], weight);
      mass += rate * weight;
    }
    at.store(masses, mass);
  });
}

}  // namespace

BranchingProd::BranchingProd(const Founding& founding)
    : Learner(founding), masses_(size()), regrets_(size()), log_splits_(size()) {
  weights_.emplace_back(size());
  const double per_sum = 1 / standing().sum();
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    for (std::size_t k = first; k < first + count; ++k) {
      const double prior = standing().prior(k);
      masses_[k] = weights_[0][k] = prior * per_sum;
      regrets_[k] = 0;
      log_splits_[k] = prior > 0 && prior < 1 ? -std::log(prior) : 0;
    }
  });
}

void BranchingProd::reserve(std::size_t experts, std::size_t rounds) {
  if (weights_.size() < rates_after(rounds)) weights_.resize(rates_after(rounds));
  for (Buffer<>& row : weights_) row.reserve(experts);
  for (Buffer<>* values : {&masses_, &regrets_, &log_splits_}) values->reserve(experts);
}

double BranchingProd::play(const Round& round) {
  const std::size_t rates = rates_after(rounds()), next_rates = rates_after(rounds() + 1);
  const double next_round = static_cast<double>(rounds() + 2);
  const double share = 1 / (next_round * next_round);
  const double shares = standing().sum_after(round.births) * static_cast<double>(next_rates);
  const ProdStep step{checked_payment(round), share / shares, 1 - share, rates};
  const auto update_chunk = [&, priors = standing().priors()](std::size_t first, std::size_t n) {
    std::array<double*, max_rates> rows;
    for (std::size_t j = 0; j < rates; ++j) rows[j] = &weights_[j][first];
    round.losses.slice(first, n).visit([&](const auto* chunk) {
      multiply(rows.data(), &masses_[first], &regrets_[first], priors ? priors + first : nullptr,
               chunk, n, step, range());
    });
  };
  for_chunks(size(), update_chunk, pieces(rates, 4));
  if (!round.births.empty()) inherit(round.births);
  if (next_rates > rates) add_rate(rates);
  return step.paid;
}

void BranchingProd::inherit(const Births& births) {
  const std::size_t rates = rates_after(rounds());
  births.for_families(masses_.data(), [&](std::size_t parent, double family) {
    for (std::size_t j = 0; j < rates; ++j) weights_[j][parent] /= family;
    log_splits_[parent] += std::log(family);
    refresh_masses(parent, 1, rates);
  });
  for (std::size_t j = 0; j < rates; ++j) births.copy(weights_[j]);
  for (Buffer<>* values : {&masses_, &regrets_, &log_splits_}) births.copy(*values);
}

void BranchingProd::drop(Ids ids) {
  for (const std::int64_t id : ids) {
    for (std::size_t j = 0; j < rates_after(rounds()); ++j) weights_[j].data()[id] = 0;
    masses_.data()[id] = 0;
  }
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

void BranchingProd::write_regrets(std::size_t first, std::size_t count, double* out) const {
  std::copy_n(&regrets_[first], count, out);
}

// docs/branching-prod.md derives this: each rate 1/s gives a bound, linear in the log of the
// splits.
void BranchingProd::write_bounds(double* out) const {
  const double played = static_cast<double>(rounds());
  const std::size_t rates = static_cast<std::size_t>(std::bit_width(rounds()));
  std::array<double, max_rates> unsplit_bound;
  double s = 2;
  for (std::size_t j = 1; j < rates; ++j, s *= 2) {
    const double curvature = -std::log1p(-1 / s) - 1 / s;
    const double start = std::log(6 * s * s * standing().sum() * static_cast<double>(j + 1));
    unsplit_bound[j] = s - 1 + s * ((played - s + 1) * curvature + start);
  }
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    simd::for_vectors(count, [&](auto at) {
      simd::Vec bound = simd::splat(played), cost = at.load(&log_splits_[first]);
      for (std::size_t j = 1; j < rates; ++j)
        bound = simd::min(bound, unsplit_bound[j] + (cost *= 2));
      at.store(out + first, bound * range().width());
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
  archive.require(heaviest < 2, "the weights are out of range");
  archive.require(std::isfinite(extent(regrets_).lowest + extent(log_splits_).lowest),
                  "a regret is not finite");
}

}  // namespace hedgerow
