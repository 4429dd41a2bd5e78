// An order of elimination that keeps the factors of a sparse symmetric matrix sparse.
#pragma once

#include "games/vectors.hpp"

namespace hedgerow::games {

using Nodes = std::vector<std::uint32_t>;

// Eliminates a node with the fewest neighbours, which become a clique, until what is left is better
// treated as dense. It works a step at a time, so that the caller can give up on a graph that
// fills.
class MinimumDegree {
 public:
  // Each list of neighbours ascends.
  explicit MinimumDegree(std::vector<Nodes> neighbours)
      : neighbours_(std::move(neighbours)), open_(neighbours_.size()) {
    // A hub would be rewritten at every step, so it is left for the dense part.
    const double hub = 16 + 10 * std::sqrt(static_cast<double>(neighbours_.size()));
    for (std::uint32_t node = 0; node < neighbours_.size(); ++node) {
      open_[node] = static_cast<double>(neighbours_[node].size()) < hub;
      if (open_[node]) enqueue(node);
    }
  }

  bool done() const { return done_; }
  const Nodes& order() const { return order_; }
  // Of an eliminated node, at the time.
  const Nodes& neighbours(std::uint32_t node) const { return neighbours_[node]; }
  std::size_t size() const { return neighbours_.size(); }
  double remaining() const { return static_cast<double>(size() - order_.size()); }

  // Of the factors, and of computing them in rough nanoseconds. Until done they are hopeful
  // guesses: that degrees only double from here on.
  double factor_bytes() const {
    return 32 * entries_ + remaining() * (done_ ? 8 * remaining() : 32 * degree_);
  }
  double factor_cost() const {
    const double each =
        done_ ? remaining() * (1 + remaining() / 150) : column_cost(2 * degree_, true);
    return cost_ + remaining() * each;
  }

  // Returns its own cost, in rough nanoseconds.
  double step() {
    const std::optional<std::uint32_t> node = dequeue();
    // Dense arithmetic is some 25 times faster, and both costs go as the square.
    done_ = !node || 5.0 * static_cast<double>(neighbours_[*node].size()) > remaining();
    if (done_) return 0;
    const Nodes& clique = neighbours_[*node];
    const bool already_clique = !order_.empty() &&
                                neighbours(order_.back()).size() == clique.size() + 1 &&
                                std::ranges::binary_search(neighbours(order_.back()), *node);
    open_[*node] = false;
    order_.push_back(*node);
    double work = 100;
    for (std::uint32_t other : clique) {
      if (!open_[other]) continue;
      Nodes& list = neighbours_[other];
      list.erase(std::ranges::lower_bound(list, *node));
      if (!already_clique) {
        merged_.resize(list.size() + clique.size());
        const auto end = std::ranges::set_union(list, clique, merged_.begin()).out;
        list.assign(merged_.begin(), end);
        list.erase(std::ranges::lower_bound(list, other));
        work += 2.0 * static_cast<double>(merged_.size());
      }
      enqueue(other);
      work += 40;
    }
    degree_ = static_cast<double>(clique.size() + 2);
    entries_ += degree_;
    cost_ += column_cost(degree_, already_clique);
    return work;
  }

 private:
  static double column_cost(double degree, bool in_clique) {
    return degree * (8 + degree * (in_clique ? 0.1 : 0.4));
  }

  void enqueue(std::uint32_t node) {
    const std::size_t degree = neighbours_[node].size();
    if (degree >= by_degree_.size()) by_degree_.resize(degree + 1);
    by_degree_[degree].push_back(node);
    lowest_ = std::min(lowest_, degree);
  }

  std::optional<std::uint32_t> dequeue() {
    for (; lowest_ < by_degree_.size(); ++lowest_) {
      for (Nodes& queue = by_degree_[lowest_]; !queue.empty();) {
        const std::uint32_t node = queue.back();
        queue.pop_back();
        if (open_[node] && neighbours_[node].size() == lowest_) return node;
      }
    }
    return {};
  }

  std::vector<Nodes> neighbours_;
  std::vector<bool> open_;
  std::vector<Nodes> by_degree_;  // Entries go stale, and are skipped when they come up.
  std::size_t lowest_ = 0;
  Nodes order_, merged_;
  double entries_ = 0, cost_ = 0, degree_ = 0;
  bool done_ = false;
};

}  // namespace hedgerow::games
