// A dense payoff matrix, read in place.
#include "games/payoffs.hpp"

namespace hedgerow::games {
namespace {

template <class T>
class DensePayoffs final : public Payoffs {
 public:
  DensePayoffs(const Matrix& matrix, double sign)
      : Payoffs({matrix.rows, matrix.columns()}),
        matrix_(matrix),
        sign_(sign),
        bands_(matrix.rows, stored()) {}

  std::size_t stored() const { return size(rows) * size(columns); }
  std::size_t bytes() const override { return stored() * sizeof(T); }
  double entry(std::size_t i, std::size_t j) const override {
    return sign_ * static_cast<double>(row(i)[j]);
  }

  Extremes extremes() const override {
    const std::size_t m = size(rows), n = size(columns);
    Extremes out{{Doubles(m), Doubles(n, infinity)}, {Doubles(m), Doubles(n, -infinity)}};
    Buffer<> lows(bands_.count() * n, infinity), highs(bands_.count() * n, -infinity);
    Doubles poison(bands_.count());
    bands_.each([&](std::size_t band, std::size_t begin, std::size_t end) {
      poison[band] = scan_extremes(begin, end, out, &lows[band * n], &highs[band * n]);
    });
    for (std::size_t band = 0; band < bands_.count(); ++band) {
      out.finite &= poison[band] == 0;
      for (std::size_t j = 0; j < n; ++j) {
        out.low[columns][j] = std::min(out.low[columns][j], lows[band * n + j]);
        out.high[columns][j] = std::max(out.high[columns][j], highs[band * n + j]);
      }
    }
    return out;
  }

  double smallest_step(double centre) const override {
    double step = infinity;
    for (std::size_t i = 0; i < size(rows); ++i) {
      for (std::size_t j = 0; j < size(columns); ++j) {
        const double distance = std::abs(entry(i, j) - centre);
        step = distance > 0 && distance < step ? distance : step;
      }
    }
    return step;
  }

  void multiply(const Both<Doubles>& weights, double centre, Products& out) const override {
    const std::size_t n = size(columns);
    const Doubles& p = weights[rows];
    const Doubles& q = weights[columns];
    Indices support;
    for (std::size_t j = 0; j < n && worth_gathering(support.size()); ++j) {
      if (q[j] != 0) support.push_back(j);
    }
    const bool gathering = worth_gathering(support.size());
    for (std::size_t player : players) {
      out.mean[player].resize(size(player));
      out.deviation[player].resize(size(player));
    }
    const std::size_t width = padded(n);
    Buffer<> partial(2 * width * bands_.count());
    bands_.each([&](std::size_t band, std::size_t begin, std::size_t end) {
      double* means = &partial[2 * width * band];
      std::fill_n(means, 2 * width, 0.0);
      for (std::size_t i = begin; i < end; ++i) {
        RowSums sums;
        if (p[i] != 0) {
          sums = scan_row<true>(i, q.data(), centre, p[i], means, means + width);
        } else if (!gathering) {
          sums = scan_row<false>(i, q.data(), centre, 0, nullptr, nullptr);
        } else {
          for (std::size_t j : support) {
            sums.mean += q[j] * (entry(i, j) - centre);
            sums.deviation += q[j] * std::abs(entry(i, j) - centre);
          }
        }
        out.mean[rows][i] = sums.mean;
        out.deviation[rows][i] = sums.deviation;
      }
    });
    bands_.add_up(partial.data(), 2 * width, partial.data());
    std::copy_n(&partial[0], n, out.mean[columns].data());
    std::copy_n(&partial[width], n, out.deviation[columns].data());
  }

  double multiply_cost(const Both<std::size_t>& support) const override {
    const double m = size(rows), n = size(columns);
    return 0.15 * (support[rows] * n + m * std::min(n, 8.0 * support[columns])) + 5 * (m + n);
  }

  void gather(const Subgame& subgame, std::size_t i, double* out) const override {
    gather_as(subgame, i, out);
  }

  std::unique_ptr<PackedPayoffs> pack(const Subgame& subgame,
                                      Buffer<float>& storage) const override;

  template <class Out>
  void gather_as(const Subgame& subgame, std::size_t i, Out* out) const {
    const T* entries = row(subgame.members[rows][i]);
    const std::size_t* members = subgame.members[columns].data();
    const double* factors = subgame.factor[columns].data();
    const double* shifts = subgame.shift[columns].data();
    const double factor = subgame.factor[rows][i] / subgame.unit, shift = subgame.shift[rows][i],
                 sign = sign_;
    for (std::size_t j = 0, n = subgame.size(columns); j < n; ++j) {
      const double centred = sign * static_cast<double>(entries[members[j]]) - shift - shifts[j];
      out[j] = static_cast<Out>(centred * factors[j] * factor);
    }
  }

 private:
  struct RowSums {
    double mean = 0, deviation = 0;
  };

  const T* row(std::size_t i) const { return reinterpret_cast<const T*>(matrix_.row(i).data); }
  bool worth_gathering(std::size_t support) const { return 8 * support < size(columns); }

  // Returns NaN if an entry is not finite, else 0.
  [[gnu::flatten]] double scan_extremes(std::size_t begin, std::size_t end, Extremes& out,
                                        double* lows, double* highs) const {
    const double sign = sign_;
    Vec poison{};
    for (std::size_t i = begin; i < end; ++i) {
      const T* entries = row(i);
      Vec low = splat(infinity), high = -low, zeros{};
      for_vectors(size(columns), [&](auto at) {
        const Vec x = sign * at.load(entries, entries[0]);
        zeros += x - x;
        low = min(low, x);
        high = max(high, x);
        at.store(lows, min(at.load(lows), x));
        at.store(highs, max(at.load(highs), x));
      });
      poison += zeros;
      out.low[rows][i] = least(low);
      out.high[rows][i] = greatest(high);
    }
    return sum(poison);
  }

  // Row i against q. If it is played, it is also added to the columns' padded sums.
  template <bool played>
  [[gnu::flatten]] RowSums scan_row(std::size_t i, const double* q, double centre, double weight,
                                    double* means, double* deviations) const {
    const T* entries = row(i);
    const double sign = sign_;
    Vec mean{}, deviation{};
    for_vectors(size(columns), [&](auto at) {
      const Vec x = sign * at.load(entries) - centre;
      mean += at.load(q) * x;
      deviation += at.load(q) * abs(x);
      if constexpr (played) {
        store(means + at.index, load(means + at.index) + weight * x);
        store(deviations + at.index, load(deviations + at.index) + weight * abs(x));
      }
    });
    return {sum(mean), sum(deviation)};
  }

  Matrix matrix_;
  double sign_;
  RowBands bands_;
};

// Twice as many lanes as Vec.
using Floats = float __attribute__((vector_size(sizeof(Vec))));

HEDGEROW_INLINE Floats load_floats(const float* from) {
  Floats v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

HEDGEROW_INLINE float sum_floats(Floats v) {
  float parts[2 * lanes];
  std::memcpy(parts, &v, sizeof v);
  return static_cast<float>(sum(load(parts) + load(parts + lanes)));
}

class PackedDense final : public PackedPayoffs {
 public:
  template <class T>
  PackedDense(const DensePayoffs<T>& payoffs, const Subgame& subgame, Buffer<float>& storage)
      : rows_(pieces(subgame.size(rows), group) * group),
        width_(padded(subgame.size(columns))),
        bands_(rows_, rows_ * width_),
        entries_(storage),
        partial_(bands_.count() * width_) {
    if (storage.size() < rows_ * width_) {
      storage = {};  // First, so that there is never a second copy.
      storage.resize(rows_ * width_);
    }
    bands_.each([&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        float* row = &entries_[i * width_];
        const bool real = i < subgame.size(rows);
        if (real) payoffs.gather_as(subgame, i, row);
        std::fill(row + (real ? subgame.size(columns) : 0), row + width_, 0.0f);
      }
    });
  }

  void sweep(const float* y, const float* base, const float* slope, float* dots,
             double* sums) override {
    bands_.each([&](std::size_t band, std::size_t begin, std::size_t end) {
      const std::size_t width = width_;
      float* partial = &partial_[band * width];
      std::fill_n(partial, width, 0.0f);
      // Each group of rows is added to the sums, from cache, while the next streams in.
      float weight[group] = {};
      const float* previous = &entries_[begin * width];
      for (std::size_t i = begin; i <= end; i += group) {
        const float* current = i < end ? &entries_[i * width] : previous;
        Floats dot[group] = {};
        for (std::size_t j = 0; j < width; j += 2 * lanes) {
          const Floats ys = load_floats(y + j);
          Floats total = load_floats(partial + j);
#pragma GCC unroll 4
          for (std::size_t k = 0; k < group; ++k) {
            dot[k] += load_floats(current + k * width + j) * ys;
            total += load_floats(previous + k * width + j) * weight[k];
          }
          std::memcpy(partial + j, &total, sizeof total);
        }
        if (i == end) break;
#pragma GCC unroll 4
        for (std::size_t k = 0; k < group; ++k) {
          dots[i + k] = sum_floats(dot[k]);
          weight[k] = base[i + k] - slope[i + k] * dots[i + k];
        }
        previous = current;
      }
    });
    bands_.add_up(partial_.data(), width_, sums);
  }

  void add_row(std::size_t row, double weight, double* sums) const override {
    const float* entries = &entries_[row * width_];
    for (std::size_t j = 0; j < width_; j += lanes) {
      store(sums + j, load(sums + j) + weight * load(entries + j));
    }
  }

  void sweep_squares(const double* column_scales, const double* floors, double* row_scales,
                     double* sums) const override {
    Doubles partial(bands_.count() * width_);
    bands_.each([&](std::size_t band, std::size_t begin, std::size_t end) {
      const std::size_t width = width_;
      double* own = &partial[band * width];
      for (std::size_t i = begin; i < end; ++i) {
        const float* row = &entries_[i * width];
        const auto square = [row](std::size_t j) { return load(row + j) * load(row + j); };
        Vec even{}, odd{};
        for (std::size_t j = 0; j < width; j += 2 * lanes) {
          even += square(j) * load(column_scales + j);
          odd += square(j + lanes) * load(column_scales + j + lanes);
        }
        const double weight = row_scales[i] = 1 / (sum(even + odd) + floors[i]);
        for (std::size_t j = 0; j < width; j += lanes) {
          store(own + j, load(own + j) + weight * square(j));
        }
      }
    });
    bands_.add_up(partial.data(), width_, sums);
  }

  void rescale(const double* row_scales, const double* column_scales) override {
    bands_.each([&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        float* row = &entries_[i * width_];
        const double factor = row_scales[i];
        for (std::size_t j = 0, width = width_; j < width; j += lanes) {
          store_narrow(row + j, load(row + j) * load(column_scales + j) * factor);
        }
      }
    });
  }

  double sweep_cost() const override { return 0.04 * static_cast<double>(rows_ * width_); }

 private:
  static constexpr std::size_t group = RowBands::group;
  std::size_t rows_, width_;
  RowBands bands_;
  Buffer<float>& entries_;
  Buffer<float> partial_;
};

template <class T>
std::unique_ptr<PackedPayoffs> DensePayoffs<T>::pack(const Subgame& subgame,
                                                     Buffer<float>& storage) const {
  return std::make_unique<PackedDense>(*this, subgame, storage);
}

}  // namespace

std::unique_ptr<Payoffs> payoffs_of(const Matrix& matrix, double sign) {
  if (matrix.first_row.element == Element::f32) {
    return std::make_unique<DensePayoffs<float>>(matrix, sign);
  }
  return std::make_unique<DensePayoffs<double>>(matrix, sign);
}

}  // namespace hedgerow::games
