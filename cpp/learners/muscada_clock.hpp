// Step 2 of Muscada: how far the clock v must advance to pay for a round.
//
// With w the weights played, d the losses less the hint, g_k = s_k eta_k and
// w'_k = w_k exp(-eta_k (d_k + c) - g_k^2 dv), the potential rises by the minimum over c of
//
//   F(c, dv) = sum_k w_k (d_k + c) + (w'_k - w_k) / eta_k.
//
// F is convex, and its minimum, which lies where the w' sum to 1, falls as dv grows. One pass
// gathers a Taylor series of F in both variables, whose root is usually the answer.
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <optional>
#include <stdexcept>

#include "numerics/normaliser.hpp"

namespace hedgerow::muscada_clock {

// Row j of the series holds the terms in dv^j and c^0 ... c^(row_terms[j] - 1). A guess is further
// off in eta c than in g^2 dv, hence the triangle.
inline constexpr std::array<std::size_t, 5> row_terms{normaliser::order + 1, 7, 5, 3, 2};
inline constexpr std::size_t rows = row_terms.size();
inline constexpr double dv_tolerance = 5e-11;

// A trial point. It holds lambda + c rather than c, so that a small expert who returns from
// underflow has its weight computed at its own scale.
struct Point {
  Shift shift;
  double dv = 0;
};

// What one pass reports at a trial point.
struct Sums {
  double mass = 0;      // sum w
  double paid = 0;      // sum w l
  double surprise = 0;  // sum w d
  double change = 0;    // sum (w' - w) / eta
  // moment[j][i] = sum w' eta^(i - 1) g^(2 j); [0][0] is not needed.
  std::array<std::array<double, row_terms[0]>, rows> moment{};
  double reach = infinity;  // as in normaliser::Moments, for w'
  double max_g2 = 0;
  bool admitted = true;  // Whether every loss is within its scale.

  void merge(const Sums& other) {
    mass += other.mass;
    paid += other.paid;
    surprise += other.surprise;
    change += other.change;
    for (std::size_t j = 0; j < rows; ++j) {
      for (std::size_t i = 0; i < row_terms[j]; ++i) moment[j][i] += other.moment[j][i];
    }
    reach = std::min(reach, other.reach);
    max_g2 = std::max(max_g2, other.max_g2);
    admitted &= other.admitted;
  }
};

// The series about a trial point, in x = -(change of c) and y = -(change of dv).
class Series {
 public:
  struct Root {
    double x, y;
    double dv_error;    // bounds what the dropped terms do to dv
    double mass_error;  // and to the sum of the w'
  };

  Series(const Sums& sums, double rise) : sums_(sums), rise_(rise) {}

  // Newton's method on F = dF/dx = 0. No root is given outside the range where the series holds.
  std::optional<Root> root() const {
    const double total = sums_.moment[0][1];
    if (!(total > 0.25 && total < 4)) return std::nullopt;
    double x = 0;
    double y = 0;
    for (int iteration = 0; iteration < 10; ++iteration) {
      const double f = rise_ - sums_.mass * x + derivative<0, 0>(x, y);
      const double fx = derivative<1, 0>(x, y) - sums_.mass;
      const double fy = derivative<0, 1>(x, y);
      const double fxx = derivative<2, 0>(x, y);
      const double fxy = derivative<1, 1>(x, y);
      if (!(fxx > 0 && fy > 0)) return std::nullopt;
      const double to_minimum = -fx / fxx;
      const double gain = -0.5 * fx * to_minimum;
      const double dy = (gain - f) / fy;
      x += to_minimum - dy * (fxy / fxx);
      y += dy;
      if (std::abs(dy) < 1e-6 && std::abs(fx) < 1e-6 && gain < 1e-7 * fy) return bounded(x, y, fy);
    }
    return std::nullopt;
  }

 private:
  template <std::size_t InX, std::size_t InY, std::size_t Row = InY>
  double derivative(double x, double y) const {
    if constexpr (Row == rows) {
      return 0;
    } else {
      constexpr double next = 1.0 / (Row - InY + 1);
      return normaliser::taylor<row_terms[Row] - InX>(sums_.moment[Row].data() + InX, x) +
             next * y * derivative<InX, InY, Row + 1>(x, y);
    }
  }

  // Lagrange's remainder. The first moment dropped from a row is at most max_g2 times the one
  // above.
  std::optional<Root> bounded(double x, double y, double slope) const {
    using normaliser::inverse_factorial;
    if (!(x <= sums_.reach && std::abs(y) * sums_.max_g2 <= 0.5)) return std::nullopt;
    std::array<double, row_terms[0]> x_term{1.0};
    for (std::size_t i = 1; i < x_term.size(); ++i) x_term[i] = x_term[i - 1] * std::abs(x);
    for (std::size_t i = 2; i < x_term.size(); ++i) x_term[i] *= inverse_factorial[i];

    const auto& moment = sums_.moment;
    constexpr std::size_t last = row_terms[0] - 1;
    double value = moment[0][last] * x_term[last];
    double gradient = moment[0][last] * x_term[last - 1];
    double y_power = sums_.max_g2;
    for (std::size_t j = 1; j < rows; ++j) {
      y_power *= std::abs(y);
      const double dropped = moment[j - 1][row_terms[j]] * y_power * inverse_factorial[j];
      value += dropped * x_term[row_terms[j]];
      gradient += dropped * x_term[row_terms[j] - 1];
    }
    y_power *= std::abs(y) * inverse_factorial[rows];
    value += moment[rows - 1][0] * y_power;
    gradient += moment[rows - 1][1] * y_power;
    const double growth = normaliser::growth(x, sums_.reach) * (1 + 2 * std::abs(y) * sums_.max_g2);
    return Root{x, y, growth * value / slope, growth * gradient};
  }

  const Sums& sums_;
  double rise_;
};

struct Solution {
  Point point;
  bool smooth;  // found by the series alone, so it says something about the next round
};

// The dv at which the potential does not rise, to 1e-10 of max(dv, 1), and the shift that goes with
// it. `played` is the round's lambda, `v` the clock and `sums` the pass at `guess`.
// `pass(Point) -> Sums` makes another, and `normalise(Point) -> Shift` minimises over c.
template <class Pass, class Normalise>
Solution solve(Shift played, double v, Point guess, Sums sums, Pass&& pass, Normalise&& normalise) {
  constexpr int max_series_steps = 4;
  // After a wrong hint F falls by a factor e a step, over as many decades as the scales span.
  constexpr int max_passes = 300;
  bool smooth = true;
  bool at_minimum = false;
  for (int passes = 0; passes < max_passes; ++passes) {
    const double linear = sums.surprise + sums.mass * guess.shift.minus(played);
    const double rise = linear + sums.change;
    const double tolerance = dv_tolerance * std::max(guess.dv, 1.0);
    const auto root = Series(sums, rise).root();
    if (root) {
      const Point point{guess.shift.moved(-root->x), std::max(guess.dv - root->y, 0.0)};
      // Missing the minimum over c by e in the sum costs at most 4 e^2 / g^2 in dv.
      const double missed = 4 * root->mass_error * root->mass_error * (4 + 2 * v);
      if (root->dv_error + missed <= tolerance) return {point, smooth};
      if (passes < max_series_steps && root->mass_error < 0.1) {
        guess = point;
        at_minimum = false;
        sums = pass(guess);
        continue;
      }
    }
    if (at_minimum) {
      // Newton's method on a convex function: after one step it climbs to the root from the left.
      const double rounding = 4 * DBL_EPSILON * (std::abs(linear) + std::abs(sums.change));
      if (std::abs(rise) <= rounding) return {guess, false};
      const double dv = std::max(guess.dv + rise / sums.moment[1][0], 0.0);
      if (std::abs(dv - guess.dv) <= 0.01 * tolerance) return {{guess.shift, dv}, false};
      guess.dv = dv;
    }
    guess.shift = normalise(guess);
    at_minimum = true;
    smooth = false;
    sums = pass(guess);
  }
  throw std::runtime_error("Muscada: the clock step did not converge");
}

}  // namespace hedgerow::muscada_clock
