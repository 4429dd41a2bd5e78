// The interior-point method on a sparse subgame, if it proves affordable.
#pragma once

#include "games/interior_point.hpp"
#include "games/referee.hpp"

namespace hedgerow::games {

// First finds out what the method would cost, a little at a time; then runs it, once.
class InteriorSearch {
 public:
  InteriorSearch(const SparseMatrix& matrix, double sign, Both<Indices> members)
      : matrix_(matrix), sign_(sign) {
    subgame_.members = std::move(members);
    for (std::size_t player : players) {
      subgame_.factor[player] = Buffer<>(subgame_.size(player), 1.0);
    }
    double heavy = 0;
    for (std::size_t i : subgame_.members[rows]) {
      const std::span row(matrix.values + matrix.starts[i], matrix.values + matrix.starts[i + 1]);
      double largest = 0;
      for (double x : row) largest = std::max(largest, std::abs(x));
      for (double x : row) heavy += std::abs(x) >= 0.1 * largest;
      entries_ += static_cast<double>(row.size());
    }
    thin_share_ = std::max(std::pow(heavy / std::max(entries_, 1.0), 3), 0.1);
  }

  bool planned() const { return ordering_ && ordering_->done(); }
  // Hopeful guesses, until it is planned.
  double bytes() const { return 48 * entries_ + (ordering_ ? ordering_->factor_bytes() : 0); }
  double cost() const { return 20 * (30 * entries_ + std::min(full_cost(), thin_cost())); }

  void plan(Referee& referee, double allowance) {
    const double until = referee.work() + allowance;
    if (!ordering_) {
      ordering_.emplace(neighbours_of(links(), subgame_.size(rows) + subgame_.size(columns)));
      referee.spend(30 * entries_);
    }
    while (!planned() && referee.running() && referee.work() < until) {
      referee.spend(ordering_->step());
    }
  }

  void run(Referee& referee) {
    std::vector<Link> scaled = links();
    double unit = 1e-300;
    for (const Link& link : scaled) unit = std::max(unit, std::abs(link.value));
    for (Link& link : scaled) link.value /= unit;
    InteriorPoint method(thin_cost() < full_cost() ? nullptr : &*ordering_, std::move(scaled),
                         {subgame_.size(rows), subgame_.size(columns)});
    const auto between = [&](double cost) {
      referee.spend(cost);
      return referee.running();
    };
    double lowest_bound = infinity;
    for (int steps = 0, failures = 0; steps < 200 && failures < 3 && method.step(between);
         ++steps) {
      referee.count_iteration(30 * entries_);
      const double bound = unit * method.duality_gap(), tolerance = referee.tolerance();
      lowest_bound = std::min(lowest_bound, bound);
      if (bound > 1e3 * lowest_bound) return;  // Rounding errors have thrown it off the path.
      // Near the end, a step or two more is a fair price for an exact support.
      const bool exact_support = bound < 4 * tolerance && bound > tolerance / 50;
      const double negligible = exact_support ? infinity : failures > 0 ? 0 : tolerance / 8 / unit;
      Both<Doubles> weights = expand(referee.payoffs(), subgame_, method.weights(negligible));
      const Play play = referee.certify(std::move(weights), unit * method.value());
      // Replies from outside count only at the end: early on they gain by weights that will fade.
      const double gap = gap_among(play, subgame_.members);
      if (!referee.running() || (bound < tolerance && gap < 0.01 * play.gap)) return;
      failures += !exact_support && gap > 10 * bound;
    }
  }

 private:
  // Of one step's factors: of all the links, or of those that matter, ordered afresh.
  double full_cost() const { return ordering_ ? ordering_->factor_cost() : 0; }
  double thin_cost() const { return thin_share_ * full_cost() + 100 * entries_; }

  std::vector<Link> links() const {
    Nodes node_of(matrix_.shape[columns]);  // 0, a row's node, for a column that is left out.
    auto node = static_cast<std::uint32_t>(subgame_.size(rows));
    for (std::size_t j : subgame_.members[columns]) node_of[j] = node++;
    std::vector<Link> links;
    node = 0;
    for (std::size_t i : subgame_.members[rows]) {
      for (std::int64_t k = matrix_.starts[i]; k < matrix_.starts[i + 1]; ++k) {
        if (const std::uint32_t column = node_of[matrix_.indices[k]]) {
          links.push_back({node, column, sign_ * matrix_.values[k]});
        }
      }
      ++node;
    }
    return links;
  }

  SparseMatrix matrix_;
  double sign_, entries_ = 0;
  double thin_share_;  // A guess, from how many entries are small beside their row's largest.
  Subgame subgame_;
  std::optional<MinimumDegree> ordering_;
};

}  // namespace hedgerow::games
