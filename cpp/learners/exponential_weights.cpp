#include "learners/exponential_weights.hpp"

#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

// `replay` reads at most this many losses between polls: half a gigabyte of float64.
constexpr std::size_t losses_per_block = std::size_t{1} << 26;

}  // namespace

ExponentialWeights::ExponentialWeights(std::size_t experts, const Values* prior,
                                       const HedgeRule& rule)
    : Learner({experts, prior, rule.range}),
      rule_(rule),
      totals_(experts),
      spare_(experts),
      books_(experts) {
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
  return rule_.adaptive() ? 1 : rounds_in_a_tile;
}

double ExponentialWeights::base(const Books& books) const {
  return books.rounds % rounds_between_rebases() == 0 ? books.least : 0;
}

// Books a round, and returns the loss paid.
double ExponentialWeights::settle(const Sweep& sweep, double rate, double base,
                                  Books& books) const {
  const double paid =
      books.settle(rule_, sweep, rate, rule_.adaptive() ? sweep.mix_loss(rate, base) : 0);
  books.paid.add(paid);
  books.paid.add(-base);
  ++books.rounds;
  return range().clamp(paid + range().origin());
}

void ExponentialWeights::begin_epoch(std::size_t experts) {
  if (standing().least() == 1) return books_.begin_epoch(experts);
  books_.begin_epoch(experts, std::log(standing().sum() / standing().least()));
}

void ExponentialWeights::find_least() {
  const double* priors = standing().priors();
  const auto least_in = [&](std::size_t first, std::size_t count) {
    return priors ? least_of(&totals_[first], priors + first, count)
                  : least_of(&totals_[first], count);
  };
  books_.least = reduce_chunks(size(), least_in, lesser);
}

double ExponentialWeights::play(const Round& round) {
  const SweepSettings settings{rate(books_),       books_.least, base(books_), rule_.adaptive(), 0,
                               standing().priors()};
  const Sweep sweep =
      sweep_row(totals_.data(), spare_.data(), round.losses.slice(0, size()), settings, range());
  if (!range().admits(sweep.losses)) range().refuse(round.losses);
  const double childrens_least = round.births.empty() ? infinity : play_children(round, settings);

  totals_.swap(spare_);
  const double paid = settle(sweep, settings.rate, settings.base, books_);
  if (!round.births.empty()) {
    books_.admit_children(childrens_least);
    begin_epoch(round.losses.size);
  }
  return paid;
}

// Children start from their parents' totals before this round, then add their own losses. Returns
// the least total of those with weight.
double ExponentialWeights::play_children(const Round& round, SweepSettings settings) {
  const Ids parents = round.births.parents;
  Buffer<> priors(settings.priors ? parents.size() : 0);
  for (std::size_t k = 0; k < priors.size(); ++k) priors[k] = settings.priors[parents[k]];
  settings.priors = priors.data();
  copy_to_children(totals_.data(), size(), parents);
  const Sweep sweep = sweep_row(&totals_[size()], &spare_[size()],
                                round.losses.slice(size(), parents.size()), settings, range());
  if (!range().admits(sweep.losses)) range().refuse(round.losses);
  return sweep.after.shift;
}

// The loss of an expert in play, since any other would widen the spread that the bound pays for.
std::optional<double> ExponentialWeights::idle_loss(const Values& losses) const {
  const double loss = losses[standing().first_with_weight()];
  return range().admits(Extent{loss, loss}) ? std::optional(loss) : std::nullopt;
}

void ExponentialWeights::inherit(const Births& births) {
  births.copy(totals_);
  begin_epoch(births.after());
}

void ExponentialWeights::drop(Ids ids) {
  const auto leads = [&](std::int64_t id) { return totals_.data()[id] == books_.least; };
  if (std::ranges::any_of(ids, leads)) find_least();
}

void ExponentialWeights::play_rows(const Matrix& losses, const Matrix* awake, double* paid,
                                   Poll poll) {
  if (awake || standing().final_regrets()) return Learner::play_rows(losses, awake, paid, poll);
  const double* priors = standing().priors();
  const std::size_t period = rounds_between_rebases();
  const std::size_t most_rows = std::min({period, pieces(losses_per_block, size()), losses.rows});
  const std::size_t rows_per_poll = pieces(chunk_size, size());
  std::vector<double> rates(most_rows);
  std::vector<Sweep> sweeps(most_rows);

  Books books = books_;
  std::size_t done = 0;
  for (std::size_t next_poll = 0; done < losses.rows;) {
    if (done >= next_poll) {
      if (!poll(done)) break;
      next_poll = done + rows_per_poll;
    }
    const std::size_t rows =
        std::min({most_rows, losses.rows - done, period - books.rounds % period});
    Books ahead = books;
    for (std::size_t row = 0; row < rows; ++row, ++ahead.rounds) rates[row] = rate(ahead);

    const double* from = done == 0 ? totals_.data() : spare_.data();
    const double first_base = base(books);
    if (rule_.adaptive()) {
      sweeps[0] = sweep_row(from, spare_.data(), losses.row(done),
                            {rates[0], books.least, first_base, true, 0, priors}, range());
    } else {
      sweep_rows(from, spare_.data(), losses.slice(done, rows), rates.data(), books.least,
                 first_base, range(), sweeps.data(), priors);
    }
    for (std::size_t row = 0; row < rows; ++row, ++done) {
      if (!range().admits(sweeps[row].losses)) range().refuse(losses.row(done), done);
      paid[done] = settle(sweeps[row], rates[row], row == 0 ? first_base : 0, books);
    }
  }

  if (done == 0) return;
  totals_.swap(spare_);
  books_ = books;
  for (std::size_t row = 0; row < done; ++row) record(paid[row]);
}

void ExponentialWeights::masses(std::size_t first, std::size_t count, double* out) const {
  exponential_masses(&totals_[first], count, rate(books_), books_.least, out);
}

double ExponentialWeights::depths(std::size_t first, std::size_t count, double* out) const {
  std::copy_n(&totals_[first], count, out);
  return rate(books_);
}

void ExponentialWeights::write_regrets(std::size_t first, std::size_t count, double* out) const {
  const double paid = books_.paid.value(), *totals = &totals_[first];
  for (std::size_t i = 0; i < count; ++i) out[i] = paid - totals[i];
}

void ExponentialWeights::write_bounds(double* out) const {
  const double even = books_.bound(rule_, rounds()), sum = standing().sum();
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    if (standing().least() == 1) return void(std::fill_n(out + first, count, even));
    for (std::size_t i = first; i < first + count; ++i) {
      out[i] = books_.bound(rule_, rounds(), std::log(sum / standing().prior(i)));
    }
  });
}

void ExponentialWeights::archive_state(Archive& archive) {
  archive.field("totals", totals_, size());
  archive.field("paid", books_.paid);
  HedgeTally::archive(archive, std::span(&books_, 1));
  if (!archive.loading()) return;
  books_.rounds = rounds();
  books_.resume(totals_.data(), size());
  if (standing().priors()) find_least();
  archive.require(std::isfinite(books_.paid.value()), "a total is not finite");
}

}  // namespace hedgerow
