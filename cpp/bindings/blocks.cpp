#include "learners/blocks.hpp"

#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"
#include "learners/branching_hedge.hpp"
#include "learners/hedge.hpp"

namespace hedgerow::bindings {
namespace {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

// Sweeps travel between machines as flat arrays of their doubles.
constexpr std::size_t sweep_width = sizeof(Sweep) / sizeof(double);

std::size_t length(const py::array& array) { return static_cast<std::size_t>(array.size()); }

const Sweep* read_sweeps(const Doubles& sweeps, std::size_t rows) {
  if (length(sweeps) != rows * sweep_width) throw py::value_error("there must be one sweep a row");
  return reinterpret_cast<const Sweep*>(sweeps.data());
}

py::tuple play_block(const Doubles& totals, py::handle losses, const Doubles& rates,
                     const LossRange& range) {
  const InputArray input(losses, "a chunk of losses");
  const Matrix matrix = input.matrix();
  if (matrix.columns() != length(totals) || matrix.rows != length(rates) || !matrix.rows ||
      !matrix.columns()) {
    throw py::value_error("a chunk of losses has not the shape that its array declares");
  }
  const OutputArray<double> next(length(totals)), sweeps(matrix.rows * sweep_width);
  run_core(matrix.rows * matrix.columns(), [&] {
    sweep_block(totals.data(), next.data, matrix, rates.data(), range,
                reinterpret_cast<Sweep*>(sweeps.data));
  });
  return py::make_tuple(next.array, sweeps.array);
}

py::array merge(const Doubles& earlier, const Doubles& later, const Doubles& rates) {
  const std::size_t rows = length(rates);
  const OutputArray<double> out(rows * sweep_width);
  auto* merged = reinterpret_cast<Sweep*>(out.data);
  std::copy_n(read_sweeps(earlier, rows), rows, merged);
  merge_blocks(merged, read_sweeps(later, rows), rates.data(), rows);
  return out.array;
}

py::tuple settle(const Doubles& merged, const LossRange& range) {
  const std::size_t rows = std::max<std::size_t>(1, length(merged) / sweep_width);
  const Sweep* sweeps = read_sweeps(merged, rows);
  const OutputArray<double> paid(rows);
  write_paid(sweeps, rows, range, paid.data);
  return py::make_tuple(paid.array, sweeps[rows - 1].after.shift);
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
  module.def("masses", &masses);
  module.def("hedge_rate", &hedge_rate).def("branching_hedge_rate", &branching_hedge_rate);
}

}  // namespace hedgerow::bindings
