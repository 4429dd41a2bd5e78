// A payoff matrix in compressed sparse rows, read in place.
#include "games/payoffs.hpp"

namespace hedgerow::games {
namespace {

class SparsePayoffs final : public Payoffs {
 public:
  SparsePayoffs(const SparseMatrix& matrix, double sign)
      : Payoffs(matrix.shape),
        values_(matrix.values),
        columns_(matrix.indices),
        starts_(matrix.starts),
        sign_(sign) {}

  std::size_t stored() const { return static_cast<std::size_t>(starts_[size(rows)]); }
  std::size_t bytes() const override { return stored() * (sizeof(double) + sizeof(std::int32_t)); }

  template <class Visit>
  void for_each_in_row(std::size_t i, Visit visit) const {
    const double sign = sign_;
    for (std::int64_t k = starts_[i], end = starts_[i + 1]; k < end; ++k) {
      visit(static_cast<std::size_t>(columns_[k]), sign * values_[k]);
    }
  }

  double entry(std::size_t i, std::size_t j) const override {
    double found = 0;
    for_each_in_row(i, [&](std::size_t column, double x) { found = column == j ? x : found; });
    return found;
  }

  Extremes extremes() const override {
    Extremes out;
    Both<Indices> counts;
    for (std::size_t player : players) {
      out.low[player].assign(size(player), infinity);
      out.high[player].assign(size(player), -infinity);
      counts[player].assign(size(player), 0);
    }
    const auto include = [&](std::size_t player, std::size_t k, double x) {
      out.low[player][k] = std::min(out.low[player][k], x);
      out.high[player][k] = std::max(out.high[player][k], x);
      ++counts[player][k];
    };
    for (std::size_t i = 0; i < size(rows); ++i) {
      for_each_in_row(i, [&](std::size_t j, double x) {
        out.finite &= std::isfinite(x);
        include(rows, i, x);
        include(columns, j, x);
      });
    }
    for (std::size_t player : players) {
      for (std::size_t k = 0; k < size(player); ++k) {
        if (counts[player][k] < size(1 - player)) include(player, k, 0);
      }
    }
    return out;
  }

  double smallest_step(double centre) const override {
    double step =
        centre != 0 && stored() < size(rows) * size(columns) ? std::abs(centre) : infinity;
    for (std::size_t k = 0; k < stored(); ++k) {
      if (sign_ * values_[k] != centre) {
        step = std::min(step, std::abs(sign_ * values_[k] - centre));
      }
    }
    return step;
  }

  // Every entry counts as 0 first; each stored one then adds its difference from that.
  void multiply(const Both<Doubles>& weights, double centre, Products& out) const override {
    const double distance = std::abs(centre);
    for (std::size_t player : players) {
      out.mean[player].assign(size(player), -centre);
      out.deviation[player].assign(size(player), distance);
    }
    for (std::size_t i = 0; i < size(rows); ++i) {
      const double weight = weights[rows][i];
      double mean = 0, deviation = 0;
      for_each_in_row(i, [&](std::size_t j, double x) {
        const double further = std::abs(x - centre) - distance;
        mean += weights[columns][j] * x;
        deviation += weights[columns][j] * further;
        out.mean[columns][j] += weight * x;
        out.deviation[columns][j] += weight * further;
      });
      out.mean[rows][i] += mean;
      out.deviation[rows][i] += deviation;
    }
    // That sum cancels, so it cannot show a deviation below the centre's rounding error.
    for (Doubles& deviations : out.deviation) {
      for (double& deviation : deviations) deviation = std::max(deviation, 1e-15 * distance);
    }
  }

  double multiply_cost(const Both<std::size_t>&) const override {
    return 1.5 * static_cast<double>(stored()) +
           10.0 * static_cast<double>(size(rows) + size(columns));
  }

  void gather(const Subgame& subgame, std::size_t i, double* out) const override {
    const std::size_t row = subgame.members[rows][i];
    const double factor = subgame.factor[rows][i] / subgame.unit;
    std::int64_t k = starts_[row];
    for (std::size_t j = 0; j < subgame.size(columns); ++j) {
      const auto column = static_cast<std::int32_t>(subgame.members[columns][j]);
      while (k < starts_[row + 1] && columns_[k] < column) ++k;
      const double x = k < starts_[row + 1] && columns_[k] == column ? sign_ * values_[k] : 0;
      out[j] = (x - subgame.shift[rows][i] - subgame.shift[columns][j]) *
               subgame.factor[columns][j] * factor;
    }
  }

  std::unique_ptr<PackedPayoffs> pack(const Subgame& subgame, Buffer<float>&) const override;

 private:
  const double* values_;
  const std::int32_t* columns_;
  const std::int64_t* starts_;
  double sign_;
};

class PackedSparse final : public PackedPayoffs {
 public:
  PackedSparse(const SparsePayoffs& payoffs, const Subgame& subgame)
      : width_(padded(subgame.size(columns))), starts_{0} {
    constexpr std::uint32_t absent = ~std::uint32_t{0};
    std::vector<std::uint32_t> position(payoffs.size(columns), absent);
    for (std::uint32_t j = 0; j < subgame.size(columns); ++j) {
      position[subgame.members[columns][j]] = j;
    }
    entries_.reserve(payoffs.stored());
    for (std::size_t i = 0; i < subgame.size(rows); ++i) {
      const double factor = subgame.factor[rows][i] / subgame.unit;
      payoffs.for_each_in_row(subgame.members[rows][i], [&](std::size_t column, double x) {
        const std::uint32_t j = position[column];
        if (j != absent) {
          entries_.push_back({j, static_cast<float>(x * subgame.factor[columns][j] * factor)});
        }
      });
      starts_.push_back(entries_.size());
    }
    // Every band has its own sums, which must stay cheap beside its entries.
    bands_ = RowBands(subgame.size(rows), 4 * entries_.size(), 2 + entries_.size() / (16 * width_));
    partial_.resize(bands_.count() * width_);
  }

  void sweep(const float* y, const float* base, const float* slope, float* dots,
             double* sums) override {
    bands_.each([&](std::size_t band, std::size_t begin, std::size_t end) {
      float* partial = &partial_[band * width_];
      std::fill_n(partial, width_, 0.0f);
      for (std::size_t i = begin; i < end; ++i) {
        float dot = 0;
        for (Entry entry : row(i)) dot += entry.value * y[entry.column];
        dots[i] = dot;
        const float weight = base[i] - slope[i] * dot;
        if (weight == 0) continue;
        for (Entry entry : row(i)) partial[entry.column] += weight * entry.value;
      }
    });
    bands_.add_up(partial_.data(), width_, sums);
  }

  void add_row(std::size_t i, double weight, double* sums) const override {
    for (Entry entry : row(i)) sums[entry.column] += weight * entry.value;
  }

  void sweep_squares(const double* column_scales, const double* floors, double* row_scales,
                     double* sums) const override {
    std::fill_n(sums, width_, 0.0);
    for (std::size_t i = 0; i + 1 < starts_.size(); ++i) {
      double total = floors[i];
      for (Entry entry : row(i)) total += column_scales[entry.column] * entry.value * entry.value;
      row_scales[i] = 1 / total;
      for (Entry entry : row(i)) sums[entry.column] += row_scales[i] * entry.value * entry.value;
    }
  }

  void rescale(const double* row_scales, const double* column_scales) override {
    for (std::size_t i = 0; i + 1 < starts_.size(); ++i) {
      for (std::size_t k = starts_[i]; k < starts_[i + 1]; ++k) {
        entries_[k].value = static_cast<float>(entries_[k].value * row_scales[i] *
                                               column_scales[entries_[k].column]);
      }
    }
  }

  double sweep_cost() const override {
    return static_cast<double>(entries_.size() + 5 * starts_.size());
  }

 private:
  struct Entry {
    std::uint32_t column;
    float value;
  };

  std::span<const Entry> row(std::size_t i) const {
    return {entries_.data() + starts_[i], entries_.data() + starts_[i + 1]};
  }

  std::size_t width_;
  Indices starts_;
  std::vector<Entry> entries_;
  RowBands bands_{1, 1};
  std::vector<float> partial_;
};

std::unique_ptr<PackedPayoffs> SparsePayoffs::pack(const Subgame& subgame, Buffer<float>&) const {
  return std::make_unique<PackedSparse>(*this, subgame);
}

}  // namespace

std::unique_ptr<Payoffs> payoffs_of(const SparseMatrix& matrix, double sign) {
  return std::make_unique<SparsePayoffs>(matrix, sign);
}

}  // namespace hedgerow::games
