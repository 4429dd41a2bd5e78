#include "learners/blocks.hpp"

#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/calls.hpp"
#include "bindings/register.hpp"

namespace hedgerow::bindings {
namespace {

// Sweeps travel between machines as flat arrays of their doubles.
constexpr std::size_t sweep_width = sizeof(BlockSweep) / sizeof(double);

std::size_t length(const py::array& array) { return static_cast<std::size_t>(array.size()); }

std::span<const BlockSweep> read_sweeps(const Doubles& sweeps) {
  if (!length(sweeps) || length(sweeps) % sweep_width) throw py::value_error("these are no sweeps");
  return {reinterpret_cast<const BlockSweep*>(sweeps.data()), length(sweeps) / sweep_width};
}

py::tuple play_block(const Doubles& totals, py::handle earlier_sweeps, py::handle losses,
                     const Doubles& rates, const HedgeRule& rule) {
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
    sweep_block(totals.data(), removed, next.data, matrix, rates.data(), rule.range,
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
  merge_rows(left.data(), right.data(), rates.data(), left.size(),
             reinterpret_cast<BlockSweep*>(out.data));
  return out.array;
}

py::tuple settle(HedgeTally tally, const HedgeRule& rule, std::size_t rounds,
                 const Doubles& merged) {
  const auto sweeps = read_sweeps(merged);
  const OutputArray<double> paid(sweeps.size());
  const double total = settle_rows(sweeps.data(), sweeps.size(), rule, rounds, tally, paid.data);
  return py::make_tuple(tally, paid.array, total, sweeps.back().removed.value());
}

py::array rates(const HedgeTally& tally, const HedgeRule& rule, std::size_t rounds,
                std::size_t count) {
  const OutputArray<double> out(count);
  for (std::size_t k = 0; k < count; ++k) out.data[k] = tally.rate(rule, rounds + k);
  return out.array;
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
  module.def("play", &play_block).def("merge", &merge);
  module.def("height_above", &height_above).def("masses", &masses);

  // In Python a tally never changes: going on gives a new one.
  using Bytes = std::array<std::uint64_t, sizeof(HedgeTally) / 8>;
  py::class_<HedgeTally>(module, "Tally")
      .def(py::init<std::size_t>())
      .def_readonly("least", &HedgeTally::least)
      .def("rates", &rates)
      .def("settled", &settle)
      .def("branched", [](HedgeTally tally, std::size_t n) { return tally.begin_epoch(n), tally; })
      .def("bound", [](const HedgeTally& tally, const HedgeRule& rule,
                       std::size_t rounds) { return tally.bound(rule, rounds); })
      .def(py::pickle([](const HedgeTally& tally) { return std::bit_cast<Bytes>(tally); },
                      [](const Bytes& bytes) { return std::bit_cast<HedgeTally>(bytes); }));
}

}  // namespace hedgerow::bindings
