#include "learners/exponential_weights.hpp"

namespace hedgerow {
namespace {

// `replay` reads at most this many losses between polls: half a gigabyte of float64.
constexpr std::size_t losses_per_block = std::size_t{1} << 26;

}  // namespace

ExponentialWeights::ExponentialWeights(std::size_t experts, const LossRange& range, bool adaptive)
    : Learner(experts),
      range_(range),
      adaptive_(adaptive),
      log_size_(std::log(static_cast<double>(experts))),
      totals_(experts),
      spare_(experts) {
  for_chunks(experts,
             [&](std::size_t first, std::size_t n) { std::fill_n(&totals_[first], n, 0); });
}

void ExponentialWeights::reserve(std::size_t experts, std::size_t) {
  totals_.reserve(experts);
  spare_.resize(0);  // Nothing in it is worth copying.
  spare_.resize(experts);
}

// Taking the least total off all totals keeps the digits that matter however long the run. A tile
// of `replay` knows only its own least, so rounds that can be tiled do it seldom.
std::size_t ExponentialWeights::rounds_between_rebases() const {
  return adaptive_ ? 1 : rounds_in_a_tile;
}

double ExponentialWeights::base(const Tally& tally) const {
  return tally.rounds % rounds_between_rebases() == 0 ? tally.least : 0;
}

// Books a round, and returns the loss paid.
double ExponentialWeights::settle(const Sweep& sweep, double rate, double base,
                                  Tally& tally) const {
  const double paid = sweep.paid(range_);
  if (adaptive_) {
    tally.add_adaptive_round(paid, sweep.mix_loss(rate, base));
  } else {
    tally.add_round(rate, log_size_, sweep.losses, range_);
  }
  tally.paid.add(paid);
  tally.paid.add(-base);
  tally.least = sweep.after.shift;
  ++tally.rounds;
  return range_.clamp(paid + range_.origin());
}

void ExponentialWeights::begin_epoch(std::size_t experts) {
  tally_.close_epoch();
  log_size_ = std::log(static_cast<double>(experts));
}

double ExponentialWeights::play(const Values& losses, Ids parents) {
  const std::size_t experts = size();
  const SweepSettings settings{rate(tally_), tally_.least, base(tally_), adaptive_};
  const Sweep round =
      sweep_row(totals_.data(), spare_.data(), losses.slice(0, experts), settings, range_);
  if (!range_.admits(round.losses)) range_.refuse(losses);

  double childrens_least = infinity;
  if (!parents.empty()) {
    // Children start from their parents' totals before this round, then add their own losses.
    copy_to_children(totals_.data(), experts, parents);
    const Sweep children = sweep_row(&totals_[experts], &spare_[experts],
                                     losses.slice(experts, parents.size()), settings, range_);
    if (!range_.admits(children.losses)) range_.refuse(losses);
    childrens_least = children.after.shift;
  }

  totals_.swap(spare_);
  const double paid = settle(round, settings.rate, settings.base, tally_);
  if (!parents.empty()) {
    tally_.least = tally_.admit_children(tally_.least, childrens_least);
    begin_epoch(losses.size);
  }
  return paid;
}

void ExponentialWeights::inherit(Ids parents) {
  totals_.resize(size() + parents.size());
  copy_to_children(totals_.data(), size(), parents);
  begin_epoch(totals_.size());
}

void ExponentialWeights::play_rows(const Matrix& losses, double* paid, Poll poll) {
  const std::size_t period = rounds_between_rebases();
  const std::size_t most_rows = std::min({period, pieces(losses_per_block, size()), losses.rows});
  const std::size_t rows_per_poll = pieces(chunk_size, size());
  std::vector<double> rates(most_rows);
  std::vector<Sweep> sweeps(most_rows);

  Tally tally = tally_;
  std::size_t done = 0;
  for (std::size_t next_poll = 0; done < losses.rows;) {
    if (done >= next_poll) {
      if (!poll(done)) break;
      next_poll = done + rows_per_poll;
    }
    const std::size_t rows =
        std::min({most_rows, losses.rows - done, period - tally.rounds % period});
    Tally ahead = tally;
    for (std::size_t row = 0; row < rows; ++row, ++ahead.rounds) rates[row] = rate(ahead);

    const double* from = done == 0 ? totals_.data() : spare_.data();
    const double first_base = base(tally);
    if (adaptive_) {
      sweeps[0] = sweep_row(from, spare_.data(), losses.row(done),
                            {rates[0], tally.least, first_base, true}, range_);
    } else {
      sweep_rows(from, spare_.data(), losses.slice(done, rows), rates.data(), tally.least,
                 first_base, range_, sweeps.data());
    }
    for (std::size_t row = 0; row < rows; ++row, ++done) {
      if (!range_.admits(sweeps[row].losses)) range_.refuse(losses.row(done), done);
      paid[done] = settle(sweeps[row], rates[row], row == 0 ? first_base : 0, tally);
    }
  }

  if (done == 0) return;
  totals_.swap(spare_);
  tally_ = tally;
  for (std::size_t row = 0; row < done; ++row) record(paid[row]);
}

void ExponentialWeights::masses(std::size_t first, std::size_t count, double* out) const {
  exponential_masses(&totals_[first], count, rate(tally_), tally_.least, out);
}

void ExponentialWeights::regret(double* out) const {
  const double paid = tally_.paid.value();
  for_chunks(size(), [&, totals = totals_.data()](std::size_t first, std::size_t count) {
    for (std::size_t i = first; i < first + count; ++i) out[i] = paid - totals[i];
  });
}

void ExponentialWeights::regret_bound(double* out) const {
  const double bound = tally_.bound(rounds(), range_);
  for_chunks(size(), [&](std::size_t first, std::size_t n) { std::fill_n(out + first, n, bound); });
}

void ExponentialWeights::archive_state(Archive& archive) {
  archive.field("totals", totals_, size());
  archive.field("paid", tally_.paid);
  archive.field("mixability_gap", tally_.mixability_gap);
  archive.field("open_epoch_cost", tally_.open_epoch_cost);
  archive.field("closed_epochs_cost", tally_.closed_epochs_cost);
  if (!archive.loading()) return;
  tally_.rounds = rounds();
  find_least();
  log_size_ = std::log(static_cast<double>(size()));
  archive.require(std::isfinite(tally_.least + tally_.paid.value()), "a total is not finite");
  archive.require(std::isfinite(rate(tally_)) && tally_.mixability_gap >= 0, "the rate is invalid");
}

}  // namespace hedgerow
