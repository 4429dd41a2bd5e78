// The simplex method on a subgame that grows until no strategy outside it is a better reply.
#pragma once

#include "games/referee.hpp"
#include "games/simplex.hpp"

namespace hedgerow::games {

// Each round builds its tableau afresh from the payoffs, so rounding errors never outlive a round.
class ExactSearch {
 public:
  explicit ExactSearch(Play start) : play_(std::move(start)), lowest_gap_(play_.gap) {
    for (std::size_t player : players) {
      const std::size_t count = play_.weights[player].size(), support = play_.support[player];
      const std::size_t spare = count < small_game ? count : support == 1 ? 0 : 8 + support / 12;
      members_[player] = support_and_nearest(play_, player, everyone(count), spare);
      admit(player, 0);
      // The rougher the start, the more pivots it takes.
      double worst = 0;
      for (std::size_t k : members_[player]) worst = std::min(worst, play_.scaled_slack(player, k));
      pivots_per_strategy_ += std::min(4.0, -500 * worst);
    }
  }

  const Play& play() const { return play_; }
  double lowest_gap() const { return lowest_gap_; }
  // Whether rounds have stopped helping although no better reply is left out.
  bool stalled() const { return futile_rounds_ >= 2 * std::ssize(all_thresholds); }
  double tableau_bytes() const { return 8 * cells(); }

  double round_cost(const Payoffs& payoffs) const {
    double pivots =
        8 + pivots_per_strategy_ * std::min(play_.support[rows], play_.support[columns]);
    // A subgame that outgrows its support may fill up in any one round.
    if (slow_rounds_ >= patience) {
      pivots += std::min(members_[rows].size(), members_[columns].size());
    }
    return cells() + pivots * pivot_cost() + payoffs.multiply_cost(play_.support);
  }

  void round(Referee& referee) {
    Play next = solve_subgame(referee);
    if (!referee.running()) return;
    const bool record = next.gap < lowest_gap_, halved = next.gap < lowest_gap_ / 2;
    lowest_gap_ = std::min(lowest_gap_, next.gap);
    bool grown = false;
    if (next.gap < infinity) {
      play_ = std::move(next);
      slow_rounds_ = record ? 0 : slow_rounds_ + 1;
      for (std::size_t player : players) {
        // Strategies leave only on a record gap, so the search cannot go round in circles.
        if (record && play_.weights[player].size() >= small_game) {
          members_[player] =
              support_and_nearest(play_, player, members_[player], 16 + play_.support[player]);
        }
        // Where each round turns up only one or two better replies, near misses speed the growth.
        grown |= admit(player, slow_rounds_ >= patience ? members_[player].size() / 2 : 0);
      }
    }
    if (halved) {
      futile_rounds_ = 0;
    } else if (!grown) {
      ++futile_rounds_;
      thresholds_ = (thresholds_ + 1) % std::size(all_thresholds);
    }
  }

 private:
  static constexpr std::size_t small_game = 32;
  static constexpr int patience = 3;  // Rounds without a record gap.

  // No one notion of rounding noise suits every game, so a futile round moves on to the next.
  static constexpr Thresholds all_thresholds[] = {
      {1e-11, 1e-13},
      {1e-200, 1e-200},     // Against a payoff of 1e30, a weight of 1e-30 matters.
      {1e-8, 1e-9},         // Strategies that differ in the last digits count as the same.
      {1e-11, 1e-15, 1e8},  // Scattered huge payoffs only mark moves as forbidden.
      {1e-13, 1e-17, 1e10},
      {1e-18, 1e-22, 1e15},
  };

  double cells() const {
    return static_cast<double>(padded(members_[rows].size() + 1) *
                               padded(members_[columns].size() + 1));
  }
  double pivot_cost() const {
    return 0.022 * cells() +
           2.0 * static_cast<double>(members_[rows].size() + members_[columns].size()) + 150;
  }

  // The gap is infinite if the round came to nothing.
  Play solve_subgame(Referee& referee) {
    const Thresholds thresholds = all_thresholds[thresholds_];
    Subgame subgame = subgame_around(play_, members_);
    if (thresholds.cap < infinity) {
      // The factors come from the payoffs before they are capped.
      for (std::size_t player : players) {
        std::fill_n(subgame.factor[player].data(), subgame.size(player), 1.0);
      }
    }
    Simplex simplex(referee.payoffs(), subgame, play_, thresholds, ++rounds_);
    referee.spend(cells());
    while (referee.running() && simplex.advance()) referee.count_iteration(pivot_cost());
    pivots_per_strategy_ =
        std::clamp(static_cast<double>(simplex.pivots()) / static_cast<double>(play_.support[rows]),
                   1.5, 30.0);
    Play next =
        referee.certify(expand(referee.payoffs(), subgame, simplex.weights()), simplex.value());
    return simplex.lost() && next.gap > play_.gap ? Play{} : std::move(next);
  }

  // Adds better replies from outside, and at least `at_least` strategies. Returns whether any was
  // added.
  bool admit(std::size_t player, std::size_t at_least) {
    Indices& members = members_[player];
    const std::size_t before = members.size();
    const Doubles& slack = play_.slack[player];
    Indices better, others;
    for (std::size_t k = 0, inside = 0; k < slack.size(); ++k) {
      if (inside < before && members[inside] == k) {
        ++inside;
      } else if (slack[k] < 0) {
        better.push_back(k);
      } else if (at_least > 0) {
        others.push_back(k);
      }
    }
    admit_best_of_blocks(player, better,
                         std::max<std::size_t>(at_least, 16 + play_.support[player]));
    if (better.size() < at_least) admit_best_of_blocks(player, others, at_least - better.size());
    std::sort(members.begin(), members.end());
    return members.size() > before;
  }

  // Neighbouring strategies are often alike, so the best of each block teaches more than the best
  // overall.
  void admit_best_of_blocks(std::size_t player, const Indices& candidates, std::size_t blocks) {
    blocks = std::min(blocks, candidates.size());
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::size_t begin = block * candidates.size() / blocks,
                        end = (block + 1) * candidates.size() / blocks;
      members_[player].push_back(
          std::ranges::min(std::span(candidates).subspan(begin, end - begin), {},
                           [&](std::size_t k) { return play_.scaled_slack(player, k); }));
    }
  }

  Play play_;
  Both<Indices> members_;
  double lowest_gap_;
  double pivots_per_strategy_ = 1;  // Of the support that a round starts from.
  std::size_t thresholds_ = 0;
  std::uint32_t rounds_ = 0;
  int slow_rounds_ = 0, futile_rounds_ = 0;
};

}  // namespace hedgerow::games
