#include "forecasting/guard.hpp"

namespace hedgerow::forecasting {
namespace {

using namespace simd;

// In typical errors. All are far beyond what sound forecasts do, so the guard is nearly always
// idle.
constexpr double diverged = 20, spike = 30, largest_round = 20, largest_error = 60;
constexpr double first_spike = 1000;  // Relative to the median, while no error has been seen.

constexpr double scale_memory = 0.98, recent_memory = 0.8;

// Of two middle values, the one nearer to `anchor`.
double median(double* values, std::size_t count, double anchor) {
  double* const middle = values + count / 2;
  std::nth_element(values, middle, values + count);
  if (count % 2) return *middle;
  const double lower = *std::max_element(values, middle);
  return std::abs(lower - anchor) <= std::abs(*middle - anchor) ? lower : *middle;
}

}  // namespace

Guard::Guard(std::size_t experts) { resize(experts); }

void Guard::resize(std::size_t experts) {
  while (recent_.size() < experts) recent_.push_back(0);
  pad(recent_);
  activity_.resize(padded(experts));
  sorted_.resize(experts);
}

// A spike is far both from the last outcome and from the other experts. The first test spares the
// sound few when most have diverged; the second spares everyone when the series itself jumps.
void Guard::bench_spikes(const Row& row, double jump) {
  const double anchor = std::isnan(last_outcome_) ? 0 : last_outcome_;
  double* const sorted = sorted_.data();
  std::size_t awake = 0;
  for (std::size_t k = 0; k < row.size; ++k) {
    sorted[awake] = row.forecasts[k];
    awake += row.activity[k] > 0;
  }
  const double centre = median(sorted, awake, anchor);
  for (std::size_t k = 0; k < awake; ++k) sorted[k] = std::abs(sorted[k] - centre);
  const double spread = median(sorted, awake, 0);
  const double far = typical_error_ > 0 ? spike * std::max(spread, typical_error_)
                                        : first_spike * std::max(spread, std::abs(centre));
  if (far == 0) return;
  for_padded(row.size, [&](std::size_t k) {
    const Vec forecast = load(row.forecasts + k);
    const Mask spikes = (abs(forecast - anchor) > jump) & (abs(forecast - centre) > far);
    store(&activity_[k], spikes ? Vec{} : load(&activity_[k]));
  });
}

[[gnu::flatten]] Row Guard::screen(const Row& row) {
  double* const activity = activity_.data();
  const double* const recent = recent_.data();
  for_padded(row.size, [&](std::size_t k) { store(activity + k, load(row.activity + k)); });
  const double jump = spike * std::sqrt(std::max(error_.mean, step_.mean));
  const bool calm = row.highest - last_outcome_ <= jump && last_outcome_ - row.lowest <= jump;
  if (!calm) bench_spikes(row, jump);

  Vec best = splat(infinity);
  for_padded(row.size, [&](std::size_t k) {
    best = min(best, load(activity + k) > 0 ? load(recent + k) : splat(infinity));
  });
  const double usual = std::min(error_.mean, least_recent_.mean);
  const double worst_allowed = diverged * diverged * std::max(least(best), usual);
  Vec lowest = splat(infinity), highest = -lowest;
  for_padded(row.size, [&](std::size_t k) {
    const Vec kept = load(recent + k) <= worst_allowed ? load(activity + k) : Vec{};
    store(activity + k, kept);
    lowest = min(lowest, kept > 0 ? load(row.forecasts + k) : lowest);
    highest = max(highest, kept > 0 ? load(row.forecasts + k) : highest);
  });
  return {row.size, row.forecasts, activity, row.prior, least(lowest), greatest(highest)};
}

[[gnu::flatten]] double Guard::magnitude(const Row& screened, double mixture, double outcome) {
  Vec distance{}, awake{};
  for_padded(screened.size, [&](std::size_t k) {
    const Vec activity = load(screened.activity + k);
    distance += activity * abs(load(screened.forecasts + k) - mixture);
    awake += activity;
  });
  return std::max(std::abs(mixture - outcome), sum(distance) / sum(awake));
}

Taming Guard::taming(double magnitude, double mixture, double outcome) const {
  const double allowed = largest_round * typical_error_;
  const double shrink = allowed > 0 && magnitude > allowed ? allowed / magnitude : 1;
  const double usual = typical_error_ > 0 ? typical_error_ : magnitude;
  return {outcome, shrink, largest_error * std::max(usual, shrink * std::abs(mixture - outcome))};
}

// The errors are capped but not scaled down, or a round that most experts wreck would hide who did.
[[gnu::flatten]] void Guard::learn(const Row& row, double outcome, double mixture_error) {
  double* const recent = recent_.data();
  const double usual = typical_error_ > 0 ? typical_error_ : std::abs(mixture_error);
  const Vec cap = splat(largest_error * usual);
  Vec best = splat(infinity);
  for_padded(row.size, [&](std::size_t k) {
    const Vec before = load(recent + k), error = min(abs(load(row.forecasts + k) - outcome), cap);
    const Vec after = before + (1 - recent_memory) * (error * error + 1e-300 - before);
    const Mask awake = load(row.activity + k) > 0;
    store(recent + k, awake ? after : before);
    best = awake ? min(best, after) : best;
  });
  // After one round the best record may be luck, so the mixture's stands in for it.
  least_recent_.add(error_.count > 0 ? least(best) : mixture_error * mixture_error, scale_memory);
  error_.add(mixture_error * mixture_error, scale_memory);
  typical_error_ = std::sqrt(error_.mean);
}

void Guard::see_outcome(double outcome) {
  const double change = outcome - std::exchange(last_outcome_, outcome);
  if (std::isnan(change)) return;
  const double usual = std::max(step_.mean, error_.mean);
  step_.add(std::min(change * change, usual > 0 ? spike * spike * usual : infinity), scale_memory);
}

void Guard::place(std::size_t expert, std::optional<std::size_t> parent) {
  resize(std::max(recent_.size(), expert + 1));
  recent_[expert] = parent ? recent_[*parent] : error_.mean;
}

void Guard::archive(Archive& archive, std::size_t experts) {
  archive.field("recent", recent_, experts);
  error_.archive(archive, "error");
  step_.archive(archive, "step");
  least_recent_.archive(archive, "least_recent");
  archive.field("last_outcome", last_outcome_);
  archive.require(error_.mean >= 0 && std::ranges::all_of(recent_, [](double v) { return v >= 0; }),
                  "a squared error is invalid");
  typical_error_ = std::sqrt(error_.mean);
  resize(experts);
}

}  // namespace hedgerow::forecasting
