// Mehrotra's interior-point method, for sparse games whose factors stay sparse.
#pragma once

#include "games/solve.hpp"
#include "games/sparse_ldl.hpp"

namespace hedgerow::games {

// With s = M q - w and t = u - M' p the slacks, it follows the path p_i s_i = q_j t_j = mu down to
// 0. Vectors hold the rows, the columns, then w and u. A Newton step solves, in that order,
//   [ s/p   M   -1   0 ]
//   [ M'  -t/q   0  -1 ]
//   [ -1'   0    0   0 ]
//   [  0   -1'   0   0 ]
class InteriorPoint {
 public:
  // Without an ordering for all the links, each step factors only those that matter to it.
  InteriorPoint(const MinimumDegree* ordering, std::vector<Link> links, Both<std::size_t> shape)
      : height_(shape[rows]),
        count_(shape[rows] + shape[columns]),
        links_(with_border(std::move(links))),
        thinning_(!ordering),
        point_(count_ + 2),
        diagonal_(count_ + 2),
        largest_(count_ + 2) {
    if (ordering) factors_.emplace(*ordering, 2, links_);
    for (const Link& link : links_) {
      if (link.b >= count_) continue;
      for (std::size_t k : {link.a, link.b}) {
        largest_[k] = std::max(largest_[k], std::abs(link.value));
      }
    }
    for (std::size_t k = 0; k < count_; ++k) {
      point_[k] = 1 / static_cast<double>(shape[player_of(k)]);
    }
    const Doubles means = slacks_at_point();
    const Both<double> least{least_of(&means[0], height_),
                             least_of(&means[height_], shape[columns])};
    const double margin = std::max(-least[rows] - least[columns], 1e-100);
    for (std::size_t player : players) {
      point_[count_ + player] = sign(player) * (least[player] - margin);
    }
    slack_ = slacks_at_point();
  }

  // <p, s> + <q, t>, which bounds the gap.
  double duality_gap() const { return dot({point_.data(), count_}, slack_); }
  double value() const { return (point_[count_] + point_[count_ + 1]) / 2; }

  // Without those that are on their way to 0 and move no payoff by more than `negligible`.
  Both<Buffer<>> weights(double negligible) const {
    Both<Buffer<>> weights;
    for (std::size_t k = 0; k < count_; ++k) {
      const bool fading = point_[k] * largest_[k] < std::min(slack_[k], negligible);
      weights[player_of(k)].push_back(fading ? 0 : point_[k]);
    }
    return weights;
  }

  // Returns whether it moved.
  bool step(FunctionRef<bool(double)> between) {
    for (std::size_t k = 0; k < count_; ++k) {
      diagonal_[k] = sign(player_of(k)) * slack_[k] / point_[k];
    }
    Doubles damped = diagonal_;
    for (std::size_t k = 0; k < count_; ++k) {
      damped[k] += sign(player_of(k)) * damping * largest_[k];
    }
    damped[count_] = -0.0;  // The sign that the pivot will have.
    if (thinning_ && !lay_out_thin_factors(between)) return false;
    if (!factors_->factor(damped, between)) return false;

    Doubles products(count_);
    const Step guess = newton_step(products, thinning_ ? 1 : 0);
    double reached = 0;
    for (std::size_t k = 0; k < count_; ++k) {
      reached += guess.weight_after(*this, k, 1) * guess.slack_after(*this, k, 1);
    }
    const double gap = duality_gap(),
                 mu = std::pow(reached / gap, 3) * gap / static_cast<double>(count_);
    for (std::size_t k = 0; k < count_; ++k) products[k] = mu - guess.point[k] * guess.slack[k];
    const Step step = newton_step(products, thinning_ ? 3 : 1);
    if (!std::isfinite(dot(step.point, step.point))) return false;
    for (std::size_t k = 0; k < count_; ++k) {
      point_[k] = step.weight_after(*this, k, reach);
      slack_[k] = step.slack_after(*this, k, reach);
    }
    for (std::size_t player : players) {
      point_[count_ + player] += reach * step.length[1 - player] * step.point[count_ + player];
    }
    return true;
  }

 private:
  static constexpr double damping = 1e-11;  // Keeps pivots off 0; refinement removes its effect.
  static constexpr double reach = 0.995;    // The share of the way to the boundary.

  // A player's weights and the other's slacks belong to one program, and share a length.
  struct Step {
    Doubles point, slack;
    Both<double> length{1, 1};

    double weight_after(const InteriorPoint& from, std::size_t k, double share) const {
      return from.point_[k] + share * length[from.player_of(k)] * point[k];
    }
    double slack_after(const InteriorPoint& from, std::size_t k, double share) const {
      return from.slack_[k] + share * length[1 - from.player_of(k)] * slack[k];
    }
  };

  std::size_t player_of(std::size_t k) const { return k < height_ ? rows : columns; }
  static double sign(std::size_t player) { return player == rows ? 1 : -1; }

  std::vector<Link> with_border(std::vector<Link> links) const {
    for (std::uint32_t k = 0; k < count_; ++k) {
      links.push_back({k, static_cast<std::uint32_t>(count_ + player_of(k)), -1});
    }
    return links;
  }

  // Scaled to a unit diagonal, the Newton matrix has an inverse of norm at most 1, border aside. So
  // if the links left out of each row add up to less than 1, refinement makes up for them.
  bool lay_out_thin_factors(FunctionRef<bool(double)> between) {
    std::vector<Link> kept;
    Doubles left_out(count_);
    for (const Link& link : links_) {
      if (link.b >= count_) break;
      const double size = std::abs(link.value) / std::sqrt(-diagonal_[link.a] * diagonal_[link.b]);
      if (size < 0.4 && std::max(left_out[link.a], left_out[link.b]) + size < 0.9) {
        left_out[link.a] += size;
        left_out[link.b] += size;
      } else {
        kept.push_back(link);
      }
    }
    MinimumDegree ordering(neighbours_of(kept, count_));
    while (!ordering.done()) {
      if (!between(ordering.step())) return false;
    }
    factors_.emplace(ordering, 2, with_border(std::move(kept)));
    return between(30 * static_cast<double>(links_.size()));
  }

  // The Newton matrix, without its diagonal, times x.
  Doubles linked(const Doubles& x) const {
    Doubles out(x.size());
    for (const Link& link : links_) {
      out[link.a] += link.value * x[link.b];
      out[link.b] += link.value * x[link.a];
    }
    return out;
  }

  Doubles slacks_at_point() const {
    Doubles slacks = linked(point_);
    slacks.resize(count_);
    for (std::size_t k = height_; k < count_; ++k) slacks[k] = -slacks[k];
    return slacks;
  }

  // Towards the point where each weight times its slack is products[k].
  Step newton_step(const Doubles& products, int refinements) {
    Doubles wanted = linked(point_);
    for (std::size_t k = 0; k < count_; ++k) {
      wanted[k] = sign(player_of(k)) * products[k] / point_[k] - wanted[k];
    }
    for (std::size_t player : players) wanted[count_ + player] = -1 - wanted[count_ + player];
    Step step{wanted, Doubles(count_)};
    factors_->solve(step.point);
    for (; refinements > 0; --refinements) {
      Doubles error = linked(step.point);
      for (std::size_t k = 0; k < error.size(); ++k) {
        error[k] = wanted[k] - error[k] - diagonal_[k] * step.point[k];
      }
      factors_->solve(error);
      for (std::size_t k = 0; k < error.size(); ++k) step.point[k] += error[k];
    }

    for (std::size_t k = 0; k < count_; ++k) {
      step.slack[k] = (products[k] - slack_[k] * step.point[k]) / point_[k] - slack_[k];
      double &own = step.length[player_of(k)], &other = step.length[1 - player_of(k)];
      if (point_[k] + own * step.point[k] < 0) own = -point_[k] / step.point[k];
      if (slack_[k] + other * step.slack[k] < 0) other = -slack_[k] / step.slack[k];
    }
    return step;
  }

  std::size_t height_, count_;
  std::vector<Link> links_;
  bool thinning_;
  std::optional<SparseLdl> factors_;
  Doubles point_, slack_, diagonal_;
  Doubles largest_;  // Each strategy's largest absolute payoff.
};

}  // namespace hedgerow::games
