// A pair of strategies with its certificate, and the subgames built around one.
#pragma once

#include "games/payoffs.hpp"

namespace hedgerow::games {

struct Play {
  Both<Doubles> weights;
  // What each pure strategy would lose against the other player's mix, relative to the value.
  Both<Doubles> slack;
  // Each pure strategy's mean distance from the value, against the other player's mix.
  Both<Doubles> deviation;
  Both<std::size_t> support{}, best_reply{};
  double value = 0;
  double gap = infinity;
  double spread = 0;  // p' |M - value| q: the size of the payoffs that this pair meets

  double unit = 1;  // The natural unit of the payoffs near this pair.

  // Shrinks a strategy with large payoffs to the size of those played.
  double factor(std::size_t player, std::size_t k) const {
    return unit / (unit + deviation[player][k]);
  }
  double scaled_slack(std::size_t player, std::size_t k) const {
    return slack[player][k] / (unit + deviation[player][k]);
  }
};

// The spread, unless the pair meets one payoff only; then the usual gain from a better reply.
inline double natural_unit(const Play& play) {
  if (play.spread > 1e-11 * play.gap || play.gap == 0) return play.spread;
  Doubles gains;
  for (const Doubles& slack : play.slack) {
    for (double x : slack) {
      if (x < 0) gains.push_back(-x);
    }
  }
  const auto middle = gains.begin() + std::ssize(gains) / 2;
  std::ranges::nth_element(gains, middle);
  return play.spread > 1e-11 * *middle ? play.spread : *middle;
}

// Normalises the weights and works out their certificate in float64. Payoffs are centred first, on
// `value_guess` or something better, so that a common offset costs no digits. Unusable weights get
// an infinite gap.
inline Play evaluate(const Payoffs& payoffs, Both<Doubles> weights, double value_guess) {
  Play play;
  play.weights = std::move(weights);
  for (std::size_t player : players) {
    Doubles& mix = play.weights[player];
    const double total = sum_of(mix.data(), mix.size());
    if (!(total > 0 && total < infinity)) return play;
    for (double& weight : mix) weight /= total;
    play.support[player] = mix.size() - std::ranges::count(mix, 0.0);
  }
  Products products;
  double excess = 0;
  play.value = std::abs(value_guess) <= max_payoff ? value_guess : 0;
  // Each attempt gains about 15 digits on the value.
  for (int attempt = 0; attempt < 48; ++attempt) {
    const double centre = play.value;
    payoffs.multiply(play.weights, centre, products);
    excess = dot(play.weights[rows], products.mean[rows]);
    play.spread = dot(play.weights[rows], products.deviation[rows]);
    play.value = centre + excess;
    if (std::abs(excess) <= 0.25 * play.spread || play.value == centre) break;
  }
  play.slack = std::move(products.mean);
  play.deviation = std::move(products.deviation);
  double gap = 0;
  for (std::size_t player : players) {
    Doubles& slack = play.slack[player];
    for (double& x : slack) x = player == rows ? x - excess : excess - x;
    play.best_reply[player] = position_of_min(slack);
    gap -= slack[play.best_reply[player]];
  }
  play.gap = gap > 0 ? gap : 0;
  play.unit = natural_unit(play);
  return play;
}

// The play's gap if only `members` may reply.
inline double gap_among(const Play& play, const Both<Indices>& members) {
  if (!(play.gap < infinity)) return infinity;
  double gap = 0;
  for (std::size_t player : players) {
    double least_slack = infinity;
    for (std::size_t k : members[player])
      least_slack = std::min(least_slack, play.slack[player][k]);
    gap -= least_slack;
  }
  return gap;
}

// The support, and the `spare` unplayed strategies among `candidates` that come closest to being
// worth playing.
inline Indices support_and_nearest(const Play& play, std::size_t player, const Indices& candidates,
                                   std::size_t spare) {
  if (play.support[player] + spare >= candidates.size()) return candidates;
  std::vector<std::pair<double, std::size_t>> unplayed;
  Indices members;
  for (std::size_t k : candidates) {
    if (play.weights[player][k] > 0) {
      members.push_back(k);
    } else {
      unplayed.emplace_back(play.scaled_slack(player, k), k);
    }
  }
  spare = std::min(spare, unplayed.size());
  std::nth_element(unplayed.begin(), unplayed.begin() + static_cast<std::ptrdiff_t>(spare),
                   unplayed.end());
  for (std::size_t k = 0; k < spare; ++k) members.push_back(unplayed[k].second);
  std::sort(members.begin(), members.end());
  return members;
}

// The game among `members`, centred on the play's value and scaled by its deviations. Scaling by
// what is played, not by the largest entries, keeps huge unplayed payoffs from drowning the ones
// that matter.
inline Subgame subgame_around(const Play& play, Both<Indices> members) {
  Subgame subgame{std::move(members), {}, {}, play.unit};
  for (std::size_t player : players) {
    const std::size_t count = subgame.size(player);
    subgame.factor[player] = padded_zeros(count);
    subgame.shift[player].assign(count, player == rows ? play.value : 0);
    for (std::size_t k = 0; k < count; ++k) {
      subgame.factor[player][k] = play.factor(player, subgame.members[player][k]);
    }
  }
  return subgame;
}

// Scaled weights on a subgame's members, as weights on the whole game.
inline Both<Doubles> expand(const Payoffs& payoffs, const Subgame& subgame,
                            const Both<Buffer<>>& scaled) {
  Both<Doubles> weights;
  for (std::size_t player : players) {
    weights[player].assign(payoffs.size(player), 0);
    for (std::size_t k = 0; k < subgame.size(player); ++k) {
      weights[player][subgame.members[player][k]] =
          std::max(scaled[player][k], 0.0) * subgame.factor[player][k];
    }
  }
  return weights;
}

}  // namespace hedgerow::games
