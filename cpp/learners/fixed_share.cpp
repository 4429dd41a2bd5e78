#include "learners/fixed_share.hpp"

#include <functional>

#include "numerics/exp.hpp"
#include "numerics/log.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

using namespace simd;

// Log masses stay within this, so that their differences are finite whatever eta is.
constexpr double reach = 1e280;

HEDGEROW_INLINE Vec bounded(Vec v) { return min(max(v, splat(-reach)), splat(reach)); }

[[gnu::flatten]] double exponential_step(double* logs, const double* regrets, std::size_t count,
                                         double shift, double kept, double rate) {
  Vec best = splat(-infinity);
  for_vectors(count, [&](auto at) {
    const Vec next = bounded((at.load(logs) - shift) * kept + rate * at.load(regrets));
    at.store(logs, next);
    best = max(best, at.keep(next, -infinity));
  });
  return greatest(best);
}

[[gnu::flatten]] double exponentiate(const double* logs, std::size_t count, double shift,
                                     double* out) {
  Vec total{};
  for_vectors(count, [&](auto at) {
    const Vec mass = at.keep(exp_unchecked(at.load(logs, shift) - shift));
    at.store(out, mass);
    total += mass;
  });
  return sum(total);
}

[[gnu::flatten]] double mix_and_log(double* values, std::size_t count, double own, double even) {
  Vec best = splat(-infinity);
  for_vectors(count, [&](auto at) {
    const Vec next = log(at.load(values) * own + even);
    at.store(values, next);
    best = max(best, at.keep(next, -infinity));
  });
  return greatest(best);
}

}  // namespace

void FixedShare::masses(std::size_t first, std::size_t count, double* out) const {
  exponentiate(column(0) + first, count, shift_, out);
}

double FixedShare::depths(std::size_t first, std::size_t count, double* out) const {
  std::transform(column(0) + first, column(0) + first + count, out, std::negate<>());
  return 1;
}

double FixedShare::rate(std::size_t count, double largest) {
  if (eta_) return *eta_;
  recent_ = std::hypot(recent_ * std::sqrt((1 - alpha_) * memory()), largest / scale());
  return std::sqrt(2 * std::log(static_cast<double>(count))) / std::max(recent_, 1e-300);
}

void FixedShare::step(const double* regrets, std::size_t count, double largest) {
  const double eta = rate(count, largest);
  const auto step_chunk = [&](std::size_t first, std::size_t n) {
    return exponential_step(column(0) + first, regrets + first, n, shift_, memory(), eta);
  };
  sleeper_ = std::clamp((sleeper_ - shift_) * memory(), -reach, reach);
  shift_ = reduce_chunks(count, step_chunk, greater);
  if (alpha_ > 0) share(count);
}

void FixedShare::share(std::size_t count) {
  double* const values = column(0);
  const auto to_masses = [&](std::size_t first, std::size_t n) {
    return exponentiate(values + first, n, shift_, values + first);
  };
  const double own = (1 - alpha_) / reduce_chunks(count, to_masses, std::plus<>());
  const double even = std::max(alpha_ / static_cast<double>(count), 1e-300);
  sleeper_ = std::log(std::min(std::exp(std::min(sleeper_ - shift_, 700.0)) * own, 1.0) + even);
  const auto to_logs = [&](std::size_t first, std::size_t n) {
    return mix_and_log(values + first, n, own, even);
  };
  shift_ = reduce_chunks(count, to_logs, greater);
}

void FixedShare::refresh(std::size_t count) { shift_ = greatest_of(column(0), count); }

void FixedShare::archive_state(Archive& archive) {
  RegretLearner::archive_state(archive);
  archive.field("recent", recent_);
  archive.field("sleeper", sleeper_);
  archive.require(recent_ >= 0 && std::isfinite(recent_ + sleeper_), "the rate is invalid");
}

}  // namespace hedgerow
