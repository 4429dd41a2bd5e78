#include "forecasting/leash.hpp"

namespace hedgerow::forecasting {
namespace {

// `tolerance` is the share of the anchor's loss that may be lost. Without `least_slack`, nothing
// could ever be gained. A loss that grows like the error, not its square, gets less of each.
struct Terms {
  double tolerance, least_slack;
};
constexpr Terms square_terms{0.03, 0.15}, linear_terms{0.012, 0.03};

constexpr double memory = 0.9;

const Terms& terms(const Loss& loss) {
  return loss.kind == LossKind::square ? square_terms : linear_terms;
}

}  // namespace

Mixture Leash::anchor(const Row& row) {
  anchor_.masses(0, padded(row.size), masses_.data());
  const Mixture mixture = mix_row(row, masses_.data());
  forecast_ = mixture.forecast;
  return mixture;
}

// What a departure would cost if the anchor were already well off on the same side.
double Leash::risk(double departure) const {
  if (loss_.kind == LossKind::square) {
    return std::abs(departure) * (4 * std::sqrt(error_.mean) + std::abs(departure));
  }
  const FadingMean& steepness = steepness_[departure > 0];
  return steepness.count > 0 ? 1.5 * steepness.mean * std::abs(departure) : infinity;
}

[[gnu::flatten]] void Leash::gauge(const double* errors, const double* losses, std::size_t experts,
                                   double lift) {
  using namespace simd;
  if (loss_.kind == LossKind::square) return;
  for (const bool above : {false, true}) {
    Vec distance{}, cost{};
    for_vectors(experts, [&](auto at) {
      const Vec error = above ? at.load(errors) : -at.load(errors);
      distance += max(error, Vec{});
      cost += error > 0 ? at.load(losses) + lift : Vec{};
    });
    if (sum(distance) > 1e-100) steepness_[above].add(sum(cost) / sum(distance), memory);
  }
}

// Forecasts that are open together can all be wrong together, so they share the allowance.
double Leash::slack(double departure) const {
  const double least = terms(loss_).least_slack / (1 + lag_);
  if (!(error_.mean > 0)) return least;
  const double at_stake = risk(departure) * (1 + lag_);
  return at_stake <= allowance_ ? 1 : std::max(least, allowance_ / at_stake);
}

void Leash::train(const Row& row, double outcome, bool gradient, double* scratch) {
  anchor_.take_regrets(scratch, regrets_under(loss_, gradient, row, forecast_, outcome, scratch));
}

void Leash::account(double anchor_error, double anchor_loss, double own_loss, double lag) {
  allowance_ += (1 + terms(loss_).tolerance) * anchor_loss - own_loss;
  lag_ = std::max(lag, lag_ > 0.01 ? lag_ * memory : 0);
  error_.add(anchor_error * anchor_error, memory);
}

void Leash::place(std::size_t expert, std::optional<std::size_t> parent) {
  anchor_.place(expert, parent);
  masses_.resize(padded(anchor_.size()));
}

void Leash::archive(Archive& archive, std::size_t experts) {
  archive.within("anchor", [&] { anchor_.archive(archive); });
  archive.require(anchor_.size() == experts, "the anchor has the wrong number of experts");
  archive.field("allowance", allowance_);
  archive.field("lag", lag_);
  error_.archive(archive, "error");
  steepness_[0].archive(archive, "steepness_below");
  steepness_[1].archive(archive, "steepness_above");
  masses_.resize(padded(experts));
}

}  // namespace hedgerow::forecasting
