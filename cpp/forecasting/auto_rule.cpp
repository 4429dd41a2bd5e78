#include "forecasting/auto_rule.hpp"

#include "learners/snapshot.hpp"
#include "numerics/exp.hpp"
#include "numerics/log.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow::forecasting {
namespace {

using namespace simd;

constexpr double long_memory = 0.998, quick_memory = 0.8, blend_memory = 0.97;
constexpr double fading_forgetting = 0.02, fading_head_start = 0.5;

// Plain MLPoly starts as the favourite, so that a short table has little to lose.
constexpr double member_prior[] = {4.5, 1, 1.5, 1.5, 1.5, 0, 0, 0};
constexpr double blend_rate = 0.4;   // Per typical loss.
constexpr double anchor_margin = 2;  // In typical errors.

}  // namespace

AutoRule::AutoRule(std::size_t experts, Loss loss, bool gradient)
    : loss_(std::move(loss)),
      gradient_(gradient),
      guard_(experts),
      polys_{MLPoly({experts}, 0), MLPoly({experts}, fading_forgetting, fading_head_start)},
      totals_(experts, 0),
      leash_(experts, loss_) {
  if (experts <= most_for_least_squares) {
    fits_ = {LeastSquares(experts, long_memory), LeastSquares(experts, quick_memory)};
  }
  size_scratch(experts);
}

void AutoRule::size_scratch(std::size_t experts) {
  pad(totals_);
  if (tamed_.size() == padded(experts)) return;
  for (Buffer<>& masses : masses_) masses = Buffer<>(padded(experts), 0);
  for (Buffer<>* scratch : {&errors_, &losses_, &regrets_, &tamed_}) {
    *scratch = Buffer<>(padded(experts), 0);
  }
}

// Inverse total loss, to a power that grows with the evidence. Everyone's total is given one more
// round of the best mean loss, so that one lucky round does not decide.
[[gnu::flatten]] void AutoRule::write_accuracy_masses(double* out) const {
  const double *const totals = totals_.data(), *const activity = screened_.activity;
  Vec lowest = splat(infinity);
  for_padded(screened_.size, [&](std::size_t k) {
    lowest = min(lowest, load(activity + k) > 0 ? load(totals + k) : lowest);
  });
  const double best = least(lowest), power = std::sqrt(own_total_.count);
  const double padding = best / std::max(own_total_.count, 1.0) + 1e-300;
  const double per_best = 1 / (best + padding);
  for_padded(screened_.size, [&](std::size_t k) {
    const Vec ratio = min(max((load(totals + k) + padding) * per_best, splat(1)), splat(1e300));
    store(out + k, exp_unchecked(log(ratio) * -power));
  });
}

[[gnu::flatten]] AutoRule::PerCandidate AutoRule::member_weights() const {
  const std::size_t present = steady_fit + fits_.size();
  const double best = *std::min_element(member_totals_.begin(), member_totals_.begin() + present);
  const double rate = blend_rate / (typical_loss_.mean + 1e-300);
  PerCandidate weights;
  Vec total{};
  for_padded(weights.size(), [&](std::size_t m) {
    const Vec exponent = min((best - load(&member_totals_[m])) * rate, Vec{});
    const Vec weight = Partial{m, present - std::min(m, present)}.keep(load(member_prior + m) *
                                                                       exp_unchecked(exponent));
    store(&weights[m], weight);
    total += weight;
  });
  const double per_total = 1 / sum(total);
  for (double& weight : weights) weight *= per_total;
  return weights;
}

void AutoRule::predict(const Row& row, std::size_t age, Ticket& ticket, double* weights) {
  screened_ = guard_.screen(row);
  for (const Member m : {steady_poly, fading_poly}) {
    polys_[m].masses(0, padded(row.size), masses_[m].data());
  }
  write_accuracy_masses(masses_[accuracy].data());
  for (std::size_t i = 0; i < fits_.size(); ++i) fits_[i].masses(masses_[steady_fit + i].data());

  PerCandidate shares = member_weights(), per_mass;
  const std::size_t present = steady_fit + fits_.size();
  double mixture = 0;
  for (std::size_t m = 0; m < present; ++m) {
    const Mixture member = mix_row(screened_, masses_[m].data());
    forecasts_[m] = member.forecast;
    mixture += shares[m] * member.forecast;
    per_mass[m] = member.per_mass;
  }
  mixture = std::clamp(mixture, screened_.lowest, screened_.highest);
  std::fill(forecasts_.begin() + present, forecasts_.end(), mixture);

  // Unanimous experts are not corrected, and a custom loss may be undefined beyond the forecasts.
  const Offset::Features features = offset_.features(screened_, mixture, age, guard_);
  double target = mixture + offset_.proposal(features, mixture);
  if (row.lowest == row.highest || loss_.is_custom()) {
    target = std::clamp(target, row.lowest, row.highest);
  }
  forecasts_[corrected] = target;

  // Guarded MLPoly stands in for the plain one when benched experts have dragged that away, and
  // under a custom loss, which might fail on their forecasts.
  Mixture anchor{forecasts_[steady_poly], per_mass[steady_poly]};
  const double* anchors = masses_[steady_poly].data();
  if (!loss_.is_custom()) {
    const Mixture plain = leash_.anchor(row);
    const bool near =
        std::abs(plain.forecast - anchor.forecast) <= anchor_margin * guard_.typical_error();
    if (near || (row.lowest == screened_.lowest && row.highest == screened_.highest)) {
      anchor = plain;
      anchors = leash_.masses();
    }
  }
  const double offset = offset_.trust() * (target - mixture);
  const double departure = mixture + offset - anchor.forecast, slack = leash_.slack(departure);
  ticket.offset = slack * offset;
  ticket.forecast = forecasts_[leashed] = anchor.forecast + slack * departure;
  const Notes notes{forecasts_, features, anchor.forecast, outcomes_known_};
  ticket.notes = std::bit_cast<decltype(ticket.notes)>(notes);

  if (!weights) return;
  for (std::size_t m = 0; m < present; ++m) shares[m] *= slack * per_mass[m];
  for_padded(row.size, [&](std::size_t k) {
    Vec weight = (1 - slack) * anchor.per_mass * load(anchors + k);
    for (std::size_t m = 0; m < present; ++m) weight += shares[m] * load(&masses_[m][k]);
    store(weights + k, weight);
  });
}

// Experts asleep are taken to have said what the blend said. Those on the bench are still scored,
// so that they can come back.
[[gnu::flatten]] void AutoRule::tame_row(const Row& row, const Taming& tame) {
  const Vec stand_in = splat(forecasts_[blend]);
  for_padded(row.size, [&](std::size_t k) {
    const Vec tamed = tame(load(row.activity + k) > 0 ? load(row.forecasts + k) : stand_in);
    store(&tamed_[k], tamed);
    store(&errors_[k], tamed - tame.outcome);
  });
}

// The weight under which a squared error has the slope of the true loss: reweighted least squares.
double AutoRule::emphasis(double forecast, double outcome) const {
  if (loss_.kind == LossKind::square) return 1;
  const double error = std::max(std::abs(forecast - outcome), 0.1 * guard_.typical_error());
  return error > 1e-140 ? std::abs(loss_.slope(forecast, outcome)) / error : 0;
}

void AutoRule::learn(const Row& row, double outcome, const Ticket& issued) {
  const double magnitude = Guard::magnitude(screened_, forecasts_[blend], outcome);
  if (magnitude > 0 && guard_.disowns_first_round(magnitude)) {
    *this = AutoRule(row.size, loss_, gradient_);
    return;
  }

  // Everything that calls the loss comes first, since a custom one may throw.
  const Taming tame = guard_.taming(magnitude, forecasts_[blend], outcome);
  const Notes notes = std::bit_cast<Notes>(issued.notes);
  PerCandidate now, then, losses_then;
  for_padded(now.size(), [&](std::size_t m) {
    store(&now[m], tame(load(&forecasts_[m])));
    store(&then[m], tame(load(&notes.forecasts[m])));
  });
  tame_row(row, tame);
  const bool custom = loss_.is_custom();
  loss_.values(tamed_.data(), custom ? row.size : padded(row.size), outcome, losses_.data());
  loss_.values(then.data(), then.size(), outcome, losses_then.data());
  const double blend_loss = loss_.value(now[blend], outcome);
  const double anchor = tame(notes.anchor), anchor_loss = loss_.value(anchor, outcome);
  std::array<double, 2> own, factors{1, 1};
  for (const Member m : {steady_poly, fading_poly}) {
    own[m] = gradient_ ? now[m] : loss_.value(now[m], outcome);
    if (gradient_) factors[m] = loss_.slope(now[m], outcome);
  }
  const double fit_emphasis = emphasis(now[blend], outcome);
  const double offset_emphasis = emphasis(then[corrected], outcome);

  // Ratios of losses mean nothing if a custom loss goes below 0, so such a round is lifted.
  const double lift = custom ? -std::min({0.0, least_of(losses_.data(), row.size), blend_loss,
                                          least_of(losses_then.data(), losses_then.size())})
                             : 0;
  if (magnitude > 0) {
    for (const Member m : {steady_poly, fading_poly}) {
      const double* theirs = gradient_ ? tamed_.data() : losses_.data();
      const double largest = write_regrets(screened_, own[m], theirs, factors[m], regrets_.data());
      polys_[m].take_regrets(regrets_.data(), largest);
    }
    add_to_totals(row.size, blend_loss, lift);
    leash_.gauge(errors_.data(), losses_.data(), row.size, lift);
    LeastSquares::learn(fits_, errors_.data(), fit_emphasis);
    guard_.learn(row, outcome, then[blend] - outcome);
    for (std::size_t m = 0; m < member_totals_.size(); ++m) {
      member_totals_[m] = member_totals_[m] * blend_memory + losses_then[m];
    }
    typical_loss_.add(losses_then[blend] + lift, blend_memory);
  }

  if (!custom) leash_.train(row, outcome, gradient_, regrets_.data());
  leash_.account(anchor - outcome, anchor_loss + lift, losses_then[leashed] + lift,
                 outcomes_known_ - notes.outcomes_known);
  const double gain = (losses_then[blend] - losses_then[corrected]) / (typical_loss_.mean + 1e-300);
  offset_.learn(notes.features, outcome - then[blend], offset_emphasis, std::clamp(gain, -1e3, 1e3),
                guard_);
  offset_.see_outcome(outcome);
  if (notes.outcomes_known >= newest_ticket_) {
    newest_ticket_ = notes.outcomes_known;
    offset_.see_residual(outcome - now[blend], guard_);
    guard_.see_outcome(outcome);
  }
  ++outcomes_known_;
}

[[gnu::flatten]] void AutoRule::add_to_totals(std::size_t experts, double blend_loss, double lift) {
  double* const totals = totals_.data();
  for_padded(experts, [&](std::size_t k) {
    store(totals + k, load(totals + k) * long_memory + (load(&losses_[k]) + lift));
  });
  own_total_.add(blend_loss + lift, long_memory);
}

void AutoRule::place(std::size_t expert, std::optional<std::size_t> parent) {
  if (expert >= most_for_least_squares) fits_.clear();
  if (expert == totals_.size()) totals_.push_back(0);
  size_scratch(totals_.size());
  totals_[expert] = parent ? totals_[*parent] : own_total_.mean * own_total_.count;
  guard_.place(expert, parent);
  leash_.place(expert, parent);
  for (MLPoly& poly : polys_) poly.place(expert, parent);
  for (LeastSquares& fit : fits_) fit.place(expert, parent);
}

void AutoRule::archive(Archive& archive, std::size_t experts) {
  if (experts > most_for_least_squares) fits_.clear();
  archive.within("guard", [&] { guard_.archive(archive, experts); });
  for (std::size_t i = 0; i < polys_.size(); ++i) {
    archive.within("poly" + std::to_string(i), [&] { polys_[i].archive(archive); });
    archive.require(polys_[i].size() == experts, "a member has the wrong number of experts");
  }
  for (std::size_t i = 0; i < fits_.size(); ++i) {
    archive.within("fit" + std::to_string(i), [&] { fits_[i].archive(archive, experts); });
  }
  archive.within("offset", [&] { offset_.archive(archive); });
  archive.within("leash", [&] { leash_.archive(archive, experts); });
  archive.field("totals", totals_, experts);
  own_total_.archive(archive, "own_total");
  archive_array(archive, "member_totals", member_totals_);
  typical_loss_.archive(archive, "typical_loss");
  archive.field("outcomes_known", outcomes_known_);
  archive.field("newest_ticket", newest_ticket_);
  size_scratch(experts);
}

}  // namespace hedgerow::forecasting
