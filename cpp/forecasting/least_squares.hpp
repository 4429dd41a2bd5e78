#pragma once

#include <span>

#include "forecasting/row.hpp"

namespace hedgerow::forecasting {

// Follows the convex weights with the least recent squared error. It keeps the fading products of
// the experts' errors, and takes one projected gradient step a round. Unlike weights from each
// expert's own record, these make use of errors that cancel. A round costs N^2.
class LeastSquares {
 public:
  LeastSquares(std::size_t experts, double memory);

  // A little above 0 for everyone, in case only experts without weight are awake.
  void masses(double* out) const;

  // The round's squared errors count `emphasis` times. The fits take each stage in turn, so that
  // the processor works on one while another waits for its divisions.
  static void learn(std::span<LeastSquares> fits, const double* errors, double emphasis);

  void place(std::size_t expert, std::optional<std::size_t> parent);
  void archive(Archive& archive, std::size_t experts);

 private:
  void lay_out(std::size_t experts, const double* products, std::size_t known, std::size_t stride);
  void add_products(const double* errors, double emphasis);
  bool is_idle() const { return !(own_ > 1e-250); }  // The mixture has made no error.
  void size_steps();
  void descend();
  void project();

  double memory_, count_ = 0;
  std::size_t size_ = 0, stride_ = 0;
  Buffer<> products_;                   // size_ rows of stride_.
  Buffer<> diagonal_, weights_, real_;  // `real_` is 1, and 0 in the padding.

  // Passed from stage to stage.
  Buffer<> gradient_, steps_;
  double own_ = 0, ridge_ = 0, length_ = 0, level_ = 0;
};

}  // namespace hedgerow::forecasting
