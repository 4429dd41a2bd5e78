// A pair of strategies with its certificate, and the subgames built around one.
#pragma once

#include "games/payoffs.hpp"
#include "numerics/compensated_sum.hpp"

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

// How far rounding may move a mean of payoffs whose mean size is `deviation`.
inline double rounding_of(double deviation) {
  return 8 * std::numeric_limits<double>::epsilon() * deviation;
}

// Strategy k's mean payoff less `centre`, to about twice float64's digits.
inline double precise_mean(const Payoffs& payoffs, const Play& play, std::size_t player,
                           std::size_t k, double centre) {
  const Doubles& mix = play.weights[1 - player];
  CompensatedSum<> mean;
  for (std::size_t other = 0; other < mix.size(); ++other) {
    if (mix[other] == 0) continue;
    const double payoff = player == rows ? payoffs.entry(k, other) : payoffs.entry(other, k);
    for (const double term : {payoff, -centre}) {
      const double product = std::fma(mix[other], term, 0);  // A plain one might fuse with the sum.
      mean.add(product);
      mean.add(std::fma(mix[other], term, -product));
    }
  }
  return mean.value();
}

inline void find_best_replies(Play& play) {
  double gap = 0;
  for (std::size_t player : players) {
    play.best_reply[player] = position_of_min(play.slack[player]);
    gap -= play.slack[player][play.best_reply[player]];
  }
  play.gap = gap > 0 ? gap : 0;
}

// Where a strategy's huge payoffs cancel, rounding could hide that it is the best reply, and the
// gap would be understated. Those few strategies are worked out again.
inline void settle_close_calls(const Payoffs& payoffs, Play& play, double centre, double excess) {
  const double noticeable = std::max(0.1 * play.gap, 1e-9 * play.spread);
  bool changed = false;
  for (std::size_t player : players) {
    Doubles& slack = play.slack[player];
    const double least = slack[play.best_reply[player]];
    for (std::size_t k = 0; k < slack.size(); ++k) {
      const double doubt = rounding_of(play.deviation[player][k]);
      if (doubt <= noticeable || slack[k] - least > doubt) continue;
      const double above = precise_mean(payoffs, play, player, k, centre) - excess;
      slack[k] = player == rows ? above : -above;
      changed = true;
    }
  }
  if (changed) find_best_replies(play);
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
  double centre = 0, excess = 0;
  play.value = std::abs(value_guess) <= max_payoff ? value_guess : 0;
  // Each attempt gains about 15 digits on the value.
  for (int attempt = 0; attempt < 48; ++attempt) {
    centre = play.value;
    payoffs.multiply(play.weights, centre, products);
    excess = dot(play.weights[rows], products.mean[rows]);
    play.spread = dot(play.weights[rows], products.deviation[rows]);
    play.value = centre + excess;
    if (std::abs(excess) <= 0.25 * play.spread || play.value == centre) break;
  }
  play.slack = std::move(products.mean);
  play.deviation = std::move(products.deviation);
  for (std::size_t player : players) {
    for (double& x : play.slack[player]) x = player == rows ? x - excess : excess - x;
  }
  find_best_replies(play);
  settle_close_calls(payoffs, play, centre, excess);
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
