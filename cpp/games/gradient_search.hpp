// PDHG on the strategies that are played or nearly worth playing.
#pragma once

#include "games/pdhg.hpp"
#include "games/referee.hpp"

namespace hedgerow::games {

class GradientSearch {
 public:
  explicit GradientSearch(Play start) : play_(std::move(start)), lowest_gap_(play_.gap) {}

  // From uniform play. If `trim`, without each player's least promising tenth at first: that costs
  // an epoch, but keeps the packed copy smaller than a float32 matrix.
  static GradientSearch from_scratch(Referee& referee, bool trim) {
    const Payoffs& payoffs = referee.payoffs();
    Both<Doubles> weights{Doubles(payoffs.size(rows), 1), Doubles(payoffs.size(columns), 1)};
    Play start = referee.certify(weights, referee.best().value);
    if (!trim || !referee.running()) return GradientSearch(std::move(start));
    for (std::size_t player : players) {
      Doubles ranked = start.slack[player];
      const auto cut = ranked.begin() + std::ssize(ranked) * 9 / 10;
      std::ranges::nth_element(ranked, cut);
      for (std::size_t k = 0; k < ranked.size(); ++k)
        weights[player][k] = start.slack[player][k] <= *cut;
    }
    GradientSearch search(referee.certify(std::move(weights), start.value));
    search.trimmed_ = true;
    return search;
  }

  const Play& play() const { return play_; }
  // Whether many times more steps have hardly lowered the gap.
  bool stalled() const {
    return gaps_.size() > 40 && lowest_gap_ > 0.9 * gaps_[gaps_.size() - 16].second;
  }

  // Frees the packed payoffs; the next epoch packs them again.
  void release() {
    pdhg_.reset();
    storage_ = {};
  }

  // The work still needed if the gap keeps falling as it has lately, taken to be as some power of
  // the steps.
  double cost_to_reach(double tolerance) const {
    if (gaps_.size() < 4 || !(tolerance > 0)) return infinity;
    const auto [earlier_steps, earlier_gap] = gaps_[gaps_.size() - 4];
    const double steps = static_cast<double>(steps_);
    const double power =
        std::clamp(std::log(earlier_gap / lowest_gap_) / std::log(steps / earlier_steps), 0.1, 2.5);
    return step_cost_ * steps * (std::pow(lowest_gap_ / tolerance, 1 / power) - 1);
  }

  // Some steps, then a certificate. Epochs lengthen with the run, so certificates stay a small part
  // of the work.
  void epoch(Referee& referee) {
    const Payoffs& payoffs = referee.payoffs();
    prepare(referee);
    const double needed = cost_to_reach(referee.tolerance()) / step_cost_;
    const auto length = static_cast<std::size_t>(
        std::max(20.0, std::min(0.25 * static_cast<double>(steps_),
                                1.2 * needed + 0.05 * static_cast<double>(steps_))));
    for (std::size_t k = 0; k < length && referee.running(); ++k, ++steps_) {
      pdhg_->step();
      referee.count_iteration(step_cost_);
    }
    Play next = referee.certify(expand(payoffs, pdhg_->subgame(), pdhg_->weights()), play_.value);
    if (next.gap < infinity) {
      play_ = std::move(next);
    } else {
      play_ = referee.best();
      release();
    }
    lowest_gap_ = std::min(lowest_gap_, play_.gap);
    gaps_.emplace_back(static_cast<double>(steps_), lowest_gap_);
  }

 private:
  void prepare(Referee& referee) {
    Both<Indices> wanted{promising(rows), promising(columns)};
    if (pdhg_ && still_fits(pdhg_->subgame(), wanted)) {
      pdhg_->rebase(play_);
      return;
    }
    pdhg_.reset();
    pdhg_ = std::make_unique<Pdhg>(referee.payoffs(), play_, std::move(wanted), storage_);
    step_cost_ = pdhg_->step_cost();
    referee.spend(20 * step_cost_);
  }

  Indices promising(std::size_t player) const {
    const Doubles& slack = play_.slack[player];
    if (trimmed_ && steps_ == 0)
      return support_and_nearest(play_, player, everyone(slack.size()), 0);
    std::size_t near = 0;
    for (std::size_t k = 0; k < slack.size(); ++k) {
      near += play_.weights[player][k] == 0 && slack[k] < play_.gap;
    }
    const std::size_t support = play_.support[player];
    if (trimmed_) near = std::min(near, 256 + support / 2);
    return support_and_nearest(play_, player, everyone(slack.size()),
                               std::max(near, 8 + support / 8));
  }

  bool still_fits(const Subgame& subgame, const Both<Indices>& wanted) const {
    double share = 1;
    for (std::size_t player : players) {
      const Doubles& slack = play_.slack[player];
      double best_inside = infinity;
      for (std::size_t k : subgame.members[player]) best_inside = std::min(best_inside, slack[k]);
      if (slack[play_.best_reply[player]] < best_inside - 0.2 * play_.gap) return false;
      share *=
          static_cast<double>(wanted[player].size()) / static_cast<double>(subgame.size(player));
    }
    // A repack costs some twenty steps and the momentum, so it has to save a good part of each
    // step.
    return share > 0.65 && play_.unit > subgame.unit / 4 && play_.unit < subgame.unit * 4;
  }

  Play play_;
  Buffer<float> storage_;
  std::unique_ptr<Pdhg> pdhg_;
  double lowest_gap_;
  std::vector<std::pair<double, double>> gaps_;  // The steps and the lowest gap after each epoch.
  std::size_t steps_ = 0;
  double step_cost_ = 1;
  bool trimmed_ = false;
};

}  // namespace hedgerow::games
