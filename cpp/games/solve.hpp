// Solving zero-sum games. Rows minimise p' M q, and columns maximise it.
#pragma once

#include <array>
#include <functional>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "numerics/values.hpp"

namespace hedgerow::games {

template <class T>
using Both = std::array<T, 2>;  // One for each player.
inline constexpr std::size_t rows = 0, columns = 1;
inline constexpr Both<std::size_t> players{rows, columns};

// Larger payoffs are refused, so that sums of their differences stay finite.
inline constexpr double max_payoff = 1e300;

// Row i holds values[k] in column indices[k], for starts[i] <= k < starts[i + 1]. Columns ascend.
struct SparseMatrix {
  const double* values;
  const std::int32_t* indices;
  const std::int64_t* starts;
  Both<std::size_t> shape;
};

struct Game {
  std::variant<Matrix, SparseMatrix> matrix;  // If dense, its rows are plain floats or doubles.
  double sign = 1;                            // M is the matrix times this.
};

enum class Status { running, converged, max_iterations, time_limit, stalled, interrupted, invalid };

struct Checkpoint {
  std::uint64_t iterations = 0;
  double gap = 0, tolerance = 0;
};

struct Options {
  std::optional<double> tolerance;  // By default it follows the payoffs that are played.
  double seconds = std::numeric_limits<double>::infinity();
  std::uint64_t iterations = std::numeric_limits<std::uint64_t>::max();
  std::optional<Both<std::vector<double>>> start;
  // Called often, with the best gap so far. An answer of false interrupts the solve.
  std::function<bool(const Checkpoint&)> keep_going;
};

struct Solution {
  Status status = Status::invalid;  // Some payoff is NaN or beyond max_payoff.
  Both<std::vector<double>> weights;
  double value = 0, gap = 0, tolerance = 0;
  std::uint64_t iterations = 0;
  std::vector<Checkpoint> history;  // Every pair that was certified.
};

// By the simplex method and PDHG, whichever suits the game.
Solution solve(const Game& game, const Options& options);

// By a Muscada learner for each player.
Solution self_play(const Game& game, const Options& options, bool hints, bool common_scale);

}  // namespace hedgerow::games
