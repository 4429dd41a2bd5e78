#include "learners/learner.hpp"

#include "learners/masses.hpp"
#include "learners/stand_in.hpp"
#include "numerics/log.hpp"
#include "numerics/padding.hpp"

namespace hedgerow {
namespace {

// Calls body(row, its levels or null) for each row until `poll` stops it; returns if it finished.
template <class Body>
bool for_rows(const Learner& learner, std::size_t rows, const Matrix* awake, Poll poll,
              const Body& body) {
  std::size_t row = 0;
  try {
    for (std::size_t work = chunk_size; row < rows; ++row) {
      if (work >= chunk_size && (work = 0, !poll(row))) return false;
      const Values levels = awake ? awake->row(row) : Values{};
      body(row, awake ? &levels : nullptr);
      work += learner.size() * learner.mass_cost();
    }
  } catch (const BadValue& error) {
    throw error.in_row(row);
  } catch (const BadRound& error) {
    throw BadRound("row " + std::to_string(row) + ": " + error.what());
  }
  return true;
}

}  // namespace

Learner::Learner(const Founding& founding)
    : tree_(founding.experts),
      standing_(founding.experts, founding.prior),
      range_(founding.range) {}

void Learner::prepare(const Births& births, std::size_t rounds) {
  if (!births.empty()) {
    tree_.prepare(births);
    standing_.prepare(births);
  }
  reserve(births.after(), rounds);
}

Births Learner::prepare_round(Ids parents) {
  const Births births{size(), parents};
  prepare(births, rounds_ + 1);
  return births;
}

double Learner::update(const Values& losses, Ids parents, const Values* awake) {
  check_length("losses", losses.size, size(), parents.size());
  if (awake) check_awake(*awake, awake->size == losses.size ? losses.size : size());
  const Births births = prepare_round(parents);
  const double paid = play_present(losses, births, awake);
  record(paid);
  grow(births);
  return paid;
}

inline double Learner::play_present(const Values& losses, const Births& births,
                                    const Values* awake) {
  if (!awake && !standing_.final_regrets()) return play({losses, births});
  const std::optional<double> idle = awake ? std::nullopt : idle_loss(losses);
  const std::optional<double> paid = idle ? std::nullopt : pay(losses.slice(0, size()), awake);
  StandIn stand_in(standing_, size(), awake, range_, idle ? *idle : paid.value_or(range_.origin()));
  return play({losses.through(stand_in), births, paid});
}

void Learner::check_present(const Values& losses, const Values* awake) {
  if (!awake && !standing_.final_regrets()) return check(losses);
  if (awake) {
    check_awake(*awake, size());
    Masses(*this, awake).check_anyone_awake();
  }
  StandIn stand_in(standing_, size(), awake, range_, idle_loss(losses).value_or(range_.origin()));
  check(losses.through(stand_in));
}

std::optional<double> Learner::pay(const Values& losses, const Values* awake) {
  const Payment payment = Masses(*this, awake).weigh(losses, range_);
  return range_.admits(payment.values) ? std::optional(payment.mean(range_)) : std::nullopt;
}

double Learner::checked_payment(const Round& round) {
  const auto paid = round.paid ? round.paid : pay(round.losses.slice(0, size()), nullptr);
  // The weighing has checked only those with weight.
  if (!paid || standing_.priors() || round.paid || !round.births.empty()) check(round.losses);
  if (!paid) range_.refuse(round.losses);
  return *paid;
}

void Learner::replay(const Matrix& losses, const Matrix* awake, double* paid, Poll poll) {
  check_length("columns of losses", losses.columns(), size());
  if (awake && (awake->rows != losses.rows || awake->columns() != size())) {
    throw std::invalid_argument("awake must have the shape of the losses");
  }
  if (losses.rows == 0) return;
  reserve(size(), rounds_ + losses.rows);
  play_rows(losses, awake, paid, poll);
}

void Learner::play_rows(const Matrix& losses, const Matrix* awake, double* paid, Poll poll) {
  const auto check_row = [&](std::size_t row, const Values* levels) {
    check_present(losses.row(row), levels);
  };
  if (!for_rows(*this, losses.rows, awake, [&](std::size_t) { return poll(0); }, check_row)) return;
  for_rows(*this, losses.rows, awake, poll, [&](std::size_t row, const Values* levels) {
    record(paid[row] = play_present(losses.row(row), {size()}, levels));
  });
}

void Learner::take_regrets(double* regrets, double, double own_loss) {
  for_padded(size(),
             [&](std::size_t k) { simd::store(regrets + k, own_loss - simd::load(regrets + k)); });
  update(Values::of(regrets, size()));
}

void Learner::branch(Ids parents, std::optional<Ids> places) {
  const Births births{size(), parents, places.value_or(Ids{})};
  if (places) standing_.check_places(births);
  if (births.empty()) return;
  prepare(births, rounds_);
  inherit(births);
  grow(births);
}

void Learner::retire(Ids ids) {
  const Buffer<std::int64_t> leaving = standing_.prepare_retirement(ids, size());
  if (leaving.size() == 0) return;
  check_retirement({leaving.data(), leaving.size()});
  for (const std::int64_t id : leaving) {
    double regret[simd::lanes];
    write_regrets(static_cast<std::size_t>(id), 1, regret);
    standing_.retire(static_cast<std::size_t>(id), regret[0], size());
  }
  drop({leaving.data(), leaving.size()});
}

void Learner::place(std::size_t expert, std::optional<std::size_t> parent) {
  auto model = static_cast<std::int64_t>(parent.value_or(0));
  if (!parent) {  // Most learners can only branch, so copy the expert that is most like a newcomer.
    Buffer<> distances(size());
    regret(distances.data());
    for (std::size_t k = 0; k < size(); ++k) {
      distances[k] = k != expert && standing_.prior(k) > 0 ? std::abs(distances[k]) : infinity;
    }
    model = std::ranges::min_element(distances) - distances.begin();
  }
  const auto id = static_cast<std::int64_t>(expert);
  const auto places = expert < size() ? std::optional(Ids{&id, 1}) : std::nullopt;
  if (places) retire(*places);
  branch({&model, 1}, places);
  if (!parent) forget(expert);
}

double Learner::depths(std::size_t first, std::size_t count, double* out) const {
  masses(first, count, out);
  simd::for_vectors(count, [&](auto at) { at.store(out, -simd::log_of_any(at.load(out))); });
  return 1;
}

void Learner::regret(double* out) const {
  for_chunks(size(), [&](std::size_t first, std::size_t count) {
    write_regrets(first, count, out + first);
    for (std::size_t k = first; standing_.final_regrets() && k < first + count; ++k) {
      if (standing_.retired(k)) out[k] = standing_.final_regrets()[k];
    }
  });
}

void Learner::regret_bound(double* out) const {
  write_bounds(out);
  for (std::size_t k = 0; standing_.priors() && k < size(); ++k) {
    if (standing_.prior(k) > 0) continue;
    out[k] = standing_.retired(k) ? standing_.final_regrets()[k] : infinity;
  }
}

void Learner::write_bounds(double* out) const { std::fill_n(out, size(), infinity); }

void Learner::archive(Archive& archive) {
  tree_.archive(archive);
  standing_.archive(archive, size());
  archive.field("rounds", rounds_);
  archive.field("total_paid", total_paid_);
  archive.require(std::isfinite(total_paid()), "the total paid is not finite");
  archive_state(archive);
}

}  // namespace hedgerow
