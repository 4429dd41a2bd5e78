// L D L' factors of a sparse symmetric matrix whose diagonal keeps changing.
#pragma once

#include "games/minimum_degree.hpp"
#include "games/outer_products.hpp"

namespace hedgerow::games {

struct Link {
  std::uint32_t a, b;
  double value;  // Entries (a, b) and (b, a).
};

// The links ascend by `a`, then by `b`, and every `a` is below every `b`.
inline std::vector<Nodes> neighbours_of(const std::vector<Link>& links, std::size_t nodes) {
  std::vector<Nodes> neighbours(nodes);
  for (const Link& link : links) {
    neighbours[link.a].push_back(link.b);
    neighbours[link.b].push_back(link.a);
  }
  return neighbours;
}

// The matrix must be quasi-definite: positive definite on the nodes with a positive diagonal, and
// negative definite on the rest. Then every order of pivots works, and the pivots keep those signs.
// The first columns of L are sparse; the rest are a dense block.
class SparseLdl {
 public:
  // The last `border` nodes are not in the ordering's graph, and may be linked to any other.
  SparseLdl(const MinimumDegree& ordering, std::size_t border, const std::vector<Link>& links)
      : size_(ordering.size() + border),
        sparse_(ordering.order().size()),
        dense_(size_ - sparse_),
        node_at_(ordering.order()),
        links_(size_),
        users_(size_),
        pivots_(size_),
        work_(padded(size_) + 32, 0.0),
        gathered_(padded(dense_) + padded(size_)),
        stride_(stride_for(dense_)),
        block_(padded(dense_) * stride_),
        multipliers_(batch * stride_) {
    Nodes rank(size_, none);
    for (std::uint32_t j = 0; j < sparse_; ++j) rank[node_at_[j]] = j;
    for (std::uint32_t node = 0; node < size_; ++node) {
      if (rank[node] != none) continue;
      rank[node] = static_cast<std::uint32_t>(node_at_.size());
      node_at_.push_back(node);
    }
    for (const Link& link : links) {
      const auto [first, second] = std::minmax(rank[link.a], rank[link.b]);
      links_[first].push_back({first, second, link.value});
    }
    lay_out_columns(ordering, rank);
  }

  // `between` is called often, with the rough nanoseconds since; false abandons the factors.
  bool factor(const Doubles& diagonal, FunctionRef<bool(double)> between) {
    for (std::size_t j = 0; j < size_; ++j) {
      const double work = assemble_column(j, diagonal[node_at_[j]]);
      if (j < sparse_) {
        pivots_[j] = guarded(std::exchange(work_[j], 0.0), diagonal[node_at_[j]]);
        for (std::size_t at = starts_[j]; at < starts_[j + 1]; ++at) {
          values_[at] = std::exchange(work_[indices_[at]], 0.0) / pivots_[j];
        }
      } else {
        const std::size_t from = aligned(j - sparse_);
        std::copy_n(&work_[sparse_ + from], padded(dense_) - from, block_row(j - sparse_) + from);
        std::fill_n(&work_[j], size_ - j, 0.0);
      }
      if (!between(work)) return false;
    }
    std::fill(block_row(dense_), block_row(padded(dense_)), 0.0);
    for (std::size_t first = 0; first < dense_; first += batch) {
      eliminate_batch(first, diagonal);
      if (!between(static_cast<double>((dense_ - first) * (dense_ - first)) / 3)) return false;
    }
    return true;
  }

  void solve(Doubles& vector) {
    double* x = work_.data();
    for (std::size_t j = 0; j < size_; ++j) x[j] = vector[node_at_[j]];
    for (std::size_t j = 0; j < sparse_; ++j) {
      const double known = x[j];
      for (std::size_t at = starts_[j]; at < starts_[j + 1]; ++at) {
        x[indices_[at]] -= values_[at] * known;
      }
      x[j] = known / pivots_[j];
    }
    for (std::size_t j = sparse_; j < size_; ++j) {
      const double known = x[j] /= pivots_[j];
      const std::span<const double> row = beyond_diagonal(j);
      for (std::size_t i = 0; i < row.size(); ++i) x[j + 1 + i] -= row[i] * known;
    }
    for (std::size_t j = size_; j-- > sparse_;) {
      x[j] -= dot(beyond_diagonal(j), {x + j + 1, size_ - j - 1}) / pivots_[j];
    }
    for (std::size_t j = sparse_; j-- > 0;) {
      double total = x[j];
      for (std::size_t at = starts_[j]; at < starts_[j + 1]; ++at) {
        total -= values_[at] * x[indices_[at]];
      }
      x[j] = total;
    }
    for (std::size_t j = 0; j < size_; ++j) vector[node_at_[j]] = std::exchange(x[j], 0.0);
  }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  // Consecutive columns with an entry in some row, and the same `length` rows from there down.
  struct Run {
    std::uint32_t first, last, length;
  };

  void lay_out_columns(const MinimumDegree& ordering, const Nodes& rank) {
    starts_.push_back(0);
    for (std::uint32_t j = 0; j < sparse_; ++j) {
      for (std::uint32_t node : ordering.neighbours(node_at_[j])) indices_.push_back(rank[node]);
      std::sort(indices_.begin() + static_cast<std::ptrdiff_t>(starts_[j]), indices_.end());
      for (std::size_t node = ordering.size(); node < size_; ++node) indices_.push_back(rank[node]);
      starts_.push_back(indices_.size());
      const bool continues = j > 0 && indices_[starts_[j - 1]] == j &&
                             starts_[j] - starts_[j - 1] == starts_[j + 1] - starts_[j] + 1;
      for (std::size_t at = starts_[j]; at < starts_[j + 1]; ++at) {
        std::vector<Run>& runs = users_[indices_[at]];
        if (continues) {
          runs.back().last = j;
        } else {
          runs.push_back({j, j, static_cast<std::uint32_t>(starts_[j + 1] - at)});
        }
      }
    }
    values_.resize(indices_.size() + lanes);  // Runs are read in whole vectors.
  }

  // Puts column j, less what the sparse columns before it take away, in `work_`.
  double assemble_column(std::size_t j, double diagonal) {
    double cost = 20;
    work_[j] = diagonal;
    for (const Link& link : links_[j]) work_[link.b] = link.value;
    for (const auto [first, last, length] : users_[j]) {
      const double* total = &values_[starts_[first + 1] - length];
      double weight = total[0] * pivots_[first];
      if (last > first) {
        for (std::size_t i = 0; i < length; i += lanes) {
          store(&gathered_[i], weight * load(total + i));
        }
        for (std::size_t k = first + 1; k <= last; ++k) {
          const double* tail = &values_[starts_[k + 1] - length];
          weight = tail[0] * pivots_[k];
          for (std::size_t i = 0; i < length; i += lanes) {
            store(&gathered_[i], load(&gathered_[i]) + weight * load(tail + i));
          }
        }
        total = gathered_.data();
        weight = 1;
      }
      const std::uint32_t* targets = &indices_[starts_[first + 1] - length];
      for (std::size_t i = 0; i < length; ++i) work_[targets[i]] -= weight * total[i];
      cost += length * (0.8 + 0.2 * (last - first));
    }
    return cost;
  }

  // The block's row j becomes column j of L D.
  void eliminate_batch(std::size_t first, const Doubles& diagonal) {
    const std::size_t width = padded(dense_), end = std::min(first + batch, dense_);

    for (std::size_t j = first; j < end; ++j) {
      const std::size_t from = aligned(j);
      double* row = block_row(j);
      subtract_multiples(row + from, width - from, j - first, {&multipliers_[j], stride_},
                         {block_row(first) + from, stride_}, row + from);
      pivots_[sparse_ + j] = guarded(row[j], diagonal[node_at_[sparse_ + j]]);
      const double inverse = 1 / pivots_[sparse_ + j];
      for (std::size_t i = from; i < width; ++i) {
        multipliers_[(j - first) * stride_ + i] = row[i] * inverse;
      }
    }
    if (end == dense_) return;
    const std::size_t left = dense_ - end;
    RowBands(left, batch * left * left / 2)
        .each([&](std::size_t, std::size_t begin, std::size_t stop) {
          for (std::size_t i = end + begin; i < end + stop; i += tile_rows) {
            const std::size_t from = aligned(i);
            subtract_outer_products({block_row(i) + from, stride_}, width - from,
                                    {&multipliers_[i], stride_},
                                    {block_row(first) + from, stride_});
          }
        });
  }

  // A pivot of the wrong sign is all rounding error. A huge one leaves its variable out of the
  // step.
  static double guarded(double pivot, double diagonal) {
    return std::signbit(pivot) == std::signbit(diagonal) && pivot != 0
               ? pivot
               : std::copysign(1e100, diagonal);
  }

  // Only the upper triangle is kept, widened to whole tiles.
  static std::size_t aligned(std::size_t column) { return column - column % padded(1); }
  double* block_row(std::size_t i) { return block_.data() + i * stride_; }
  std::span<const double> beyond_diagonal(std::size_t j) {
    return {block_row(j - sparse_) + j - sparse_ + 1, size_ - j - 1};
  }

  std::size_t size_, sparse_, dense_;
  Nodes node_at_;
  std::vector<std::vector<Link>> links_;  // Below the diagonal, by column, in the new order.
  std::vector<std::vector<Run>> users_;   // By row.
  Indices starts_;
  Nodes indices_;
  Doubles values_, pivots_;
  Buffer<> work_, gathered_;  // `work_` is all zeros between uses.
  std::size_t stride_;
  Buffer<> block_, multipliers_;
};

}  // namespace hedgerow::games
