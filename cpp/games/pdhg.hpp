// Restarted, reflected Halpern PDHG on one subgame.
#pragma once

#include "games/play.hpp"

namespace hedgerow::games {

// With P the projection on a player's strategies, one PDHG step T takes (x, y) to
//   x+ = P(x - tau A y),   y+ = P(y + sigma A' (2 x+ - x)),
// and the k-th iterate after a restart at z0 is (k (2 T(z) - z) + z0) / (k + 1).
//
// A is float32, but it only ever multiplies the distance from a base point whose products are known
// in float64. Its error therefore shrinks with the gap.
class Pdhg {
 public:
  Pdhg(const Payoffs& payoffs, const Play& start, Both<Indices> members, Buffer<float>& storage)
      : subgame_(subgame_around(start, std::move(members))) {
    for (std::size_t player : players) {
      Side& side = sides_[player];
      side.base = side.base_slack = side.target = padded_zeros(subgame_.size(player));
      // Removing the rows' and the columns' means changes no step, and keeps float32's digits for
      // the rest.
      for (std::size_t k = 0; k < subgame_.size(player); ++k) {
        subgame_.shift[player][k] +=
            (player == rows ? 1 : -1) * start.slack[player][subgame_.members[player][k]];
      }
    }
    packed_ = payoffs.pack(subgame_, storage);
    equilibrate();
    rebase(start);
    Side &x = sides_[rows], &y = sides_[columns];
    for (Side& side : sides_) side.next = side.base;
    next_slack_ = y.base_slack;
    balance_ = std::sqrt(dot(y.base, y.base) / dot(x.base, x.base));
    hold_support();
    restart();
  }

  const Subgame& subgame() const { return subgame_; }
  Both<Buffer<>> weights() const { return {sides_[rows].next, sides_[columns].next}; }
  double step_cost() const {
    return packed_->sweep_cost() +
           3.0 * static_cast<double>(subgame_.size(rows) + subgame_.size(columns)) + 200;
  }

  // Takes a certified pair, supported on the subgame, as the base point.
  void rebase(const Play& play) {
    for (std::size_t player : players) {
      for (std::size_t k = 0; k < subgame_.size(player); ++k) {
        const std::size_t id = subgame_.members[player][k];
        const double factor = subgame_.factor[player][k];
        sides_[player].base[k] = play.weights[player][id] / factor;
        sides_[player].base_slack[k] = play.slack[player][id] * factor / subgame_.unit;
      }
    }
  }

  void step() {
    step_rows(safety / (norm_ * balance_));
    const double sigma = safety * balance_ / norm_;
    Side& y = sides_[columns];
    for (std::size_t j = 0; j < y.point.size(); j += lanes) {
      store(&y.target[j],
            load(&y.point[j]) - sigma * (2 * load(&next_slack_[j]) - load(&slack_[j])));
    }
    project(columns);
    ++steps_;
    ++since_restart_;
    if (should_restart()) {
      rebalance();
      restart();
    } else {
      average();
    }
  }

 private:
  static constexpr double safety = 0.98;

  struct Side {
    Buffer<> point, next, anchor;  // z, T(z) and z0
    Buffer<> base, base_slack;
    Buffer<> target;  // What is projected.
    double threshold = 0;
  };

  void hold_support() {
    const std::size_t m = subgame_.size(rows), n = subgame_.size(columns);
    row_base_ = row_slope_ = dots_ = padded_zeros<float>(m);
    column_offset_ = padded_zeros<float>(n);
    held_ = padded_zeros(m);
    held_sum_ = padded_zeros(n);
    for (std::size_t i = 0; i < m; ++i) {
      if (sides_[rows].base[i] > 0) held_[i] = subgame_.factor[rows][i];
      row_base_[i] = static_cast<float>(held_[i]);
    }
    packed_->sweep(column_offset_.data(), row_base_.data(), row_slope_.data(), dots_.data(),
                   held_sum_.data());
  }

  // Sinkhorn's scaling: every row of A gets about length 1, and the columns equal lengths.
  void equilibrate() {
    const double m = subgame_.size(rows), n = subgame_.size(columns);
    Both<Buffer<>>& factors = subgame_.factor;
    Both<Buffer<>> scales{Buffer<>(factors[rows].size(), 1), Buffer<>(factors[columns].size(), 1)};
    Buffer<> floors(factors[rows].size()), sums(factors[columns].size());
    // The constraints count as one more row and column, which bounds the factor of a strategy with
    // constant payoffs.
    for (std::size_t i = 0; i < floors.size(); ++i) {
      floors[i] = factors[rows][i] * factors[rows][i] + 1e-60;
    }
    for (int pass = 0; pass < 3; ++pass) {
      packed_->sweep_squares(scales[columns].data(), floors.data(), scales[rows].data(),
                             sums.data());
      double change = 1, border = 0;
      for (std::size_t i = 0; i < subgame_.size(rows); ++i) {
        border += floors[i] * scales[rows][i] / m;
      }
      for (std::size_t j = 0; j < subgame_.size(columns); ++j) {
        const double scale =
            m / n / (sums[j] + border * factors[columns][j] * factors[columns][j] + 1e-60);
        change = std::max({change, scale / scales[columns][j], scales[columns][j] / scale});
        scales[columns][j] = scale;
      }
      if (change < 2) break;
    }
    for (std::size_t player : players) {
      for (std::size_t k = 0; k < scales[player].size(); ++k) {
        scales[player][k] = k < subgame_.size(player) ? std::sqrt(scales[player][k]) : 0;
        factors[player][k] *= scales[player][k];
      }
    }
    packed_->rescale(scales[rows].data(), scales[columns].data());
    // A little under the norm of a random matrix so scaled. If the true norm is larger, the
    // iteration soon shows it.
    norm_ = 0.9 * (1 + std::sqrt(m / n));
  }

  // next = max(target - threshold * factor, 0), with the threshold that makes <factor, next> = 1.
  // Newton's method from the last threshold; after its first step the active set only shrinks.
  void project(std::size_t player) {
    Side& side = sides_[player];
    const Buffer<>& factors = subgame_.factor[player];
    double previous_count = 0;
    for (int pass = 0, steps = 0; pass < 200; ++pass) {
      Vec mass{}, slope{}, counts{};
      for (std::size_t k = 0; k < factors.size(); k += lanes) {
        const Vec factor = load(&factors[k]);
        const Vec next = max(load(&side.target[k]) - side.threshold * factor, Vec{});
        store(&side.next[k], next);
        mass += next * factor;
        slope += next > 0 ? factor * factor : Vec{};
        counts += next > 0 ? splat(1) : Vec{};
      }
      const double count = sum(counts);
      if (steps > 0 && (count == previous_count || (steps > 1 && count > previous_count))) return;
      previous_count = count;
      if (sum(slope) > 0) {
        side.threshold += (sum(mass) - 1) / sum(slope);
        ++steps;
      } else {
        // Nothing is left to take a slope from. Start again where one strategy alone has mass 1.
        const Best top =
            best_score(factors.size(), [&](std::size_t k) { return load(&factors[k]); });
        side.threshold = (side.target[top.index] - 1 / top.score) / top.score;
        steps = 0;
      }
    }
  }

  // Finds x+ and the columns' slacks against it in one sweep. The projection needs all of A y, so
  // the sweep assumes the last threshold and support, and both are put right afterwards at the cost
  // of the few rows that changed.
  void step_rows(double tau) {
    Side& x = sides_[rows];
    const Side& y = sides_[columns];
    const double guess = x.threshold;
    for (std::size_t j = 0; j < y.point.size(); j += lanes) {
      store_narrow(&column_offset_[j], load(&y.point[j]) - load(&y.base[j]));
    }
    for (std::size_t i = 0; i < x.point.size(); i += lanes) {
      const Vec held = load(&held_[i]), target = load(&x.point[i]) - tau * load(&x.base_slack[i]);
      store(&x.target[i], target);
      store_narrow(&row_base_[i], (held > 0 ? target - guess * held : Vec{}) - load(&x.base[i]));
      store_narrow(&row_slope_[i], held > 0 ? splat(tau) : Vec{});
    }
    packed_->sweep(column_offset_.data(), row_base_.data(), row_slope_.data(), dots_.data(),
                   next_slack_.data());
    for (std::size_t i = 0; i < x.point.size(); i += lanes) {
      store(&x.target[i], load(&x.target[i]) - tau * load(&dots_[i]));
    }
    project(rows);
    for (std::size_t j = 0; j < y.point.size(); j += lanes) {
      store(&next_slack_[j], load(&y.base_slack[j]) - load(&next_slack_[j]) +
                                 (x.threshold - guess) * load(&held_sum_[j]));
    }
    for (std::size_t i = 0; i < subgame_.size(rows); ++i) {
      if ((x.next[i] > 0) == (held_[i] > 0)) continue;
      const double factor = subgame_.factor[rows][i], joined = x.next[i] > 0 ? 1 : -1;
      packed_->add_row(i, -joined * (x.target[i] - x.threshold * factor), next_slack_.data());
      packed_->add_row(i, joined * factor, held_sum_.data());
      held_[i] = x.next[i] > 0 ? factor : 0;
    }
  }

  static double squared_distance(const Buffer<>& a, const Buffer<>& b) {
    Vec total{};
    for (std::size_t k = 0; k < a.size(); k += lanes) {
      total += (load(&a[k]) - load(&b[k])) * (load(&a[k]) - load(&b[k]));
    }
    return sum(total);
  }

  // Restarts when |T(z) - z| has fallen enough, has stalled, or shows that the step is too long.
  bool should_restart() {
    const Side& y = sides_[columns];
    const double dx = squared_distance(sides_[rows].next, sides_[rows].point),
                 dy = squared_distance(y.next, y.point);
    Vec coupling{};
    for (std::size_t j = 0; j < y.point.size(); j += lanes) {
      coupling +=
          (load(&slack_[j]) - load(&next_slack_[j])) * (load(&y.next[j]) - load(&y.point[j]));
    }
    const double seen_norm = std::abs(sum(coupling)) / std::sqrt(dx * dy);
    if (dx > 1e-28 && dy > 1e-28 && seen_norm > norm_) {
      norm_ = 1.1 * seen_norm;
      return true;
    }
    const double residual = std::sqrt(
        std::max(balance_ * dx + dy / balance_ - 2 * safety / norm_ * sum(coupling), 0.0));
    const double previous = std::exchange(last_residual_, residual);
    if (since_restart_ == 1) first_residual_ = residual;
    // With a short enough step the residual cannot grow.
    if (residual > 1.5 * first_residual_) {
      norm_ *= 1.2;
      return true;
    }
    const bool stalled = residual < 0.8 * first_residual_ && residual > previous;
    return residual < 0.2 * first_residual_ || stalled || since_restart_ > 28 + steps_ * 9 / 25;
  }

  // Moves the ratio of the two step lengths towards the ratio of the distances travelled.
  void rebalance() {
    const double dx = squared_distance(sides_[rows].next, sides_[rows].anchor),
                 dy = squared_distance(sides_[columns].next, sides_[columns].anchor);
    if (dx > 1e-28 && dy > 1e-28) balance_ = std::sqrt(balance_ * std::sqrt(dy / dx));
  }

  void restart() {
    for (Side& side : sides_) side.anchor = side.point = side.next;
    anchor_slack_ = slack_ = next_slack_;
    since_restart_ = 0;
  }

  void average() {
    const double pull = 1 / static_cast<double>(since_restart_ + 1);
    const auto move = [pull](Buffer<>& point, const Buffer<>& next, const Buffer<>& anchor) {
      for (std::size_t k = 0; k < point.size(); k += lanes) {
        store(&point[k],
              (1 - pull) * (2 * load(&next[k]) - load(&point[k])) + pull * load(&anchor[k]));
      }
    };
    for (Side& side : sides_) move(side.point, side.next, side.anchor);
    move(slack_, next_slack_, anchor_slack_);
  }

  Subgame subgame_;
  std::unique_ptr<PackedPayoffs> packed_;
  Both<Side> sides_;
  Buffer<> slack_, next_slack_, anchor_slack_;  // -A' x, at the three values of x
  Buffer<> held_, held_sum_;  // The factors on the last support, and A' times them.
  Buffer<float> column_offset_, row_base_, row_slope_, dots_;
  double balance_;  // sqrt(sigma / tau)
  double norm_ = 0;
  double first_residual_ = 0, last_residual_ = 0;
  std::size_t steps_ = 0, since_restart_ = 0;
};

}  // namespace hedgerow::games
