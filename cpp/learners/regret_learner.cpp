#include "learners/regret_learner.hpp"

#include <functional>

namespace hedgerow {
namespace {

using namespace simd;

// Sums over some of the experts.
struct Payment {
  double mass = 0, weighted_loss = 0;
  Extent losses;

  Payment merged(const Payment& other) const {
    return {mass + other.mass, weighted_loss + other.weighted_loss, losses.merged(other.losses)};
  }
};

[[gnu::flatten]] Payment weigh(const double* masses, const double* losses, std::size_t count) {
  Vec mass{}, weighted{};
  ExtentTracker tracker;
  for_vectors(count, [&](auto at) {
    const Vec loss = at.load(losses, losses[0]), weight = at.load(masses);
    tracker.see(loss);
    mass += weight;
    weighted += weight * loss;
  });
  return {sum(mass), sum(weighted), tracker.extent()};
}

[[gnu::flatten]] void book_regrets(const double* losses, std::size_t count, double paid,
                                   double* regrets, double* totals) {
  for_vectors(count, [&](auto at) {
    const Vec regret = paid - at.load(losses);
    at.store(regrets, regret);
    at.store(totals, at.load(totals) + regret);
  });
}

}  // namespace

RegretLearner::RegretLearner(std::size_t experts, double forgetting, std::vector<Column> columns)
    : Learner(experts),
      columns_(std::move(columns)),
      regret_(experts, 0),
      memory_(1 - forgetting),
      root_memory_(std::sqrt(memory_)) {
  for (Column& column : columns_) {
    column.values = Buffer<>(padded(experts), 0);
    column.values.resize(experts);
  }
}

void RegretLearner::reserve(std::size_t experts, std::size_t) {
  for (Column& column : columns_) {
    column.values.reserve(padded(experts));
    pad(column.values);  // Moving a buffer leaves its padding behind.
  }
  regret_.reserve(experts);
  scratch_.reserve(padded(experts));
}

double RegretLearner::play(const Values& losses, Ids parents) {
  const auto weigh_chunk = [&](std::size_t first, std::size_t count) {
    alignas(64) double mass[chunk_size], converted[chunk_size];
    masses(first, count, mass);
    return weigh(mass, losses.slice(first, count).as_doubles(converted), count);
  };
  const Payment payment = reduce_chunks(size(), weigh_chunk, std::mem_fn(&Payment::merged));
  Extent all = payment.losses;
  if (!parents.empty()) all = all.merged(extent_of(losses.slice(size(), parents.size())));
  if (!LossRange().admits(all)) LossRange().refuse(losses);

  // Clamping makes the regrets of tied experts exactly 0, where rounding would teach noise.
  const double paid = std::clamp(payment.weighted_loss / payment.mass, payment.losses.lowest,
                                 payment.losses.highest);
  copy_columns(parents);
  for_chunks(losses.size, [&](std::size_t first, std::size_t count) {
    alignas(64) double converted[chunk_size];
    book_regrets(losses.slice(first, count).as_doubles(converted), count, paid,
                 scratch_.data() + first, &regret_[first]);
  });
  scratch_.resize(losses.size);
  pad(scratch_);
  advance(scratch_.data(), losses.size, std::max(paid - all.lowest, all.highest - paid));
  return paid;
}

void RegretLearner::copy_columns(Ids parents) {
  if (parents.empty()) return;
  for (Column& column : columns_) {
    copy_to_children(column.values.data(), size(), parents);
    column.values.resize(size() + parents.size());
    pad(column.values);
  }
  regret_.resize(size() + parents.size());
  copy_to_children(regret_.data(), size(), parents);
}

// Copies change no greatest value, so there is nothing to refresh.
void RegretLearner::inherit(Ids parents) { copy_columns(parents); }

void RegretLearner::place(std::size_t expert, std::optional<std::size_t> parent) {
  const std::int64_t anyone = 0;
  if (expert == size()) branch({&anyone, 1});
  for (Column& column : columns_) column.values[expert] = parent ? column.values[*parent] : 0;
  if (!parent) start(expert);
  refresh(size());
}

void RegretLearner::change_unit(std::size_t count, double largest) {
  const int old_exponent = std::ilogb(scale_);
  int exponent = -std::ilogb(largest);
  if (range_ > 0) exponent = std::min(exponent, old_exponent - std::ilogb(range_));
  exponent = std::min(exponent, 1000);
  const int shift = exponent - old_exponent;
  scale_ = std::ldexp(1.0, exponent);
  range_ = std::ldexp(range_, shift);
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
  archive.field("range", range_);
  archive.field("energy", energy_);
  for (Column& column : columns_) {
    archive.field(column.name, column.values, size());
    if (!archive.loading()) continue;
    pad(column.values);
    archive.require(LossRange().admits(extent_of(Values::of(column.values.data(), size()))),
                    "the state is not finite");
  }
  if (!archive.loading()) return;
  archive.require(std::isnormal(scale_) && scale_ > 0 && range_ >= 0 && energy_ >= 0 &&
                      std::isfinite(range_ + energy_),
                  "the unit of the regrets is invalid");
  refresh(size());
}

}  // namespace hedgerow
