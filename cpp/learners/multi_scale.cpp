#include "learners/multi_scale.hpp"

namespace hedgerow {
namespace {

Buffer<> copy_of(const Values& values) {
  Buffer<> copy(values.size);
  values.copy_to(copy.data());
  return copy;
}

}  // namespace

MultiScale::MultiScale(const Values& scales, double center, bool clip)
    : Learner(scales.size),
      scales_(copy_of(scales)),
      range_(scales_, center, clip),
      log_priors_(size()),
      rates_(size()),
      totals_(size(), 0),
      margins_(size(), 0),
      chunk_moments_(pieces(size(), chunk_size)) {}

void MultiScale::start(FunctionRef<double(std::size_t, double)> log_prior, double scaled_rate) {
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    for (std::size_t k = first; k < first + count; ++k) {
      log_priors_[k] = log_prior(k, scales_[k]);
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
  // The pass below checks as it writes, which would be too late to keep an earlier hint.
  if (hints_.size()) {
    range_.check("hint", hint, scales_.data());
    clear_hint();
  }
  hints_.resize(size());
  const Shift guess = anchor_.moved(hint_shift_);
  std::atomic<bool> admitted = true;
  const auto moments = gather([&](std::size_t first, std::size_t count) {
    return hint.slice(first, count).visit([&](const auto* chunk) {
      const auto take = [chunk, guess, &admitted, range = range_, from = columns(first),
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
    range_.refuse("hint", hint, scales_.data());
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
  return (shift_->base + shift_->offset) * range_.unit();
}

void MultiScale::check_round(bool admitted, const Values& losses, Ids parents) const {
  if (!admitted) range_.refuse("loss", losses.slice(0, size()), scales_.data());
  std::size_t child = size();
  for (const std::int64_t parent : parents) {
    range_.check_one("loss", child, losses[child], scales_.data()[parent]);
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

void MultiScale::inherit(Ids parents) {
  prepare_masses();  // Else lambda's last bits would depend on whether the weights had been read.
  split(parents);
}

// The weights still sum to 1, so lambda stands.
void MultiScale::split(Ids parents) {
  if (parents.empty()) return;
  const std::size_t experts = size();
  for (Buffer<>* column : {&scales_, &log_priors_, &rates_, &totals_, &margins_, &hints_}) {
    if (column->size() == 0) continue;
    column->resize(experts + parents.size());
    copy_to_children(column->data(), experts, parents);
  }
  // Now that its children hold a copy, a parent's entry is free to count the family.
  double* const log_prior = log_priors_.data();
  double* const child_log_prior = log_prior + experts;
  for (const std::int64_t parent : parents) log_prior[parent] = 1;
  for (const std::int64_t parent : parents) log_prior[parent] += 1;
  for (std::size_t k = 0; k < parents.size(); ++k) {
    child_log_prior[k] -= std::log(log_prior[parents[k]]);
  }
  for (std::size_t k = 0; k < parents.size(); ++k) log_prior[parents[k]] = child_log_prior[k];
}

[[gnu::flatten]] void MultiScale::masses(std::size_t first, std::size_t count, double* out) const {
  simd::for_vectors(count, [out, shift = *shift_, from = columns(first)](auto at) {
    const Lanes experts = from.load(at);
    at.store(out, simd::exp(experts.exponent(shift, experts.hint)));
  });
}

void MultiScale::regret(double* out) const {
  for_chunks(size(), [&, paid = paid_, unit = range_.unit()](std::size_t first, std::size_t n) {
    for (std::size_t k = first; k < first + n; ++k) {
      out[k] = ((paid.head - totals_[k]) + paid.tail) * unit;
    }
  });
}

void MultiScale::convert(const Buffer<>& column, double factor, double* out) const {
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    for (std::size_t k = first; k < first + count; ++k) out[k] = column[k] * factor;
  });
}

void MultiScale::archive_state(Archive& archive) {
  prepare_masses();
  archive.field("scales", scales_, size());
  range_.archive(archive, scales_);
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
  archive.require(within(log_priors_, -huge, 1e-6), "a prior is invalid");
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
