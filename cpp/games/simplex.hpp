// The self-dual parametric simplex method on one subgame.
#pragma once

#include <random>

#include "games/play.hpp"
#include "games/tableau.hpp"

namespace hedgerow::games {

struct Thresholds {
  double pivot;           // Smaller entries are taken for rounding noise,
  double negligible;      // and so are smaller variables.
  double cap = infinity;  // Larger entries are cut down to this.
};

// The tableau starts as [[M, -1], [-1', 0]], scaled: its rows are the row player's slacks and the
// constraint sum q = 1, its columns q and the value. Read downwards it is the row player's program,
// so both players are solved at once.
//
// Any basis is optimal for some perturbed game. The method shrinks that perturbation to nothing,
// and pivots each time a variable would turn negative. So it can start anywhere, takes few pivots
// from a good start, and a random perturbation keeps degenerate games from cycling.
class Simplex {
 public:
  Simplex(const Payoffs& payoffs, const Subgame& subgame, const Play& start, Thresholds thresholds,
          std::uint32_t seed)
      : subgame_(subgame),
        start_(start),
        thresholds_(thresholds),
        tableau_(subgame.size(rows) + 1, subgame.size(columns) + 1),
        random_(seed) {
    for (std::size_t axis : players) start_axis(axis);
    fill_tableau(payoffs);
    if (thresholds.cap < infinity) cap_entries();
    bring_in_value();
    const Axis& side = axes_[rows];
    for (std::size_t i = 0; i < subgame.size(rows); ++i) {
      if (side.wanted[i] > 0) crash_rows_.push_back(i);
    }
    std::ranges::sort(crash_rows_, {}, [&](std::size_t i) { return std::pair(side.wanted[i], i); });
  }

  // One step towards the optimum; false once there is none to take.
  bool advance() {
    if (!crash_rows_.empty()) {
      crash_step();
      return true;
    }
    if (shrunk_ == 0) perturb();
    return homotopy_step();
  }

  // Whether rounding errors have taken over: the perturbation no longer shrinks.
  bool lost() const {
    return idle_steps_ > 30 || pivots_ > 30 * (subgame_.size(rows) + subgame_.size(columns));
  }
  std::size_t pivots() const { return pivots_; }
  double value() const { return start_.value + subgame_.unit * value_; }

  // Both players' scaled weights, in the subgame's order.
  Both<Buffer<>> weights() const {
    Both<Buffer<>> weights{padded_zeros(subgame_.size(rows)), padded_zeros(subgame_.size(columns))};
    for (std::size_t axis : players) {
      for (std::size_t k = 0; k < axes_[axis].labels.size(); ++k) {
        const Label label = axes_[axis].labels[k];
        const double weight = axes_[axis].exact[k];
        if (label.player == axis || !(weight > thresholds_.negligible)) continue;
        if (!axes_[label.player].barred[label.index]) weights[label.player][label.index] = weight;
      }
    }
    return weights;
  }

 private:
  static constexpr std::size_t none = ~std::size_t{0};
  static constexpr double perturbation = 0.3;  // Its random part, as a share of the starting gap.
  static constexpr double harris_share = 1e-8;

  // On its own player's axis a label stands for the strategy's slack; on the other axis, for its
  // weight.
  struct Label {
    std::size_t player, index;
  };

  struct Axis {
    std::vector<Label> labels;
    Buffer<> exact;      // The basic variables in the game itself.
    Buffer<> perturbed;  // and in the perturbed game, where none is negative
    Buffer<> rate;       // How fast each falls in the coming pivot.
    Buffer<> wanted;     // The starting weight of strategies not yet in the basis.
    std::vector<bool> barred;
    std::size_t heaviest = 0;
    std::size_t locked = none;  // Where the value sits; it has no sign constraint.
  };

  void start_axis(std::size_t axis) {
    Axis& side = axes_[axis];
    const std::size_t count = subgame_.size(axis);
    side.exact = side.perturbed = side.rate = side.wanted = padded_zeros(count + 1);
    side.exact[count] = -sign(axis);
    side.barred.resize(count);
    for (std::size_t k = 0; k <= count; ++k) side.labels.push_back({axis, k});
    for (std::size_t k = 0; k < count; ++k) side.wanted[k] = start_weight({axis, k});
    side.heaviest = best_score(padded(count), [&](std::size_t k) {
                      return load(&side.wanted[k]) * load(&subgame_.factor[axis][k]);
                    }).index;
  }

  void fill_tableau(const Payoffs& payoffs) {
    const std::size_t m = subgame_.size(rows), n = subgame_.size(columns);
    tableau_.bands().each([&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < std::min(end, m); ++i) {
        payoffs.gather(subgame_, i, tableau_.initial_row(i));
        tableau_.initial_row(i)[n] = -subgame_.factor[rows][i];
      }
    });
    for (std::size_t j = 0; j < n; ++j) tableau_.initial_row(m)[j] = -subgame_.factor[columns][j];
  }

  // A strategy that risks a capped loss gets a weight near 1 / cap at most. Even that would be too
  // much against the true loss, so it gets none.
  void cap_entries() {
    for (std::size_t i = 0; i < subgame_.size(rows); ++i) {
      for (std::size_t j = 0; j < subgame_.size(columns); ++j) {
        double& entry = tableau_.initial_row(i)[j];
        if (entry > thresholds_.cap) axes_[rows].barred[i] = true;
        if (entry < -thresholds_.cap) axes_[columns].barred[j] = true;
        entry = std::clamp(entry, -thresholds_.cap, thresholds_.cap);
      }
    }
  }

  double start_weight(Label label) const {
    return start_.weights[label.player][subgame_.members[label.player][label.index]] /
           subgame_.factor[label.player][label.index];
  }

  double start_slack(Label label) const {
    return start_.slack[label.player][subgame_.members[label.player][label.index]] *
           subgame_.factor[label.player][label.index] / subgame_.unit;
  }

  // Reads the tableau's line through position `k` of `axis` into the other axis's rates.
  void read_line(std::size_t axis, std::size_t k) {
    if (axis == rows) {
      tableau_.read_row(k, axes_[columns].rate.data());
    } else {
      tableau_.read_column(k, axes_[rows].rate.data());
    }
  }

  // Pivots where the two lines just read cross.
  void exchange(Both<std::size_t> at) {
    const double pivot = axes_[columns].rate[at[columns]];
    tableau_.pivot(at[rows], at[columns], axes_[columns].rate.data(), axes_[rows].rate.data());
    for (std::size_t axis : players) {
      Axis& side = axes_[axis];
      const double exact = side.exact[at[axis]] / pivot,
                   perturbed = side.perturbed[at[axis]] / pivot;
      if (side.locked != none) {
        if (axis == rows) value_ -= exact * side.rate[side.locked];
        side.rate[side.locked] = 0;
      }
      for (std::size_t k = 0; k < side.rate.size(); k += lanes) {
        const Vec rate = load(&side.rate[k]);
        store(&side.exact[k], load(&side.exact[k]) - exact * rate);
        store(&side.perturbed[k], load(&side.perturbed[k]) - perturbed * rate);
      }
      side.exact[at[axis]] = sign(axis) * exact;
      side.perturbed[at[axis]] = sign(axis) * perturbed;
      side.wanted[at[axis]] = 0;
    }
    std::swap(axes_[rows].labels[at[rows]], axes_[columns].labels[at[columns]]);
    ++pivots_;
  }

  static double sign(std::size_t axis) { return axis == rows ? -1 : 1; }

  // Two pivots reach the pure pair of the heaviest strategies, and put the value in the basis for
  // good.
  void bring_in_value() {
    const Both<std::size_t> heaviest{axes_[rows].heaviest, axes_[columns].heaviest};
    for (Both<std::size_t> at : {Both<std::size_t>{subgame_.size(rows), heaviest[columns]},
                                 Both<std::size_t>{heaviest[rows], subgame_.size(columns)}}) {
      for (std::size_t axis : players) read_line(axis, at[axis]);
      exchange(at);
    }
    value_ = axes_[rows].exact[heaviest[rows]];
    for (Axis& side : axes_) {
      side.locked = side.heaviest;
      side.exact[side.locked] = 0;
    }
  }

  // Brings the heaviest waiting row of the start into the basis, with a column of the start that
  // gives a sound pivot.
  void crash_step() {
    const std::size_t i = crash_rows_.back();
    crash_rows_.pop_back();
    read_line(rows, i);
    const Axis& side = axes_[columns];
    const Best best = best_score(side.rate.size(), [&](std::size_t j) {
      const Vec size = abs(load(&side.rate[j]));
      return size > thresholds_.pivot ? size * load(&side.wanted[j]) : Vec{};
    });
    if (best.score == 0) return;
    read_line(columns, best.index);
    exchange({i, best.index});
  }

  // Chooses the perturbed game as one that the starting pair nearly solves.
  void perturb() {
    const double closeness = std::min(1.0, start_.gap / subgame_.unit);
    floor_ = perturbation * std::max(closeness, 1e-9);
    for (std::size_t axis : players) {
      Axis& side = axes_[axis];
      for (std::size_t k = 0; k < side.labels.size(); ++k) {
        if (k == side.locked) continue;
        const Label label = side.labels[k];
        const double start =
            label.player == axis ? std::abs(start_slack(label)) : start_weight(label);
        side.perturbed[k] =
            start + floor_ * (1 + static_cast<double>(random_()) / std::minstd_rand::max());
      }
    }
    shrunk_ = 1;
  }

  bool homotopy_step() {
    // The first variable to reach zero has the largest ratio of what it will lack to what it has.
    Both<Best> blocking;
    for (std::size_t axis : players) {
      const Axis& side = axes_[axis];
      blocking[axis] = best_score(side.exact.size(), [&](std::size_t k) {
        const Vec exact = load(&side.exact[k]);
        return exact < -thresholds_.negligible ? -exact / (abs(load(&side.perturbed[k])) + 1e-250)
                                               : Vec{};
      });
    }
    const std::size_t axis = blocking[rows].score >= blocking[columns].score ? rows : columns;
    const auto [leaving, ratio] = blocking[axis];
    if (!(ratio > 0)) return false;
    // Both are worked out directly, since either can be far below rounding error of the other.
    const double share = 1 / (1 + 1 / ratio), moved = 1 / (1 + ratio);
    idle_steps_ = moved < 1e-100 ? idle_steps_ + 1 : 0;
    if (lost()) return false;
    shrunk_ = std::max(shrunk_ * std::min(share, 1.0), 1e-100);
    const double allowance = harris_share * floor_ * shrunk_;
    for (Axis& side : axes_) {
      for (std::size_t k = 0; k < side.exact.size(); k += lanes) {
        const Vec exact = load(&side.exact[k]);
        store(&side.perturbed[k], max(moved * exact + share * load(&side.perturbed[k]), Vec{}));
      }
    }
    axes_[axis].perturbed[leaving] = 0;
    read_line(axis, leaving);
    const Best entering = ratio_test(1 - axis, allowance);
    if (entering.score == 0) {
      // A game always has a solution, so this variable is negative through rounding alone.
      axes_[axis].exact[leaving] = 0;
      return true;
    }
    read_line(1 - axis, entering.index);
    exchange(axis == rows ? Both<std::size_t>{leaving, entering.index}
                          : Both<std::size_t>{entering.index, leaving});
    return true;
  }

  // Harris's rule: the largest pivot among the variables that reach zero first, give or take
  // `allowance`.
  Best ratio_test(std::size_t axis, double allowance) {
    Axis& side = axes_[axis];
    const double direction = sign(axis);
    const double locked_rate = std::exchange(side.rate[side.locked], 0.0);
    Vec steps = splat(infinity);
    for (std::size_t k = 0; k < side.rate.size(); k += lanes) {
      const Vec rate = direction * load(&side.rate[k]);
      steps = rate > thresholds_.pivot ? min(steps, (load(&side.perturbed[k]) + allowance) / rate)
                                       : steps;
    }
    const double step = least(steps) * (1 + 1e-12);
    const Best best = best_score(side.rate.size(), [&](std::size_t k) {
      const Vec rate = direction * load(&side.rate[k]);
      const Mask eligible = (rate > thresholds_.pivot) & (load(&side.perturbed[k]) <= step * rate);
      return eligible ? rate : Vec{};
    });
    side.rate[side.locked] = locked_rate;
    return best;
  }

  const Subgame& subgame_;
  const Play& start_;
  Thresholds thresholds_;
  Tableau tableau_;
  std::minstd_rand random_;
  Both<Axis> axes_;
  Indices crash_rows_;  // Lightest first.
  double value_ = 0;
  double floor_ = 0;
  double shrunk_ = 0;  // The share of the perturbation that is left; 0 before there is one.
  std::size_t pivots_ = 0, idle_steps_ = 0;
};

}  // namespace hedgerow::games
