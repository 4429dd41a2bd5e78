#include "forecasting/least_squares.hpp"

namespace hedgerow::forecasting {
namespace {

using namespace simd;

// The pull towards equal weights, in rounds of the mixture's squared error.
constexpr double ridge_rounds = 1.5;

// Below 2, the step never moves two sets of weights apart, so rounding errors cannot grow.
constexpr double boldness = 1.9;

}  // namespace

LeastSquares::LeastSquares(std::size_t experts, double memory) : memory_(memory) {
  lay_out(experts, nullptr, 0, 0);
  std::fill_n(weights_.data(), experts, 1 / static_cast<double>(experts));
}

// Makes room for `experts`, keeping the products and weights of the first `known`.
void LeastSquares::lay_out(std::size_t experts, const double* products, std::size_t known,
                           std::size_t stride) {
  const std::size_t width = padded(experts);
  Buffer<> moved(experts * width, 0), diagonal(width, 0), weights(width, 0), real(width, 0);
  for (std::size_t k = 0; k < known; ++k) {
    std::copy_n(products + k * stride, known, &moved[k * width]);
    diagonal[k] = products[k * stride + k];
    weights[k] = weights_[k];
  }
  std::fill_n(real.data(), experts, 1);
  gradient_.resize(width);
  steps_.resize(width);
  products_.swap(moved);
  diagonal_.swap(diagonal);
  weights_.swap(weights);
  real_.swap(real);
  size_ = experts;
  stride_ = width;
}

void LeastSquares::masses(double* out) const {
  for_padded(size_, [&](std::size_t k) { store(out + k, load(&weights_[k]) + 1e-9); });
}

void LeastSquares::learn(std::span<LeastSquares> fits, const double* errors, double emphasis) {
  for (LeastSquares& fit : fits) fit.add_products(errors, emphasis);
  for (LeastSquares& fit : fits) fit.size_steps();
  for (LeastSquares& fit : fits) fit.descend();
  for (LeastSquares& fit : fits) fit.project();
}

// Also leaves products * weights in gradient_, so that the matrix is read once.
[[gnu::flatten]] void LeastSquares::add_products(const double* errors, double emphasis) {
  const double* const weights = weights_.data();
  const double memory = memory_;
  count_ = count_ * memory + 1;
  Vec own{};
  const std::size_t size = size_, stride = stride_;
  for_padded(size, [&](std::size_t k) {
    const Vec error = load(errors + k), scaled = error * emphasis * load(&real_[k]);
    double* cell = &products_[k];
    Vec even{}, odd{};
    for (std::size_t row = 0; row < size; ++row, cell += stride) {
      // The constant stops products that only fade short of the subnormal numbers.
      const Vec product = load(cell) * memory + (scaled * errors[row] + 1e-290);
      store(cell, product);
      even = std::exchange(odd, even + product * weights[row]);
    }
    store(&gradient_[k], even + odd);
    own += (even + odd) * load(weights + k);
    store(&diagonal_[k], load(&diagonal_[k]) * memory + (scaled * error + 1e-290));
  });
  own_ = sum(own);
  ridge_ = own_ * (ridge_rounds / count_);
}

// With s_k the distance of expert k's errors from the mixture's, the curvature within the simplex
// is at most diag(s_k * sum of s), by Cauchy-Schwarz. That gives each expert a safe step.
[[gnu::flatten]] void LeastSquares::size_steps() {
  if (is_idle()) return;
  const double* const gradient = gradient_.data();
  double* const steps = steps_.data();
  const double own = own_, ridge = ridge_;
  Vec total{};
  for_padded(size_, [&](std::size_t k) {
    const Vec distance =
        sqrt(max(load(&diagonal_[k]) - 2 * load(gradient + k) + own, Vec{}) + ridge);
    store(steps + k, load(&real_[k]) / distance);
    total += distance * load(&real_[k]);
  });
  length_ = boldness / sum(total);
}

[[gnu::flatten]] void LeastSquares::descend() {
  if (is_idle()) return;
  double* const weights = weights_.data();
  const double *const gradient = gradient_.data(), *const steps = steps_.data();
  const double own = own_, ridge = ridge_, length = length_;
  Vec excess{}, give{};
  for_padded(size_, [&](std::size_t k) {
    const Vec weight = load(weights + k), slope = load(gradient + k) - own + ridge * weight;
    const Vec step = load(steps + k), moved = weight - step * slope * length;
    store(weights + k, moved);
    excess += weight > 0 ? moved : Vec{};
    give += weight > 0 ? step : Vec{};
  });
  level_ = (sum(excess) - 1) / sum(give);
}

// Michelot's projection onto the simplex, in the metric of the steps. The level that any set of
// experts would need is at most the true one, so it only rises. Starting from those that had weight
// before the step, it is usually right already.
[[gnu::flatten]] void LeastSquares::project() {
  if (is_idle()) return;
  double level = level_;
  double* const weights = weights_.data();
  const double* const steps = steps_.data();
  while (true) {
    Vec excess{}, give{};
    for_padded(size_, [&](std::size_t k) {
      const Vec weight = load(weights + k), step = load(steps + k);
      const Mask above = weight > level * step;
      excess += above ? weight : Vec{};
      give += above ? step : Vec{};
    });
    const double next = (sum(excess) - 1) / sum(give);
    if (!(next > level)) break;
    level = next;
  }
  for_padded(size_, [&](std::size_t k) {
    store(weights + k, max(load(weights + k) - level * load(steps + k), Vec{}));
  });
}

// A newcomer's past errors are taken to be the mixture's. A child takes half its parent's weight.
void LeastSquares::place(std::size_t expert, std::optional<std::size_t> parent) {
  Buffer<> blend(size_, 0);
  if (parent)
    blend[*parent] = 1;
  else
    std::copy_n(weights_.data(), size_, blend.data());
  Buffer<> column(size_ + 1, 0);
  double own = 0;
  for (std::size_t i = 0; i < size_; ++i) {
    for (std::size_t j = 0; j < size_; ++j) column[i] += products_[i * stride_ + j] * blend[j];
    own += column[i] * blend[i];
  }
  column[expert] = own;
  if (expert == size_) lay_out(size_ + 1, products_.data(), size_, stride_);
  for (std::size_t k = 0; k < size_; ++k) {
    products_[k * stride_ + expert] = products_[expert * stride_ + k] = column[k];
  }
  diagonal_[expert] = own;
  if (parent) weights_[expert] = weights_[*parent] = (weights_[expert] + weights_[*parent]) / 2;
}

// Saved without padding, which depends on the instruction set.
void LeastSquares::archive(Archive& archive, std::size_t experts) {
  Buffer<> products(size_ * size_), weights(size_);
  for (std::size_t k = 0; k < size_; ++k) {
    std::copy_n(&products_[k * stride_], size_, &products[k * size_]);
    weights[k] = weights_[k];
  }
  archive.field("products", products, experts * experts);
  archive.field("weights", weights, experts);
  archive.field("count", count_);
  if (!archive.loading()) return;
  weights_.swap(weights);
  lay_out(experts, products.data(), experts, experts);
}

}  // namespace hedgerow::forecasting
