// Shares the work between the simplex method and PDHG.
//
// The simplex method is exact and indifferent to conditioning, but its cost grows as the cube of
// the support. PDHG finds a rough answer to most games in a few hundred passes, and may never find
// a fine one. So the simplex method goes first, in case the support is small. Then PDHG does most
// of the work, until it has cost as much as the simplex method would from its answer; unless PDHG
// is about to finish, the simplex method takes over from there.
//
// Neither suits a large, sparse, ill-conditioned game, such as one played on a path or a grid.
// There an interior-point method takes over instead, if its factors prove cheap.
#include "games/solve.hpp"

#include "games/exact_search.hpp"
#include "games/gradient_search.hpp"
#include "games/interior_search.hpp"

namespace hedgerow::games {
namespace {

// The simplex method's work for each unit of PDHG's: while far behind, while close, and once it has
// taken over.
constexpr double trailing_share = 0.04;
constexpr double close_share = 0.3;
constexpr double leading_share = 16;

constexpr double interior_memory = 1e9;

class Scheduler {
 public:
  // `first` is a pure pair, or the caller's start if `warm`.
  Scheduler(const Game& game, Referee& referee, Play first, bool warm)
      : referee_(referee),
        payoffs_(referee.payoffs()),
        sparse_(std::get_if<SparseMatrix>(&game.matrix)),
        sign_(game.sign),
        memory_limit_(std::max(static_cast<double>(payoffs_.bytes()), 3e8)),
        credit_(3e5 + 8 * payoffs_.multiply_cost({payoffs_.size(rows), payoffs_.size(columns)})) {
    if (sparse_) {
      interior_.emplace(
          *sparse_, sign_,
          Both<Indices>{everyone(payoffs_.size(rows)), everyone(payoffs_.size(columns))});
    }
    if (warm) gradient_.emplace(first);
    exact_.emplace(std::move(first));
  }

  void run() {
    while (referee_.running()) {
      if (referee_.at_rounding_error() || failures_ >= 3) {
        referee_.stop(Status::stalled);
      } else if (exact_ && exact_->tableau_bytes() <= memory_limit_ &&
                 exact_->round_cost(payoffs_) <= credit_) {
        exact_round();
      } else {
        gradient_epoch();
        if (referee_.running() && interior_) consider_interior_point_on_support();
        if (referee_.running() && interior_) consider_interior_point();
        if (referee_.running()) consider_taking_over();
      }
    }
  }

 private:
  void exact_round() {
    if (gradient_ && exact_->tableau_bytes() > memory_limit_ / 16) gradient_->release();
    const double before = referee_.work();
    exact_->round(referee_);
    credit_ -= referee_.work() - before;
    if (exact_->stalled()) {
      exact_.reset();
      ++failures_;
      taken_over_ = false;
      gradient_work_ = 0;
    }
  }

  void gradient_epoch() {
    const double before = referee_.work();
    if (!gradient_) {
      const std::size_t packed_bytes = sizeof(float) * payoffs_.size(rows) * payoffs_.size(columns);
      const bool trim = !sparse_ && packed_bytes > 5e7 && packed_bytes >= payoffs_.bytes();
      gradient_.emplace(GradientSearch::from_scratch(referee_, trim));
    }
    if (referee_.running()) gradient_->epoch(referee_);
    const double spent = referee_.work() - before;
    gradient_work_ += spent;
    // Once sparse factors are known to be affordable, a dense tableau is a long shot.
    const bool close = exact_ && !(interior_ && interior_->planned()) &&
                       exact_->lowest_gap() < 100 * gradient_->play().gap;
    credit_ += spent * (taken_over_ ? leading_share : close ? close_share : trailing_share);
  }

  // A method of known `cost` takes over from PDHG once that is within `budget`, unless PDHG looks
  // set to finish sooner. That forecast is trusted only so far.
  bool worth_switching(double cost, double budget) const {
    return cost < budget &&
           (cost < gradient_->cost_to_reach(referee_.tolerance()) || 2 * cost < gradient_work_);
  }

  bool worth_running(const InteriorSearch& search) const {
    return search.bytes() <= interior_memory &&
           worth_switching(search.cost(), 2 * referee_.work() + 16 * gradient_work_);
  }

  // Past its first 40 ms, planning gets half of what PDHG does: on a graph that fills it is wasted.
  void plan(InteriorSearch& search) {
    const double before = referee_.work();
    const double allowance = std::min(0.3 * before, 4e7 + gradient_work_ / 2 - planning_work_);
    if (allowance > 0) search.plan(referee_, allowance);
    planning_work_ += referee_.work() - before;
  }

  void consider_interior_point() {
    if (interior_->bytes() > interior_memory) return interior_.reset();
    if (!worth_running(*interior_)) return;
    if (!interior_->planned()) return plan(*interior_);
    gradient_->release();
    interior_->run(referee_);
    interior_.reset();
    gradient_.emplace(referee_.best());
  }

  // Once PDHG has nearly found the support, the factors of that part alone can be far smaller.
  void consider_interior_point_on_support() {
    const Play& play = gradient_->play();
    if (tried_support_ || play.gap > 1e-2 * play.spread ||
        interior_->cost() < 2 * referee_.work()) {
      return;
    }
    tried_support_ = true;
    Both<Indices> members;
    for (std::size_t player : players) {
      members[player] = support_and_nearest(play, player, everyone(payoffs_.size(player)),
                                            8 + play.support[player] / 6);
    }
    InteriorSearch search(*sparse_, sign_, std::move(members));
    if (worth_running(search)) plan(search);
    if (search.planned() && worth_running(search) && 2 * search.cost() < interior_->cost()) {
      search.run(referee_);
    }
  }

  void consider_taking_over() {
    if (taken_over_ && exact_->tableau_bytes() <= memory_limit_) return;
    ExactSearch crossover(gradient_->play());
    const bool fits = crossover.tableau_bytes() <= memory_limit_;
    if ((!fits || taken_over_) && !interior_ && gradient_->stalled()) {
      referee_.stop(Status::stalled);
    }
    if (!fits) return;
    const double cost = crossover.round_cost(payoffs_);
    if (!worth_switching(cost, gradient_work_)) return;
    // From a rough start the simplex method can cost many times its estimate; sparse factors
    // cannot.
    const bool rough = gradient_->play().gap > 0.1 * gradient_->play().spread;
    if (interior_ && interior_->cost() < (rough ? 64 : 4) * cost) return;
    if (!exact_ || taken_over_ || crossover.play().gap < exact_->play().gap) {
      exact_ = std::move(crossover);
    }
    taken_over_ = true;
    credit_ = leading_share * gradient_work_;
  }

  Referee& referee_;
  const Payoffs& payoffs_;
  const SparseMatrix* sparse_;
  double sign_;
  std::optional<ExactSearch> exact_;
  std::optional<GradientSearch> gradient_;
  std::optional<InteriorSearch> interior_;
  double memory_limit_;
  double credit_;  // The work that the simplex method may still do.
  double gradient_work_ = 0, planning_work_ = 0;
  bool taken_over_ = false, tried_support_ = false;
  int failures_ = 0;
};

}  // namespace

Solution solve(const Game& game, const Options& options) {
  const auto payoffs = payoffs_of(game);
  Referee referee(*payoffs, options, 1e-6);
  if (referee.status() == Status::invalid) return {};
  Play first = referee.certify_safest_pair();
  const bool warm = options.start && referee.status() != Status::converged;
  if (warm) first = referee.certify(*options.start, first.value);
  if (referee.running()) Scheduler(game, referee, std::move(first), warm).run();
  return std::move(referee).finish();
}

}  // namespace hedgerow::games
