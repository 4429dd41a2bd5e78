#include "lifelong/exponential_bank.hpp"

#include <atomic>

#include "learners/ada_hedge.hpp"
#include "learners/branching_hedge.hpp"
#include "learners/hedge.hpp"
#include "lifelong/archive_column.hpp"
#include "numerics/log.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

constexpr std::ptrdiff_t lookahead = 8192;  // In bytes. A table's rows usually follow each other.

// The processor's own prefetcher keeps up with long rows, but not with a run of short ones.
HEDGEROW_INLINE void prefetch_later_rows(const double* totals, std::size_t count) {
  constexpr std::size_t short_row = 128, doubles_per_line = 8;
  if (count > short_row) return;
  for (std::size_t k = 0; k < count; k += doubles_per_line)
    simd::prefetch(totals + k, lookahead / 4);
}

}  // namespace

// Left unwritten: clearing it would cost more than a small round.
struct ExponentialBank::Group {
  Group() {}
  double rates[Layout::max_group_rows], mix_losses[Layout::max_group_rows];
  union {
    Sweep sweeps[Layout::max_group_rows];
  };

  // Sweep::mix_loss for a vector of rows at a time, since a logarithm costs as much as a short row.
  [[gnu::flatten]] void find_mix_losses(std::size_t rows) {
    double ratios[Layout::max_group_rows];
    for (std::size_t k = 0; k < rows; ++k) {
      ratios[k] = sweeps[k].after.mass / sweeps[k].before.mass;
      mix_losses[k] = sweeps[k].after.shift;  // The leader's total was taken off every total.
    }
    simd::for_vectors(rows, [&](auto at) {
      const simd::Vec rate = at.load(rates, 1);
      const simd::Vec log = rate == leaders_only ? simd::Vec{} : simd::log(at.load(ratios, 1));
      at.store(mix_losses, at.load(mix_losses) - log / rate);
    });
  }
};

void ExponentialBank::Tally::begin_epoch(std::size_t predictors) {
  close_epoch();
  log_size = std::log(static_cast<double>(predictors));
  branching_steps += !std::exchange(branched_since_round, 1U);
}

double ExponentialBank::rate(const Tally& tally, std::size_t rounds) const {
  if (rule_ == RateRule::ada_hedge) return ada_hedge_rate(tally.log_size, tally.mixability_gap);
  if (eta_) return *eta_;
  if (rule_ == RateRule::hedge) return hedge_rate(tally.log_size, rounds + 1) / range_.width();
  return branching_hedge_rate(tally.branching_steps, tally.log_size, rounds + 1) / range_.width();
}

void ExponentialBank::make_room(const Layout& layout) {
  next_totals_.resize(0);  // Nothing in the spares is worth copying.
  next_totals_.resize(layout.pairs());
  next_tallies_.resize(0);
  next_tallies_.resize(layout.rows());
}

void ExponentialBank::commit() noexcept {
  totals_.swap(next_totals_);
  tallies_.swap(next_tallies_);
}

void ExponentialBank::restart(const Layout& layout) {
  totals_.reserve(layout.pairs());  // So that a size too large for a round is refused now.
  make_room(layout);
  layout.for_groups([&](std::size_t first, std::size_t end) {
    std::fill_n(&next_totals_[layout.start(first)], layout.start(end) - layout.start(first), 0);
    for (std::size_t row = first; row < end; ++row) {
      next_tallies_[row] = {};
      if (layout.count(row) > 1) next_tallies_[row].begin_epoch(layout.count(row));
    }
  });
  commit();
}

// Copies the tallies to their spare, and sweeps the predictors that existed before the round. Short
// rows are dominated by latency, so each stage runs over the whole group, and rows overlap in it.
[[gnu::flatten]] void ExponentialBank::sweep_group(const Table& values, const Growth& growth,
                                                   std::size_t first, std::size_t end,
                                                   std::size_t rounds, const LossRange& range,
                                                   bool wants_mass_after, Group& group) {
  double* rates = group.rates;
  Sweep* out = group.sweeps;
  for (std::size_t row = first; row < end; ++row) {
    next_tallies_[row] = tallies_[growth.source(row)];
    rates[row - first] = rate(tallies_[growth.source(row)], rounds);
  }
  const Layout &before = growth.before(), &after = growth.after();
  for (std::size_t row = first; row < end; ++row) {
    const std::size_t source = growth.source(row), count = before.count(source);
    const double* totals = &totals_[before.start(source)];
    double* next = &next_totals_[after.start(row)];
    const Values row_values = values.row(after, row).slice(0, count);
    SweepSettings settings{rates[row - first], tallies_[source].least, tallies_[source].least};
    if (count > chunk_size) {  // Then it is the only row.
      settings.wants_mass_after = wants_mass_after;
      *out = sweep_row(totals, next, row_values, settings, range);
      return;
    }
    settings.lookahead = lookahead;
    simd::prefetch(&tallies_[source], lookahead);
    simd::prefetch(&next_tallies_[row], lookahead);
    prefetch_later_rows(totals, count);
    prefetch_later_rows(next, count);
    out[row - first] = sweep_chunk(totals, next, row_values, settings, range);
  }
  if (!wants_mass_after) return;
  for (std::size_t row = first; row < end; ++row) {
    ShiftedSum& sum = out[row - first].after;
    sum = shifted_sum(&next_totals_[after.start(row)], before.count(growth.source(row)),
                      rates[row - first], sum.shift);
  }
}

// Books a round, and returns the loss paid.
HEDGEROW_INLINE double ExponentialBank::settle(const Group& group, std::size_t index,
                                               Tally& tally) const {
  const Sweep& sweep = group.sweeps[index];
  const double paid = sweep.paid(range_);
  if (rule_ == RateRule::ada_hedge) {
    tally.add_adaptive_round(paid, group.mix_losses[index]);
  } else {
    tally.add_round(group.rates[index], tally.log_size, sweep.losses, range_);
  }
  tally.paid += paid;
  tally.bases += std::exchange(tally.least, sweep.after.shift);
  tally.branched_since_round = 0;
  return range_.clamp(paid + range_.origin());
}

// New predictors start from their parents' totals before this round, then add their own losses.
// Returns whether those are admitted.
bool ExponentialBank::play_children(const Values& losses, const Growth& growth, std::size_t row) {
  const Ids parents = growth.predictor_parents(row);
  const std::size_t source = growth.source(row), elders = growth.before().count(source);
  const double* totals = &totals_[growth.before().start(source)];
  double* children = &next_totals_[growth.after().start(row) + elders];
  std::ranges::transform(parents, children, [&](std::int64_t parent) { return totals[parent]; });
  const double least = tallies_[source].least;
  const Sweep sweep = sweep_row(children, children, losses.slice(elders, parents.size()),
                                {0, least, least}, range_);
  Tally& tally = next_tallies_[row];
  tally.least = tally.admit_children(tally.least, sweep.after.shift);
  tally.begin_epoch(losses.size);
  return range_.admits(sweep.losses);
}

void ExponentialBank::play(const Table& losses, const Growth& growth, std::size_t rounds,
                           double* paid) {
  const Layout& layout = growth.after();
  const bool adaptive = rule_ == RateRule::ada_hedge;
  make_room(layout);
  std::atomic<bool> refused = false;
  layout.for_groups([&](std::size_t first, std::size_t end) {
    Group group;
    sweep_group(losses, growth, first, end, rounds, range_, adaptive, group);
    if (adaptive) group.find_mix_losses(end - first);
    for (std::size_t row = first; row < end; ++row) {
      const Sweep& sweep = group.sweeps[row - first];
      if (!range_.admits(sweep.losses)) {
        refused = true;
        return;
      }
      paid[row] = settle(group, row - first, next_tallies_[row]);
      if (growth.predictor_parents(row).empty()) continue;
      if (!play_children(losses.row(layout, row), growth, row)) refused = true;
    }
  });
  if (refused) losses.refuse(layout, range_, "loss");
}

void ExponentialBank::branch(const Growth& growth) {
  const Layout &before = growth.before(), &after = growth.after();
  make_room(after);
  after.for_groups([&](std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; ++row) {
      const std::size_t source = growth.source(row), elders = before.count(source);
      double* next = &next_totals_[after.start(row)];
      std::copy_n(&totals_[before.start(source)], elders, next);
      copy_to_children(next, elders, growth.predictor_parents(row));
      next_tallies_[row] = tallies_[source];
      if (after.count(row) > elders) next_tallies_[row].begin_epoch(after.count(row));
    }
  });
}

// A mean of forecasts is what a round would pay for them; the round is never committed.
void ExponentialBank::mix(const Table& forecasts, const Layout& layout, std::size_t rounds,
                          double* means) {
  const Growth none(layout, {}, {});
  const LossRange finite;
  make_room(layout);
  std::atomic<bool> refused = false;
  layout.for_groups([&](std::size_t first, std::size_t end) {
    Group group;
    sweep_group(forecasts, none, first, end, rounds, finite, false, group);
    for (std::size_t row = first; row < end; ++row) {
      const Sweep& sweep = group.sweeps[row - first];
      if (finite.admits(sweep.losses)) {
        means[row] = sweep.paid(finite);
      } else {
        refused = true;
      }
    }
  });
  if (refused) forecasts.refuse(layout, finite, "forecast");
}

void ExponentialBank::write_weights(const Layout& layout, std::size_t row, std::size_t rounds,
                                    double share, double* out) {
  const double* totals = &totals_[layout.start(row)];
  const double row_rate = rate(tallies_[row], rounds);
  const auto fill = [&](std::size_t first, std::size_t count) {
    exponential_masses(totals + first, count, row_rate, tallies_[row].least, out + first);
    return sum_of(out + first, count);
  };
  const double scale = share / reduce_chunks(layout.count(row), fill, std::plus{});
  for_chunks(layout.count(row), [&](std::size_t first, std::size_t count) {
    simd::for_vectors(count, [&](auto at) { at.store(out + first, at.load(out + first) * scale); });
  });
}

Score ExponentialBank::score(std::size_t row, std::size_t rounds) const {
  const Tally& tally = tallies_[row];
  const double origins = static_cast<double>(rounds) * range_.origin();
  return {tally.bases + tally.least + origins, tally.bound(rounds, range_) - tally.paid - origins};
}

void ExponentialBank::archive(Archive& archive, const Layout& layout) {
  archive.field("totals", totals_, layout.pairs());
  if (archive.loading()) tallies_ = Buffer<Tally>(layout.rows(), {});
  archive_column(archive, "bases", tallies_, &Tally::bases);
  archive_column(archive, "paid", tallies_, &Tally::paid);
  archive_column(archive, "mixability_gap", tallies_, &Tally::mixability_gap);
  archive_column(archive, "open_epoch_cost", tallies_, &Tally::open_epoch_cost);
  archive_column(archive, "closed_epochs_cost", tallies_, &Tally::closed_epochs_cost);
  archive_column(archive, "branching_steps", tallies_, &Tally::branching_steps);
  archive_column(archive, "branched_since_round", tallies_, &Tally::branched_since_round);
  if (!archive.loading()) return;
  for (std::size_t row = 0; row < layout.rows(); ++row) {
    Tally& tally = tallies_[row];
    tally.least = extent_of(Values::of(&totals_[layout.start(row)], layout.count(row))).lowest;
    tally.log_size = std::log(static_cast<double>(layout.count(row)));
    archive.require(std::isfinite(tally.least + tally.bases + tally.paid), "a total is not finite");
    archive.require(tally.mixability_gap >= 0, "a rate is invalid");
  }
}

}  // namespace hedgerow
