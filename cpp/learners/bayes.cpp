#include "learners/bayes.hpp"

#include <functional>

#include "learners/masses.hpp"
#include "learners/snapshot.hpp"
#include "learners/stand_in.hpp"
#include "numerics/binary_parts.hpp"
#include "numerics/log.hpp"
#include "numerics/log_sum_exp.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

using namespace simd;
using std::numbers::ln2;

// The total stays within a factor `window` of 1, and no mantissa is greater. A deep exponent is at
// most `deep`, so all deep masses together are under 2^-69 of the total. No mantissa is less than
// `least_mantissa`, so dividing it by the total loses no digits.
constexpr double window = 0x1p200, deep = -500, least_mantissa = 0x1p-800;

[[noreturn]] void refuse_impossible() {
  throw BadRound("every expert that has weight gave this round a likelihood of 0");
}

// Refuses a value that is neither in [low, high] nor `also`. Returns the extent of those in range.
Extent check_each(const char* noun, const Values& values, double low, double high, double also,
                  const char* wanted) {
  const auto scan = [=](std::size_t first, std::size_t count) {
    return values.slice(first, count).visit([=](const auto* chunk) __attribute__((flatten)) {
      Vec lowest = splat(infinity), highest = -lowest;
      Mask misfits{};
      for_vectors(count, [&](auto at) {
        const Vec value = at.load(chunk, also);
        const Mask in_range = (value >= low) & (value <= high);
        misfits |= ~in_range & (value != also);
        lowest = min(lowest, value);
        highest = max(highest, in_range ? value : splat(low));
      });
      return any(misfits) ? Extent{NAN, NAN} : Extent{least(lowest), greatest(highest)};
    });
  };
  const Extent extent = reduce_chunks(values.size, scan, std::mem_fn(&Extent::merged));
  for (std::size_t k = 0; std::isnan(extent.lowest) && k < values.size; ++k) {
    const double value = values[k];
    if (!(value >= low && value <= high) && value != also) throw BadValue(noun, k, value, wanted);
  }
  return extent;
}

void check_likelihoods(const Values& likelihoods) {
  check_each("likelihood", likelihoods, 0, std::numeric_limits<double>::max(), 0,
             "finite and not negative");
}

Extent check_losses(const Values& losses) {
  return check_each("loss", losses, -max_loss, max_loss, infinity, "within +-1e290, or inf");
}

// Relative to that of the least loss.
struct ToLikelihoods final : Filter {
  explicit ToLikelihoods(double least) : least(least) {}

  [[gnu::flatten]] void apply(std::size_t, std::size_t count, const double* in,
                              double* out) const override {
    for_vectors(count, [&, pivot = least](auto at) {
      at.store(out, exp_unchecked(pivot - at.load(in, pivot)));
    });
  }

  double least;
};

struct ToLosses final : Filter {
  void apply(std::size_t, std::size_t count, const double* in, double* out) const override {
    for_vectors(count, [&](auto at) { at.store(out, -log_of_any(at.load(in))); });
  }
};

struct Product {
  double total;
  bool within_windows;

  Product merged(const Product& other) const {
    return {total + other.total, within_windows && other.within_windows};
  }
};

template <class T>
[[gnu::flatten]] Product multiply_chunk(const double* mantissas, double* next, const T* likelihoods,
                                        std::size_t count, double per_total) {
  Vec total{}, smallest = splat(1), largest{}, lowest{};
  for_vectors(count, [&](auto at) {
    prefetch(likelihoods + at.index, chunk_size * sizeof(T));
    const Vec mantissa = at.load(mantissas), likelihood = at.load(likelihoods);
    const Vec product = mantissa * per_total * likelihood, size = abs(product);
    at.store(next, product);
    total += max(Vec{}, product);  // Keeps NaN.
    lowest = min(lowest, likelihood);
    largest = max(largest, size);
    // A product may be 0 only because a factor is.
    smallest = min(smallest, min(abs(mantissa), likelihood) > 0 ? size : splat(1));
  });
  return {sum(total),
          least(lowest) >= 0 && least(smallest) >= least_mantissa && greatest(largest) <= window};
}

}  // namespace

Bayes::Bayes(std::size_t experts, const Values* prior)
    : Learner({experts, prior}),
      mantissas_(experts, 1),
      exponents_(experts, 0),
      spare_(experts),
      log_shares_(experts) {
  total_ = static_cast<double>(experts);
  // An expert with a prior of 0 stays deep, and its mass serves only to keep its regret.
  if (prior) multiply(*prior, [](Vec share) { return parts_of(share > 0 ? share : splat(1)); });
  for_chunks(experts, [&](std::size_t first, std::size_t count) {
    double* const shares = &log_shares_[first];
    depths(first, count, shares);
    std::transform(shares, shares + count, shares, std::negate<>());
  });
}

void Bayes::reserve(std::size_t experts, std::size_t) {
  for (Buffer<>* column : {&mantissas_, &exponents_, &log_shares_}) column->reserve(experts);
  spare_.resize(0);  // Nothing in it is worth copying.
  spare_.reserve(experts);
  spare_.resize(size());
}

// `factor` turns a vector of values into their Parts.
template <class Factor>
double Bayes::multiply(const Values& values, Factor factor) {
  const double* priors = standing().priors();
  // Calls use(at, product, whether the expert counts) for each vector of a chunk.
  const auto for_products = [&](std::size_t first, std::size_t count, const auto& use) {
    values.slice(first, count).visit([&](const auto* chunk) __attribute__((flatten)) {
      for_vectors(count, [&](auto at) {
        const Parts mass = parts_of(abs(at.load(&mantissas_[first]))), by = factor(at.load(chunk));
        const Parts product{mass.fraction * by.fraction,
                            (mass.exponent + at.load(&exponents_[first])) + by.exponent};
        const Vec prior = priors ? at.load(priors + first) : splat(1);
        use(at, product, (prior > 0) & (product.exponent > -infinity));
      });
    });
  };
  const auto find_top = [&](std::size_t first, std::size_t count) {
    Vec top = splat(-infinity);
    for_products(first, count, [&](auto, Parts product, Mask counts) {
      top = max(top, counts ? product.exponent : splat(-infinity));
    });
    return greatest(top);
  };
  const double top = reduce_chunks(size(), find_top, greater);
  if (top == -infinity) refuse_impossible();

  const auto commit = [&](std::size_t first, std::size_t count) {
    Vec total{};
    for_products(first, count, [&](auto at, Parts product, Mask counts) {
      const Vec exponent = product.exponent - top;
      const Mask shallow = counts & (exponent > deep), possible = exponent > -infinity;
      const Vec mass = shallow ? product.fraction * power_of_two(exponent) : Vec{};
      at.store(&mantissas_[first], shallow | ~possible ? mass : -product.fraction);
      at.store(&exponents_[first], shallow | ~possible ? Vec{} : exponent);
      total += mass;
    });
    return sum(total);
  };
  const double before = std::exchange(total_, reduce_chunks(size(), commit, std::plus<>()));
  return -(top * ln2 + std::log(total_ / before));
}

std::optional<double> Bayes::multiply_mantissas(const Values& likelihoods) {
  const auto multiply_some = [&](std::size_t first, std::size_t count) {
    return likelihoods.slice(first, count).visit([&](const auto* chunk) {
      return multiply_chunk(&mantissas_[first], &spare_[first], chunk, count, 1 / total_);
    });
  };
  const Product all = reduce_chunks(size(), multiply_some, std::mem_fn(&Product::merged));
  if (!(all.within_windows && all.total >= 1 / window && all.total <= window)) return {};
  mantissas_.swap(spare_);
  total_ = all.total;
  return -std::log(total_);
}

double Bayes::observe(const Values& likelihoods, Ids parents, const Values* awake) {
  check_length("likelihoods", likelihoods.size, size(), parents.size());
  if (awake) {
    check_awake(*awake, awake->size == likelihoods.size ? likelihoods.size : size());
    StandIn any(standing(), size(), awake, {}, 0);
    check_likelihoods(likelihoods.through(any));
    ToLosses to_losses;
    return update(likelihoods.through(to_losses), parents, awake);
  }
  const Births births = prepare_round(parents);
  StandIn none(standing(), size(), nullptr, {}, 0);
  const Values row = standing().final_regrets() ? likelihoods.through(none) : likelihoods;
  if (!births.empty()) check_likelihoods(row);
  std::optional<double> paid = multiply_mantissas(row);
  if (!paid) {
    check_likelihoods(row);
    paid = multiply(row, [](Vec likelihood) { return parts_of(likelihood); });
  }
  inherit(births);
  record(*paid);
  grow(births);
  return *paid;
}

void Bayes::check(const Values& losses) const { check_losses(losses); }

double Bayes::play(const Round& round) {
  const auto [lowest, highest] = check_losses(round.losses);
  if (lowest == infinity) refuse_impossible();
  ToLikelihoods to_likelihoods(lowest);
  const bool none_underflows = highest - lowest < 500;
  const auto quickly =
      none_underflows ? multiply_mantissas(round.losses.through(to_likelihoods)) : std::nullopt;
  // A loss that all share is taken out first, unless that would cost the others their digits.
  const double shared = quickly || lowest > 0 ? lowest : std::min(highest, 0.0);
  const double own = shared + (quickly ? *quickly : multiply(round.losses, [shared](Vec loss) {
                       return parts_of_exp(shared - loss);
                     }));
  const double paid = round.paid.value_or(own);
  log_kept_ += paid - own;
  inherit(round.births);
  return paid;
}

// Whether a row is impossible depends on those before it, so it cannot be checked beforehand.
void Bayes::play_rows(const Matrix& losses, const Matrix* awake, double* paid, Poll poll) {
  Snapshot before(*this);
  try {
    Learner::play_rows(losses, awake, paid, poll);
  } catch (...) {
    before.restore(*this);
    throw;
  }
}

// In logs throughout, since a deep expert may be the only one that foresaw the round.
std::optional<double> Bayes::pay(const Values& losses, const Values* awake) {
  StandIn any(standing(), size(), awake, {}, 0);
  check(losses.through(any));
  const Masses present(*this, awake);
  present.check_anyone_awake();
  const double nearest = present.least_depth();  // Taken off first, or it would swamp the losses.
  if (nearest == infinity) refuse_impossible();
  using Sums = std::pair<ShiftedSum, ShiftedSum>;
  const auto sum_chunk = [&](std::size_t first, std::size_t count) {
    alignas(64) double depth[chunk_size], scratch[chunk_size], converted[chunk_size];
    const double* shares = present.shares(first, count, scratch);
    const double* loss = losses.slice(first, count).as_doubles(converted);
    const auto total = [&] {
      const double least = least_of(depth, shares, count);
      return least < infinity ? shifted_sum(depth, count, 1, least, shares) : ShiftedSum{};
    };
    depths(first, count, depth);
    for_vectors(count, [&](auto at) { at.store(depth, at.load(depth) - nearest); });
    const ShiftedSum before = total();
    for_vectors(count, [&](auto at) { at.store(depth, at.load(depth) + at.load(loss)); });
    return Sums{before, total()};
  };
  const auto [before, after] = reduce_chunks(size(), sum_chunk, [](Sums a, Sums b) {
    return Sums{a.first.merged(b.first, 1), a.second.merged(b.second, 1)};
  });
  if (after.mass == 0) refuse_impossible();
  return (after.shift - before.shift) - std::log(after.mass / before.mass);
}

void Bayes::inherit(const Births& births) {
  if (births.empty()) return;
  births.for_families(spare_.data(), [&](std::size_t parent, double family) {
    log_shares_[parent] -= std::log(family);
    double& mantissa = mantissas_[parent] /= family;
    if (mantissa == 0 || std::abs(mantissa) >= least_mantissa) return;
    int exponent;
    mantissa = -std::frexp(std::abs(mantissa), &exponent);
    exponents_[parent] += exponent;
  });
  for (Buffer<>* column : {&mantissas_, &exponents_, &log_shares_}) births.copy(*column);
}

void Bayes::check_retirement(Ids ids) const {
  for (std::size_t k = 0; k < size(); ++k) {
    const bool stays = !std::ranges::binary_search(ids, static_cast<std::int64_t>(k));
    if (stays && mantissas_[k] != 0 && standing().prior(k) > 0) return;
  }
  throw std::invalid_argument("this would retire every expert that is still possible");
}

void Bayes::drop(Ids ids) {
  for (const std::int64_t id : ids) mantissas_.data()[id] = 0;
  log_kept_ -=
      multiply(Values::of(mantissas_.data(), size()), [](Vec) { return Parts{splat(1), Vec{}}; });
}

[[gnu::flatten]] void Bayes::masses(std::size_t first, std::size_t count, double* out) const {
  const double *mantissas = &mantissas_[first], *exponents = &exponents_[first];
  const double per_total = 1 / total_;
  for_vectors(count, [&](auto at) {
    Vec mass = at.load(mantissas) * per_total;
    if (any(mass < 0)) {
      // Deep exponents are below -500; taking 400 apart keeps the power a normal number.
      const Vec exponent = at.load(exponents) + 400;
      const Vec lifted = exponent >= -1022 ? -mass * 0x1p-400 : Vec{};
      mass = mass < 0 ? lifted * power_of_two(exponent) : mass;
    }
    at.store(out, mass);
  });
}

[[gnu::flatten]] double Bayes::depths(std::size_t first, std::size_t count, double* out) const {
  const double per_total = 1 / total_;
  for_vectors(count, [&](auto at) {
    const Vec mass = abs(at.load(&mantissas_[first])) * per_total;
    at.store(out, -(log_of_any(mass) + at.load(&exponents_[first]) * ln2));
  });
  return 1;
}

void Bayes::write_regrets(std::size_t first, std::size_t count, double* out) const {
  depths(first, count, out);
  for (std::size_t k = 0; k < count; ++k) out[k] = (log_kept_ - out[k]) - log_shares_[first + k];
}

void Bayes::write_bounds(double* out) const {
  std::transform(log_shares_.begin(), log_shares_.end(), out, [](double x) { return 0 - x; });
}

void Bayes::archive_state(Archive& archive) {
  archive.field("mantissas", mantissas_, size());
  archive.field("exponents", exponents_, size());
  archive.field("log_shares", log_shares_, size());
  archive.field("total", total_);
  archive.field("log_kept", log_kept_);
  if (!archive.loading()) return;
  bool valid = std::isfinite(log_kept_) && total_ >= 1 / window && total_ <= window;
  double total = 0;
  for (std::size_t k = 0; k < size(); ++k) {
    const bool counts = standing().prior(k) > 0;
    valid &= std::isfinite(exponents_[k] + log_shares_[k]) && std::abs(mantissas_[k]) <= window &&
             (mantissas_[k] <= 0 || counts) &&
             (mantissas_[k] >= 0 ? exponents_[k] == 0 : exponents_[k] <= deep || !counts);
    total += std::max(mantissas_[k], 0.0);
  }
  archive.require(valid && std::abs(total / total_ - 1) < 1e-6, "the masses are invalid");
}

}  // namespace hedgerow
