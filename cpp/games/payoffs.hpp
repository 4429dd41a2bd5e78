// What the solvers may ask of a payoff matrix, however it is stored.
#pragma once

#include <memory>

#include "games/solve.hpp"
#include "games/vectors.hpp"

namespace hedgerow::games {

struct Extremes {
  Both<Doubles> low, high;  // Of each row and each column.
  bool finite = true;
};

struct Products {
  Both<Doubles> mean;       // (M - centre) q  and  p' (M - centre)
  Both<Doubles> deviation;  // The same with |M - centre|.
};

// The game among `members`, rescaled. With r, c its factors and a, b its shifts, entry (i, j) is
// r_i c_j (M_ij - a_i - b_j) / unit. A strategy's weight in it is the true one over its factor.
struct Subgame {
  Both<Indices> members;  // ascending
  Both<Buffer<>> factor;  // Padded with zeros.
  Both<Doubles> shift;
  double unit = 1;

  std::size_t size(std::size_t player) const { return members[player].size(); }
};

// A float32 copy A of a subgame, laid out for repeated products. It may leave out the shifts.
class PackedPayoffs {
 public:
  virtual ~PackedPayoffs() = default;
  // Both products in one pass: dots = A y, then sums = A' (base - slope * dots).
  virtual void sweep(const float* y, const float* base, const float* slope, float* dots,
                     double* sums) = 0;
  // sums += weight * (row `row` of A)
  virtual void add_row(std::size_t row, double weight, double* sums) const = 0;
  // With B the squares of A: row_scales = 1 / (B column_scales + floors); sums = B' row_scales.
  virtual void sweep_squares(const double* column_scales, const double* floors, double* row_scales,
                             double* sums) const = 0;
  virtual void rescale(const double* row_scales, const double* column_scales) = 0;
  virtual double sweep_cost() const = 0;  // Roughly in nanoseconds.
};

class Payoffs {
 public:
  explicit Payoffs(Both<std::size_t> shape) : size_(shape) {}
  virtual ~Payoffs() = default;

  std::size_t size(std::size_t player) const { return size_[player]; }
  virtual std::size_t bytes() const = 0;
  virtual double entry(std::size_t row, std::size_t column) const = 0;
  virtual Extremes extremes() const = 0;
  // The smallest nonzero |M[i, j] - centre|, or infinity.
  virtual double smallest_step(double centre) const = 0;
  virtual void multiply(const Both<Doubles>& weights, double centre, Products& out) const = 0;
  virtual double multiply_cost(
      const Both<std::size_t>& support) const = 0;  // Roughly in nanoseconds.
  // Writes the subgame's `row`-th row to out[0 .. columns).
  virtual void gather(const Subgame& subgame, std::size_t row, double* out) const = 0;
  // The copy may live in `storage`, which outlasts it: fresh pages cost more than filling them.
  virtual std::unique_ptr<PackedPayoffs> pack(const Subgame& subgame,
                                              Buffer<float>& storage) const = 0;

 private:
  Both<std::size_t> size_;
};

// These read the matrix in place.
std::unique_ptr<Payoffs> payoffs_of(const Matrix& matrix, double sign);
std::unique_ptr<Payoffs> payoffs_of(const SparseMatrix& matrix, double sign);

inline std::unique_ptr<Payoffs> payoffs_of(const Game& game) {
  return std::visit([&](const auto& matrix) { return payoffs_of(matrix, game.sign); }, game.matrix);
}

}  // namespace hedgerow::games
