#include "learners/blocks.hpp"

#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"
#include "learners/branching_hedge.hpp"
#include "learners/hedge.hpp"

namespace hedgerow::bindings {
namespace {

// An array that Dask has just received may start at any byte of a message.
constexpr int aligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast | aligned>;

// Sweeps travel between machines as flat arrays of their doubles.
constexpr std::size_t sweep_width = sizeof(BlockSweep) / sizeof(double);

std::size_t length(const py::array& array) { return static_cast<std::size_t>(array.size()); }

std::span<const BlockSweep> read_sweeps(const Doubles& sweeps) {
  if (!length(sweeps) || length(sweeps) % sweep_width) throw py::value_error("these are no sweeps");
  return {reinterpret_cast<const BlockSweep*>(sweeps.data()), length(sweeps) / sweep_width};
}

py::tuple play_block(const Doubles& totals, py::handle earlier_sweeps, py::handle losses,
                     const Doubles& rates, const LossRange& range) {
  const InputArray input(losses, "a chunk of losses");
  const Matrix matrix = input.matrix();
  if (matrix.columns() != length(totals) || matrix.rows != length(rates) || !matrix.rows ||
      !matrix.columns()) {
    throw py::value_error("a chunk of losses has not the shape that its array declares");
  }
  CompensatedSum<> removed;
  if (!earlier_sweeps.is_none())
    removed = read_sweeps(earlier_sweeps.cast<Doubles>()).back().removed;
  const OutputArray<double> next(length(totals)), sweeps(matrix.rows * sweep_width);
  run_core(matrix.rows * matrix.columns(), [&] {
    sweep_block(totals.data(), removed, next.data, matrix, rates.data(), range,
                reinterpret_cast<BlockSweep*>(sweeps.data));
  });
  return py::make_tuple(next.array, sweeps.array);
}

py::array merge(const Doubles& earlier, const Doubles& later, const Doubles& rates) {
  const auto left = read_sweeps(earlier), right = read_sweeps(later);
  if (left.size() != length(rates) || right.size() != length(rates)) {
    throw py::value_error("there must be one sweep a row");
  }
  const OutputArray<double> out(length(earlier));
  for (std::size_t row = 0; row < left.size(); ++row) {
    reinterpret_cast<BlockSweep*>(out.data)[row] = left[row].merged(right[row], rates.data()[row]);
  }
  return out.array;
}

py::tuple settle(const Doubles& merged, const LossRange& range) {
  const auto sweeps = read_sweeps(merged);
  const OutputArray<double> paid(sweeps.size());
  const double total = settle_rows(sweeps.data(), sweeps.size(), range, paid.data);
  const BlockSweep& last = sweeps.back();
  return py::make_tuple(paid.array, total, last.removed.value(), last.sweep.after.shift);
}

double height_above(const Doubles& own, const Doubles& merged) {
  return read_sweeps(own).back().height_above(read_sweeps(merged).back());
}

py::array masses(const Doubles& totals, double rate, double least) {
  const OutputArray<double> out(length(totals));
  run_core(length(totals),
           [&] { write_masses(totals.data(), length(totals), rate, least, out.data); });
  return out.array;
}

}  // namespace

void register_blocks(py::module_ module) {
  module.def("play", &play_block).def("merge", &merge).def("settle", &settle);
  module.def("height_above", &height_above).def("masses", &masses);
  module.def("hedge_rate", &hedge_rate).def("branching_hedge_rate", &branching_hedge_rate);
}

}  // namespace hedgerow::bindings
