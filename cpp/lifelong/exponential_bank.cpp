#include "lifelong/exponential_bank.hpp"

#include <atomic>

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
    for (std::size_t row = first; row < end; ++row) next_tallies_[row] = Tally(layout.count(row));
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
    rates[row - first] = tallies_[growth.source(row)].rate(rule_, rounds);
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
  tally.bases += tally.least;
  const double paid = tally.settle(rule_, group.sweeps[index], group.rates[index],
                                   rule_.adaptive() ? group.mix_losses[index] : 0);
  tally.paid += paid;
  return rule_.range.clamp(paid + rule_.range.origin());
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
                                {0, least, least}, rule_.range);
  Tally& tally = next_tallies_[row];
  tally.admit_children(sweep.after.shift);
  tally.begin_epoch(losses.size);
  return rule_.range.admits(sweep.losses);
}

void ExponentialBank::play(const Table& losses, const Growth& growth, std::size_t rounds,
                           double* paid) {
  const Layout& layout = growth.after();
  const bool adaptive = rule_.adaptive();
  make_room(layout);
  std::atomic<bool> refused = false;
  layout.for_groups([&](std::size_t first, std::size_t end) {
    Group group;
    sweep_group(losses, growth, first, end, rounds, rule_.range, adaptive, group);
    if (adaptive) group.find_mix_losses(end - first);
    for (std::size_t row = first; row < end; ++row) {
      const Sweep& sweep = group.sweeps[row - first];
      if (!rule_.range.admits(sweep.losses)) {
        refused = true;
        return;
      }
      paid[row] = settle(group, row - first, next_tallies_[row]);
      if (growth.predictor_parents(row).empty()) continue;
      if (!play_children(losses.row(layout, row), growth, row)) refused = true;
    }
  });
  if (refused) losses.refuse(layout, rule_.range, "loss");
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
  const double row_rate = tallies_[row].rate(rule_, rounds);
  const auto fill = [&](std::size_t first, std::size_t count) {
    exponential_masses(totals + first, count, row_rate, tallies_[row].least, out + first);
    return sum_of(out + first, count);
  };
  const double scale = share / reduce_chunks(layout.count(row), fill, std::plus{});
  for_chunks(layout.count(row), [&](std::size_t first, std::size_t count) {
    simd::for_vectors(count, [&](auto at) { at.store(out + first, at.load(out + first) * scale); });
  });
}

void ExponentialBank::write_log_weights(const Layout& layout, std::size_t row, std::size_t rounds,
                                        double* out) {
  write_log_shares(&totals_[layout.start(row)], nullptr, layout.count(row),
                   tallies_[row].rate(rule_, rounds), out);
}

Score ExponentialBank::score(std::size_t row, std::size_t rounds) const {
  const Tally& tally = tallies_[row];
  const double origins = static_cast<double>(rounds) * rule_.range.origin();
  return {tally.bases + tally.least + origins, tally.bound(rule_, rounds) - tally.paid - origins};
}

void ExponentialBank::archive(Archive& archive, const Layout& layout) {
  archive.field("totals", totals_, layout.pairs());
  if (archive.loading()) tallies_ = Buffer<Tally>(layout.rows(), Tally());
  const std::span<Tally> tallies(tallies_);
  archive_column(archive, "bases", tallies, &Tally::bases);
  archive_column(archive, "paid", tallies, &Tally::paid);
  HedgeTally::archive(archive, tallies);
  for (std::size_t row = 0; archive.loading() && row < layout.rows(); ++row) {
    tallies[row].resume(&totals_[layout.start(row)], layout.count(row));
    archive.require(std::isfinite(tallies[row].bases + tallies[row].paid), "a total is not finite");
  }
}

}  // namespace hedgerow
