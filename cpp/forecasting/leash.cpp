#include "forecasting/leash.hpp"

namespace hedgerow::forecasting {
namespace {

constexpr double tolerance = 0.03, memory = 0.9;
constexpr double least_slack = 0.05;  // Without some, nothing could ever be gained.

}  // namespace

Mixture Leash::anchor(const Row& row) {
  anchor_.masses(0, padded(row.size), masses_.data());
  const Mixture mixture = mix_row(row, masses_.data());
  forecast_ = mixture.forecast;
  return mixture;
}

double Leash::slack(double departure) const {
  if (!(error_.mean > 0)) return least_slack;
  // What the departure would cost, were the anchor 1.5 typical errors off on the same side.
  const double distance = std::abs(departure) / std::sqrt(error_.mean);
  const double risk = loss_.mean * distance * (3 + distance);
  return risk <= allowance_ ? 1 : std::max(least_slack, allowance_ / risk);
}

void Leash::train(const Row& row, double outcome, const Loss& loss, bool gradient,
                  double* scratch) {
  anchor_.learn(scratch, regrets_under(loss, gradient, row, forecast_, outcome, scratch));
}

void Leash::account(double anchor_error, double anchor_loss, double own_loss) {
  allowance_ += (1 + tolerance) * anchor_loss - own_loss;
  error_.add(anchor_error * anchor_error, memory);
  loss_.add(anchor_loss, memory);
}

void Leash::place(std::size_t expert, std::optional<std::size_t> parent) {
  anchor_.place(expert, parent);
  masses_.resize(padded(anchor_.size()));
}

void Leash::archive(Archive& archive, std::size_t experts) {
  archive.within("anchor", [&] { anchor_.archive(archive); });
  archive.require(anchor_.size() == experts, "the anchor has the wrong number of experts");
  archive.field("allowance", allowance_);
  error_.archive(archive, "error");
  loss_.archive(archive, "loss");
  masses_.resize(padded(experts));
}

}  // namespace hedgerow::forecasting
