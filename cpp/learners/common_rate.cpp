#include "learners/common_rate.hpp"

#include <functional>

namespace hedgerow {
namespace {

using simd::Vec;

// Sums of w, w l, and w / s times 1, d, d^2 and s^2, where d is l less a pivot.
struct Spread {
  double mass, paid, tilted, first, second, scale2;
  bool admitted;

  Spread merged(const Spread& other) const {
    return {mass + other.mass,         paid + other.paid,     tilted + other.tilted,
            first + other.first,       second + other.second, scale2 + other.scale2,
            admitted && other.admitted};
  }
};

// A positive v is taken to be at least this. Rates above 1e10 / s would only amplify rounding.
constexpr double min_clock = 1e-20;

double root_of_clock(double clock) { return clock > 0 ? std::sqrt(std::max(clock, min_clock)) : 0; }

}  // namespace

CommonRate::CommonRate(const Values& scales, const Values* prior, double center, bool clip,
                       double scaled_rate)
    : MultiScale(scales, prior, center, clip) {
  start(prior, [](double) { return 1.0; }, scaled_rate);
  find_smallest();
}

double CommonRate::log_count(std::size_t experts) {
  return std::log(std::max(static_cast<double>(experts), 2.0));
}

void CommonRate::find_smallest() {
  const Columns all = columns(0);
  double least = infinity;
  for (std::size_t k = 0; k < size(); ++k) {
    if (all.scale[k] < least && all.log_prior[k] > no_prior) least = all.scale[smallest_ = k];
  }
}

void CommonRate::inherit(const Births& births) {
  MultiScale::inherit(births);
  if (!births.places.empty()) find_smallest();
}

void CommonRate::drop(Ids ids) {
  MultiScale::drop(ids);
  find_smallest();
}

CommonRate::Reading CommonRate::read_round(const Round& round) {
  const Values& losses = round.losses;
  prepare_masses();
  count_pass();
  // One of the losses, so that ties cancel exactly, and one that swamps no other.
  const Vec pivot =
      limits().inner(simd::splat(losses[smallest_]), simd::splat(columns(smallest_).scale[0]));
  const auto read = [&](std::size_t first, std::size_t count) {
    return losses.slice(first, count).visit([&](const auto* chunk) __attribute__((flatten)) {
      const double floor = normaliser::negligible - limits().log_ratio();
      Vec mass{}, paid{}, tilted{}, moment1{}, moment2{}, scale2{}, refusals{};
      simd::for_vectors(count, [&, limits = this->limits(), from = columns(first)](auto at) {
        const Lanes experts = from.load(at);
        const Vec given = at.keep(at.load(chunk), limits.center());
        limits.screen(given, experts.scale, refusals);
        const Vec loss = limits.inner(given, experts.scale), d = loss - pivot;
        const Vec w = at.keep(normaliser::weight(experts.exponent(played(), experts.hint), floor));
        const Vec tilt = w * experts.rate;
        mass += w, paid += w * loss, tilted += tilt, moment1 += tilt * d, moment2 += tilt * d * d;
        scale2 += tilt * experts.scale * experts.scale;
      });
      using simd::sum;
      return Spread{sum(mass),
                    sum(paid),
                    sum(tilted),
                    sum(moment1),
                    sum(moment2),
                    sum(scale2),
                    !simd::any(refusals != 0.0)};
    });
  };
  const Spread sums = reduce_chunks(size(), read, std::mem_fn(&Spread::merged), 2);
  check_round(sums.admitted, round);
  const double mean = sums.first / sums.tilted;
  return {sums.paid / sums.mass, pivot[0] + mean,
          std::max(sums.second - sums.first * mean, 0.0) / sums.scale2};
}

void CommonRate::archive_state(Archive& archive) {
  MultiScale::archive_state(archive);
  if (archive.loading()) find_smallest();
}

MultiScaleHedge::MultiScaleHedge(const Values& scales, const Values* prior, std::size_t horizon,
                                 double center, bool clip)
    : CommonRate(scales, prior, center, clip,
                 std::sqrt(2 * log_count(scales.size) / static_cast<double>(horizon))) {}

double MultiScaleHedge::play(const Round& round) {
  const Reading read = read_round(round);
  const Shift explained = anchor().moved(-read.mean);
  const double paid = commit(round, read.paid, explained.moved(usual_step_),
                             [](const Lanes& experts) { return Retuned{Vec{}, experts.rate}; });
  usual_step_ = anchor().minus(explained);
  return paid;
}

void MultiScaleHedge::archive_state(Archive& archive) {
  CommonRate::archive_state(archive);
  archive.field("usual_step", usual_step_);
  archive.require(std::abs(usual_step_) < 1e40, "a warm start is invalid");
}

// While v = 0 every round has been a tie, so all experts lead, and any rate plays u.
ClosedFormMuscada::ClosedFormMuscada(const Values& scales, const Values* prior, double center,
                                     bool clip)
    : CommonRate(scales, prior, center, clip, 1), log_count_(log_count(size())) {}

void ClosedFormMuscada::set_hint(const Values&) {
  throw std::invalid_argument("tuning=\"closed_form\" takes no hints; the default tuning does");
}

double ClosedFormMuscada::play(const Round& round) {
  const Reading read = read_round(round);
  const double old_root = root_of_clock(clock_);
  clock_ += 4 * read.variance;
  const double root = root_of_clock(clock_);
  const double scaled_rate = root > 0 ? std::sqrt(2 * log_count_) / root : 1;
  const double scaled_margin = std::sqrt(log_count_) * (root - old_root);
  series_unit_ = std::min(1 / scaled_rate, 1.0);
  return commit(round, read.paid, anchor().moved(-read.mean), [=](const Lanes& experts) {
    return Retuned{experts.scale * scaled_margin, scaled_rate / experts.scale};
  });
}

void ClosedFormMuscada::archive_state(Archive& archive) {
  CommonRate::archive_state(archive);
  archive.field("log_count", log_count_);
  archive.field("clock", clock_);
  archive.require(log_count_ > 0.5 && log_count_ < 30, "the count of experts is invalid");
  archive.require(clock_ >= 0 && clock_ < 1e30, "the clock is invalid");
}

}  // namespace hedgerow
