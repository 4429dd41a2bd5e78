#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"
#include "games/solve.hpp"

namespace hedgerow::bindings {
namespace {

using namespace games;

template <class T>
using Plain = py::array_t<T, py::array::c_style>;

// A game, and the arrays that it reads.
struct HeldGame {
  Game game;
  py::tuple arrays;
};

HeldGame dense_game(py::handle matrix, double sign) {
  const InputArray input(matrix, "the matrix");
  const Matrix view = input.matrix();
  if (!view.first_row.as<double>() && !view.first_row.as<float>()) {
    throw py::value_error("the matrix needs contiguous rows of float32 or float64");
  }
  return {{view, sign}, py::make_tuple(input.array())};
}

HeldGame sparse_game(Plain<double> values, Plain<std::int32_t> indices, Plain<std::int64_t> starts,
                     Both<std::size_t> shape, double sign) {
  return {{SparseMatrix{values.data(), indices.data(), starts.data(), shape}, sign},
          py::make_tuple(values, indices, starts)};
}

// Ctrl-C becomes the solution's status, so that the best pair is not lost.
Solution run(Options options, py::handle progress, FunctionRef<Solution(const Options&)> method) {
  Solution solution;
  Checkpoint latest;
  py::object report = py::none();
  if (!progress.is_none()) {
    report = py::cpp_function(
        [&](std::size_t) { progress(latest.iterations, latest.gap, latest.tolerance); });
  }
  try {
    run_interruptibly(std::numeric_limits<std::size_t>::max(), report, [&](Poll poll) {
      options.keep_going = [&](const Checkpoint& now) {
        latest = now;
        return poll(now.iterations);
      };
      solution = method(options);
    });
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_KeyboardInterrupt)) throw;
    solution.status = Status::interrupted;
  }
  return solution;
}

const char* name_of(Status status) {
  switch (status) {
    case Status::converged: return "converged";
    case Status::max_iterations: return "max_iterations";
    case Status::time_limit: return "time_limit";
    case Status::stalled: return "stalled";
    case Status::interrupted: return "interrupted";
    default: return "invalid";
  }
}

py::tuple as_tuple(const Solution& solution) {
  const auto array = [](const std::vector<double>& values) {
    return py::array_t<double>(static_cast<py::ssize_t>(values.size()), values.data());
  };
  py::list history;
  for (const Checkpoint& point : solution.history) {
    history.append(py::make_tuple(point.iterations, point.gap));
  }
  return py::make_tuple(name_of(solution.status), array(solution.weights[rows]),
                        array(solution.weights[columns]), solution.value, solution.gap,
                        solution.tolerance, solution.iterations, history);
}

}  // namespace

void register_games(py::module_ module) {
  module.attr("MAX_PAYOFF") = max_payoff;
  py::class_<HeldGame>(module, "Game").def(py::init(&dense_game)).def(py::init(&sparse_game));
  py::class_<Options>(module, "Options")
      .def(py::init([](std::optional<double> tolerance, double seconds, std::uint64_t iterations,
                       std::optional<Both<std::vector<double>>> start) {
        return Options{tolerance, seconds, iterations, std::move(start), {}};
      }));
  module.def("solve", [](const HeldGame& held, const Options& options, py::handle progress) {
    return as_tuple(run(options, progress, [&](const Options& o) { return solve(held.game, o); }));
  });
  module.def("self_play", [](const HeldGame& held, const Options& options, py::handle progress,
                             bool hints, bool common_scale) {
    const auto method = [&](const Options& o) {
      return self_play(held.game, o, hints, common_scale);
    };
    return as_tuple(run(options, progress, method));
  });
}

}  // namespace hedgerow::bindings
