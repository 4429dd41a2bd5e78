// Certifies the pairs that the methods propose, keeps the best, and says when to stop.
#pragma once

#include <chrono>

#include "games/play.hpp"

namespace hedgerow::games {

class Referee {
 public:
  // The default tolerance is `accuracy` times the size of the payoffs played.
  Referee(const Payoffs& payoffs, const Options& options, double accuracy)
      : payoffs_(payoffs), options_(options), accuracy_(accuracy), extremes_(payoffs.extremes()) {
    const Doubles& worst_loss = extremes_.high[rows];
    const Doubles& worst_gain = extremes_.low[columns];
    const auto within_range = [](double x) { return std::abs(x) <= max_payoff; };
    if (!extremes_.finite || !std::ranges::all_of(worst_loss, within_range) ||
        !std::ranges::all_of(worst_gain, within_range)) {
      status_ = Status::invalid;
      return;
    }
    safest_ = {position_of_min(worst_loss), position_of_max(worst_gain)};
    const double pure_gap = worst_loss[safest_[rows]] - worst_gain[safest_[columns]];
    if (pure_gap > 0) largest_scale_ = pure_gap;
  }

  const Payoffs& payoffs() const { return payoffs_; }
  const Extremes& extremes() const { return extremes_; }
  Status status() const { return status_; }
  bool running() const { return status_ == Status::running; }
  std::uint64_t iterations() const { return iterations_; }
  const Play& best() const { return best_; }
  double tolerance() const { return tolerance_; }  // for the best pair

  // The pure strategies with the best worst case: the saddle point, if there is one.
  Play certify_safest_pair() {
    Both<Doubles> weights;
    for (std::size_t player : players) {
      weights[player].assign(payoffs_.size(player), 0);
      weights[player][safest_[player]] = 1;
    }
    return certify(std::move(weights), payoffs_.entry(safest_[rows], safest_[columns]));
  }

  // The gap is infinite if the weights are unusable.
  Play certify(Both<Doubles> weights, double value_guess) {
    Play play = evaluate(payoffs_, std::move(weights), value_guess);
    if (!(play.gap < infinity)) return {};
    const double tolerance = options_.tolerance ? *options_.tolerance : default_tolerance(play);
    history_.push_back({iterations_, play.gap, tolerance});
    if (play.gap <= tolerance) status_ = Status::converged;
    if (play.gap <= tolerance || play.gap < best_.gap) {
      best_ = play;
      tolerance_ = tolerance;
    }
    spend(payoffs_.multiply_cost(play.support));
    return play;
  }

  void count_iteration(double cost) {
    if (++iterations_ >= options_.iterations) stop(Status::max_iterations);
    spend(cost);
  }

  // Records work, in rough nanoseconds. Methods are scheduled by this count and never by the clock,
  // so results repeat.
  void spend(double cost) {
    work_ += cost;
    if (work_ < next_look_ || !running()) return;
    next_look_ = work_ + 1e5;
    const double elapsed = std::chrono::duration<double>(Clock::now() - started_).count();
    if (elapsed >= options_.seconds) stop(Status::time_limit);
    if (options_.keep_going && !options_.keep_going({iterations_, best_.gap, tolerance_})) {
      stop(Status::interrupted);
    }
  }

  double work() const { return work_; }

  void stop(Status status) {
    if (running()) status_ = status;
  }

  // Whether the best gap is as small as float64 can show.
  bool at_rounding_error() const { return best_.gap <= rounding_error(best_); }

  Solution finish() && {
    return {status_,     std::move(best_.weights), best_.value, best_.gap, tolerance_,
            iterations_, std::move(history_)};
  }

 private:
  using Clock = std::chrono::steady_clock;

  // In the best replies' payoffs. An unplayed one does not count: it must not loosen the tolerance.
  static double rounding_error(const Play& play) {
    double size = 0;
    for (std::size_t player : players) {
      const std::size_t reply = play.best_reply[player];
      size += play.weights[player][reply] > 0 ? play.deviation[player][reply] : play.spread;
    }
    return rounding_of(size);
  }

  // Follows the payoffs that the pair meets, so neither the unit, an offset nor unplayed
  // entries change it.
  double default_tolerance(const Play& play) {
    double scale = std::min(play.spread, largest_scale_);
    // An equilibrium may meet one payoff only, and then the spread vanishes as fast as the gap
    // does.
    const bool vanishing = play.spread < 1e3 * play.gap && play.gap <= accuracy_ * largest_scale_;
    if (vanishing && play.gap > accuracy_ * scale) {
      scale = std::min(std::max(scale, least_scale(play)), largest_scale_);
    }
    return std::max(accuracy_ * scale, rounding_error(play));
  }

  // About the spread that the smallest step from the usual payoff would give, at one entry a row.
  double least_scale(const Play& play) {
    const double usual =
        payoffs_.entry(position_of_max(play.weights[rows]), position_of_max(play.weights[columns]));
    if (!step_ || step_->first != usual) step_ = {usual, payoffs_.smallest_step(usual)};
    const auto strategies =
        static_cast<double>(std::max(payoffs_.size(rows), payoffs_.size(columns)));
    return step_->second < infinity ? step_->second / strategies : 0;
  }

  Clock::time_point started_ = Clock::now();
  const Payoffs& payoffs_;
  const Options& options_;
  double accuracy_;
  Extremes extremes_;
  Both<std::size_t> safest_{};
  // The best pure pair's gap. Without this cap, huge payoffs that happen to cancel could pass.
  double largest_scale_ = infinity;
  // A payoff, and its distance to the nearest other.
  std::optional<std::pair<double, double>> step_;
  Play best_;
  double tolerance_ = 0;
  std::vector<Checkpoint> history_;
  Status status_ = Status::running;
  std::uint64_t iterations_ = 0;
  double work_ = 0, next_look_ = 0;
};

}  // namespace hedgerow::games
