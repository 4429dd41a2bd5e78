// Two Muscada learners play the game against each other; their average plays approach equilibrium.
#include "games/referee.hpp"
#include "learners/muscada.hpp"
#include "learners/queries.hpp"

namespace hedgerow::games {
namespace {

Values view(const Doubles& values) { return Values::of(values.data(), values.size()); }

// Each strategy's largest absolute payoff, brought within the range that Muscada takes.
Doubles scales_of(const Extremes& extremes, std::size_t player, bool common) {
  Doubles scales = extremes.high[player];
  for (std::size_t k = 0; k < scales.size(); ++k) {
    scales[k] = std::max(std::abs(scales[k]), std::abs(extremes.low[player][k]));
  }
  const double largest = std::ranges::max(scales);
  for (double& scale : scales) {
    if (common) scale = largest;
    if (scale > 0) scale = std::max(scale, 1e-29 * largest);
  }
  return scales;
}

class Player {
 public:
  // Losses are divided by `unit`, which keeps any payoffs within the learner's range.
  Player(Doubles scales, double unit, const Doubles* start)
      : learner_(view(scaled(scales, 1 / unit)), prior(start), 0, true),
        unit_(unit),
        total_weights_(scales.size()),
        total_losses_(scales.size()) {}

  void choose(Doubles& weights) {
    weights.resize(learner_.size());
    write_weights(learner_, weights.data());
    for (std::size_t k = 0; k < weights.size(); ++k) total_weights_[k] += weights[k];
  }

  // `payoffs` times `sign` are this player's losses.
  void learn(Doubles& payoffs, double sign, bool hint) {
    learner_.update(view(scaled(payoffs, sign / unit_)));
    if (hint) learner_.set_hint(view(payoffs));
    for (std::size_t k = 0; k < payoffs.size(); ++k) total_losses_[k] += payoffs[k];
  }

  const Doubles& total_weights() const { return total_weights_; }

  double least_mean_loss() const {
    return least_of(total_losses_.data(), total_losses_.size()) /
           static_cast<double>(learner_.rounds()) * unit_;
  }

 private:
  static Doubles& scaled(Doubles& values, double factor) {
    for (double& x : values) x *= factor;
    return values;
  }

  // A prior has to leave every strategy some weight.
  const Values* prior(const Doubles* start) {
    if (!start) return nullptr;
    prior_ = *start;
    for (double& weight : prior_) {
      weight = 0.99 * weight + 0.01 / static_cast<double>(prior_.size());
    }
    return &(prior_view_ = view(prior_));
  }

  Doubles prior_;
  Values prior_view_;
  Muscada learner_;
  double unit_;
  Doubles total_weights_, total_losses_;
};

}  // namespace

Solution self_play(const Game& game, const Options& options, bool hints, bool common_scale) {
  const auto payoffs = payoffs_of(game);
  Referee referee(*payoffs, options, 1e-4);
  if (referee.status() == Status::invalid) return {};
  const Play start = options.start ? referee.certify(*options.start, 0) : Play{};
  const auto seat = [&](std::size_t player) {
    Doubles scales = scales_of(referee.extremes(), player, common_scale);
    const double unit = std::ldexp(1.0, std::ilogb(std::max(std::ranges::max(scales), 1e-300)));
    return Player(std::move(scales), unit, options.start ? &start.weights[player] : nullptr);
  };
  Both<Player> seats{seat(rows), seat(columns)};
  const Both<std::size_t> shape{payoffs->size(rows), payoffs->size(columns)};
  const double round_cost = payoffs->multiply_cost(shape) +
                            20.0 * static_cast<double>(shape[rows] + shape[columns]) + 2000;

  Both<Doubles> weights;
  Products products;
  double value = 0;
  std::uint64_t next_checkpoint = 1, next_early_look = 1;
  while (referee.running()) {
    for (std::size_t player : players) seats[player].choose(weights[player]);
    payoffs->multiply(weights, 0, products);
    for (std::size_t player : players) {
      seats[player].learn(products.mean[player], player == rows ? 1 : -1, hints);
    }
    referee.count_iteration(round_cost);

    // The running totals give the gap for nothing, but only a certificate ends the solve.
    const std::uint64_t round = referee.iterations();
    const double estimate = -seats[rows].least_mean_loss() - seats[columns].least_mean_loss();
    const bool promising = round >= next_early_look && estimate <= referee.tolerance();
    if (round < next_checkpoint && !promising && referee.running()) continue;
    value =
        referee.certify({seats[rows].total_weights(), seats[columns].total_weights()}, value).value;
    if (round >= next_checkpoint) next_checkpoint = round + 1 + round / 10;
    if (promising) next_early_look = round + 1 + round / 100;
  }
  return std::move(referee).finish();
}

}  // namespace hedgerow::games
