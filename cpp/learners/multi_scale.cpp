#include "learners/multi_scale.hpp"

#include "learners/stand_in.hpp"

namespace hedgerow {
namespace {

Buffer<> copy_of(const Values& values) {
  Buffer<> copy(values.size);
  values.copy_to(copy.data());
  return copy;
}

}  // namespace

MultiScale::MultiScale(const Values& scales, const Values* prior, double center, bool clip)
    : Learner({scales.size, prior}),
      scales_(copy_of(scales)),
      limits_(scales_, center, clip),
      log_priors_(size()),
      rates_(size()),
      totals_(size(), 0),
      margins_(size(), 0),
      chunk_moments_(pieces(size(), chunk_size)) {}

void MultiScale::start(const Values* prior, FunctionRef<double(double)> tilt, double scaled_rate) {
  // From the prior as given, since logs need no floor.
  const double log_largest = prior ? std::log(extent_of(*prior).highest) : 0;
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    for (std::size_t k = first; k < first + count; ++k) {
      const double log_share = prior ? std::log((*prior)[k]) - log_largest : 0;
      log_priors_[k] =
          std::max(log_share + std::log(tilt(scales_[k]) / standing().sum()), no_prior);
      rates_[k] = scaled_rate / scales_[k];
    }
  });
  prepare_masses();
  anchor_ = *shift_;
  passes_ = 0;
}

MultiScale::Columns MultiScale::columns(std::size_t first) const {
  return {&scales_[first], &log_priors_[first], &rates_[first],
          &totals_[first], &margins_[first],    hints_.size() ? &hints_[first] : nullptr};
}

normaliser::Moments MultiScale::moments_at(Shift shift) {
  return gather([&](std::size_t first, std::size_t count) {
    return normaliser::gather(count, series_unit_, [shift, from = columns(first)](auto at) {
      const Lanes experts = from.load(at);
      return normaliser::Term{experts.exponent(shift, experts.hint), experts.rate};
    });
  });
}

Shift MultiScale::solve_from(Shift guess, const normaliser::Moments& moments) {
  return normaliser::solve(guess, moments, series_unit_, [&](Shift at) { return moments_at(at); });
}

void MultiScale::prepare_masses() {
  if (!shift_) shift_ = solve_from(anchor_, moments_at(anchor_));
}

void MultiScale::set_hint(const Values& hint) {
  check_length("hints", hint.size, size());
  StandIn centred(standing(), size(), nullptr, {}, center());
  take_hint(standing().final_regrets() ? hint.through(centred) : hint);
}

void MultiScale::take_hint(const Values& hint) {
  // The pass below checks as it writes, which would be too late to keep an earlier hint.
  if (hints_.size()) {
    limits_.check("hint", hint, scales_.data());
    clear_hint();
  }
  hints_.resize(size());
  const Shift guess = anchor_.moved(hint_shift_);
  std::atomic<bool> admitted = true;
  const auto moments = gather([&](std::size_t first, std::size_t count) {
    return hint.slice(first, count).visit([&](const auto* chunk) {
      const auto take = [chunk, guess, &admitted, range = limits_, from = columns(first),
                         hints = &hints_[first]](auto at) {
        const Lanes experts = from.load(at);
        const simd::Vec given = at.keep(at.load(chunk), range.center());
        simd::Vec refusals{};
        range.screen(given, experts.scale, refusals);
        if (simd::any(refusals != 0.0)) admitted.store(false, std::memory_order_relaxed);
        const simd::Vec inner = range.inner(given, experts.scale);
        at.store(hints, inner);
        return normaliser::Term{experts.exponent(guess, inner), experts.rate};
      };
      return normaliser::gather(count, series_unit_, take);
    });
  });
  if (!admitted) {
    hints_.resize(0);
    limits_.refuse("hint", hint, scales_.data());
  }
  shift_ = solve_from(guess, moments);
  hint_shift_ = shift_->minus(anchor_);
}

void MultiScale::clear_hint() {
  if (hints_.size() == 0) return;
  hints_.resize(0);
  shift_.reset();
}

double MultiScale::lambda() {
  prepare_masses();
  return (shift_->base + shift_->offset) * limits_.unit();
}

void MultiScale::check_round(bool admitted, const Round& round) const {
  const Values& losses = round.losses;
  if (!admitted) limits_.refuse("loss", losses.slice(0, size()), scales_.data());
  std::size_t child = size();
  for (const std::int64_t parent : round.births.parents) {
    limits_.check_one("loss", child, losses[child], scales_.data()[parent]);
    ++child;
  }
}

void MultiScale::reserve(std::size_t experts, std::size_t) {
  for (Buffer<>* column : {&scales_, &log_priors_, &rates_, &totals_, &margins_}) {
    column->reserve(experts);
  }
  if (hints_.size()) hints_.reserve(experts);
  chunk_moments_.reserve(pieces(experts, chunk_size));
}

std::optional<double> MultiScale::pay(const Values&, const Values*) {
  throw std::invalid_argument(
      "a multi-scale learner takes no awake: a sleeper is charged the mixture's loss, which may "
      "lie far outside its scale");
}

void MultiScale::inherit(const Births& births) {
  prepare_masses();  // Else lambda's last bits would depend on whether the weights had been read.
  split(births);
  if (!births.places.empty()) limits_.survey(scales_);
}

// The weights still sum to 1, so lambda stands.
void MultiScale::split(const Births& births) {
  if (births.empty()) return;
  for (Buffer<>* column : {&scales_, &log_priors_, &rates_, &totals_, &margins_, &hints_}) {
    if (column->size()) births.copy(*column);
  }
  // Now that its children hold a copy, a parent's entry is free to count the family.
  double* const log_prior = log_priors_.data();
  const Ids parents = births.parents;
  births.for_families(log_prior, [&](std::size_t id, double family) { log_prior[id] = family; });
  for (std::size_t k = 0; k < parents.size(); ++k) {
    log_prior[births.child(k)] -= std::log(log_prior[parents[k]]);
  }
  for (std::size_t k = 0; k < parents.size(); ++k)
    log_prior[parents[k]] = log_prior[births.child(k)];
}

void MultiScale::drop(Ids ids) {
  for (const std::int64_t id : ids) log_priors_.data()[id] = no_prior;
  shift_.reset();
}

[[gnu::flatten]] void MultiScale::masses(std::size_t first, std::size_t count, double* out) const {
  simd::for_vectors(count, [out, shift = *shift_, from = columns(first)](auto at) {
    const Lanes experts = from.load(at);
    at.store(out, simd::exp(experts.exponent(shift, experts.hint)));
  });
}

double MultiScale::depths(std::size_t first, std::size_t count, double* out) const {
  simd::for_vectors(count, [out, shift = *shift_, from = columns(first)](auto at) {
    const Lanes experts = from.load(at);
    at.store(out, -experts.exponent(shift, experts.hint));
  });
  return 1;
}

void MultiScale::write_regrets(std::size_t first, std::size_t count, double* out) const {
  const auto [head, tail] = paid_;
  const double *totals = &totals_[first], unit = limits_.unit();
  for (std::size_t k = 0; k < count; ++k) out[k] = ((head - totals[k]) + tail) * unit;
}

void MultiScale::convert(const Buffer<>& column, double factor, double* out) const {
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    for (std::size_t k = first; k < first + count; ++k) out[k] = column[k] * factor;
  });
}

void MultiScale::archive_state(Archive& archive) {
  prepare_masses();
  archive.field("scales", scales_, size());
  limits_.archive(archive, scales_);
  archive.field("log_priors", log_priors_, size());
  archive.field("rates", rates_, size());
  archive.field("totals", totals_, size());
  archive.field("margins", margins_, size());
  archive.field("hints", hints_);
  archive.field("paid", paid_);
  archive.field("anchor", anchor_.base);
  archive.field("anchor_offset", anchor_.offset);
  archive.field("lambda", shift_->base);
  archive.field("lambda_offset", shift_->offset);
  archive.field("hint_shift", hint_shift_);
  archive.field("series_unit", series_unit_);
  if (!archive.loading()) return;

  archive.require(hints_.size() == 0 || hints_.size() == size(), "hints has the wrong length");
  const auto within = [](const Buffer<>& column, double low, double high) {
    const Extent extent = extent_of(Values::of(column.data(), column.size()));
    return column.size() == 0 || (extent.lowest >= low && extent.highest <= high);
  };
  constexpr double huge = 1e40;  // Beyond any run, in the inner unit.
  archive.require(within(log_priors_, 2 * no_prior, 1e-6), "a prior is invalid");
  archive.require(within(rates_, 1 / huge, huge), "a rate is invalid");
  for (const Buffer<>* column : {&totals_, &margins_, &hints_}) {
    archive.require(within(*column, -huge, huge), "a total is invalid");
  }
  for (const double value : {paid_.value(), anchor_.base, anchor_.offset, hint_shift_}) {
    archive.require(std::abs(value) <= huge, "lambda is invalid");
  }
  archive.require(series_unit_ >= 1 / huge && series_unit_ <= 1, "the series unit is invalid");
  chunk_moments_.reserve(pieces(size(), chunk_size));
  archive.require(std::abs(moments_at(*shift_).power[0] - 1) < 1e-6, "the weights do not sum to 1");
  passes_ = 0;
}

}  // namespace hedgerow
