#include "learners/regret_learner.hpp"

namespace hedgerow {
namespace {

using namespace simd;

// Returns the greatest magnitude.
[[gnu::flatten]] double book_regrets(const double* losses, std::size_t count, double paid,
                                     double* regrets, double* totals) {
  Vec largest{};
  for_vectors(count, [&](auto at) {
    const Vec regret = paid - at.load(losses, paid);
    store(regrets + at.index, regret);
    at.store(totals, at.load(totals) + regret);
    largest = max(largest, abs(regret));
  });
  return greatest(largest);
}

}  // namespace

RegretLearner::RegretLearner(const Founding& founding, double forgetting,
                             std::vector<Column> columns)
    : Learner(founding),
      columns_(std::move(columns)),
      regret_(size(), 0),
      memory_(1 - forgetting),
      root_memory_(std::sqrt(memory_)) {
  for (Column& column : columns_) {
    column.values = Buffer<>(padded(size()), 0);
    column.values.resize(size());
  }
}

void RegretLearner::reserve(std::size_t experts, std::size_t) {
  for (Column& column : columns_) {
    column.values.reserve(padded(experts));
    pad(column.values);  // Moving a buffer leaves its padding behind.
  }
  regret_.reserve(experts);
  scratch_.reserve(padded(experts));
  peaks_.resize(pieces(experts, chunk_size));
}

double RegretLearner::play(const Round& round) {
  const double paid = checked_payment(round);
  const std::size_t experts = round.losses.size;
  inherit(round.births);
  for_chunks(experts, [&](std::size_t first, std::size_t count) {
    alignas(64) double converted[chunk_size];
    double *regrets = scratch_.data() + first, &peak = peaks_[first / chunk_size];
    peak = book_regrets(round.losses.slice(first, count).as_doubles(converted), count, paid,
                        regrets, &regret_[first]);
    if (standing().has_weightless())
      peak = mute_weightless(scratch_.data(), first, count, round.births);
  });
  advance(scratch_.data(), experts, *std::ranges::max_element(peaks_));
  return paid;
}

// An expert without weight must not set the others' rates. Returns the greatest magnitude left.
double RegretLearner::mute_weightless(double* regrets, std::size_t first, std::size_t count,
                                      const Births& births) const {
  double largest = 0;
  for (std::size_t id = first; id < first + count; ++id) {
    if (standing().prior(id < size() ? id : births.parent(id - size())) == 0) regrets[id] = 0;
    largest = std::max(largest, std::abs(regrets[id]));
  }
  return largest;
}

void RegretLearner::inherit(const Births& births) {
  if (births.empty()) return;
  for (Column& column : columns_) {
    births.copy(column.values);
    pad(column.values);
  }
  births.copy(regret_);
  if (!births.places.empty()) refresh(size());  // Mere copies change no greatest value.
}

void RegretLearner::forget(std::size_t expert) {
  for (Column& column : columns_) column.values[expert] = 0;
  start(expert);
  refresh(size());
}

void RegretLearner::change_unit(std::size_t count, double largest) {
  const int old_exponent = std::ilogb(scale_);
  int exponent = -std::ilogb(largest);
  if (peak_ > 0) exponent = std::min(exponent, old_exponent - std::ilogb(peak_));
  exponent = std::min(exponent, 1000);
  const int shift = exponent - old_exponent;
  scale_ = std::ldexp(1.0, exponent);
  peak_ = std::ldexp(peak_, shift);
  energy_ = std::ldexp(energy_, 2 * shift);
  for (Column& column : columns_) {
    for (std::size_t k = 0; k < count; ++k) {
      column.values[k] = std::ldexp(column.values[k], column.degree * shift);
    }
  }
}

void RegretLearner::archive_state(Archive& archive) {
  archive.field("regret", regret_, size());
  archive.field("scale", scale_);
  archive.field("range", peak_);
  archive.field("energy", energy_);
  for (Column& column : columns_) {
    archive.field(column.name, column.values, size());
    if (!archive.loading()) continue;
    pad(column.values);
    archive.require(LossRange().admits(extent_of(Values::of(column.values.data(), size()))),
                    "the state is not finite");
  }
  if (!archive.loading()) return;
  archive.require(std::isnormal(scale_) && scale_ > 0 && peak_ >= 0 && energy_ >= 0 &&
                      std::isfinite(peak_ + energy_),
                  "the unit of the regrets is invalid");
  refresh(size());
}

}  // namespace hedgerow
