#include "learners/queries.hpp"

#include <functional>
#include <numeric>

#include "learners/masses.hpp"
#include "numerics/log_sum_exp.hpp"
#include "numerics/padding.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

// `sample` and `top` note one number for each block, then look only inside the blocks that matter.
constexpr std::size_t block_size = 256;

Masses masses_among(Learner& learner, const Values* awake) {
  if (awake) check_awake(*awake, learner.size());
  return Masses(learner, awake);
}

// Calls note(block, masses, count) for every block, and returns the total mass.
template <class Note>
double survey(Masses& all, const Note& note) {
  const auto visit = [&](std::size_t first, std::size_t count) {
    alignas(64) double masses[chunk_size];
    all.write(first, count, masses);
    for (std::size_t at = 0; at < count; at += block_size) {
      note((first + at) / block_size, masses + at, std::min(block_size, count - at));
    }
    return sum_of(masses, count);
  };
  return all.total([&] { return reduce_chunks(all.size(), visit, std::plus<>(), all.cost()); });
}

std::size_t block_masses(const Masses& all, std::size_t block, double* out) {
  const std::size_t count = std::min(block_size, all.size() - block * block_size);
  all.write(block * block_size, count, out);
  return count;
}

// The first running total above `target`. Rounding never selects an entry of no mass.
std::size_t locate(const double* totals, std::size_t count, double target) {
  const double last = totals[count - 1];
  if (!(target < last)) target = std::nextafter(last, -infinity);
  const double* low = totals;
  for (; count > 1; count -= count / 2) {  // No branches: draws are random.
    low += static_cast<std::size_t>(low[count / 2 - 1] <= target) * (count / 2);
  }
  return static_cast<std::size_t>(low - totals);
}

struct Ranked {
  double mass;
  std::size_t id;

  bool operator<(const Ranked& other) const {
    return mass > other.mass || (mass == other.mass && id < other.id);
  }
};

// Drops all but the best `count`, and returns the worst of those.
Ranked keep_best(Buffer<Ranked>& entries, std::size_t count) {
  std::nth_element(entries.begin(), entries.begin() + count - 1, entries.end());
  entries.resize(count);
  return entries[count - 1];
}

}  // namespace

void write_weights(Learner& learner, double* out, const Values* awake) {
  Masses all = masses_among(learner, awake);
  const auto write = [&](std::size_t first, std::size_t count) {
    // `out` has no room past its end, so the last few go by way of a whole vector.
    const std::size_t rest = count % simd::lanes, whole = count - rest;
    double last[simd::lanes];
    if (whole) all.write(first, whole, out + first);
    if (rest) all.write(first + whole, rest, last);
    std::copy_n(last, rest, out + first + whole);
    return sum_of(out + first, count);
  };
  const double total = all.total([&] { return reduce_chunks(all.size(), write, std::plus<>()); });
  for_chunks(all.size(), [out, total](std::size_t first, std::size_t count) {
    for (std::size_t i = first; i < first + count; ++i) out[i] /= total;
  });
}

void write_log_weights(Learner& learner, double* out) {
  const Masses all(learner);
  Buffer<> depths(padded(all.size())), shares(padded(all.size()));
  double rate = 1;
  for (std::size_t first = 0; first < all.size(); first += chunk_size) {
    const std::size_t count = std::min(chunk_size, all.size() - first);
    rate = learner.depths(first, count, &depths[first]);
    std::memmove(&shares[first], all.shares(first, count, &shares[first]), count * sizeof(double));
  }
  if (least_of(depths.data(), shares.data(), all.size()) == infinity) std::ranges::fill(depths, 0);
  write_log_shares(depths.data(), shares.data(), all.size(), rate, out);
}

void weights_of(Learner& learner, Ids ids, double* out, const Values* awake) {
  check_ids("ids", ids, learner.size());
  Masses all = masses_among(learner, awake);
  const double total = survey(all, [](auto...) {});
  const auto look_up = [&](std::size_t first, std::size_t count) {
    for (std::size_t k = first; k < first + count; ++k) {
      double mass[simd::lanes];
      all.write(static_cast<std::size_t>(ids[k]), 1, mass);
      out[k] = mass[0] / total;
    }
  };
  for_chunks(ids.size(), look_up, 16);
}

double mix(Learner& learner, const Values& forecasts, const Values* awake, Interval within) {
  check_length("forecasts", forecasts.size, learner.size());
  Masses all = masses_among(learner, awake);
  if (within) return all.weigh(forecasts, Within{within->first, within->second}).mean();
  const Payment payment = all.weigh(forecasts);
  if (!LossRange().admits(payment.values)) all.check_finite("forecast", forecasts);
  return payment.mean();
}

void sample(Learner& learner, std::span<const double> draws, std::int64_t* ids,
            const Values* awake) {
  Masses all = masses_among(learner, awake);
  const std::size_t blocks = pieces(learner.size(), block_size);
  Buffer<> totals(blocks);
  survey(all, [&](std::size_t block, const double* masses, std::size_t count) {
    totals[block] = sum_of(masses, count);
  });
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  const double total = totals[blocks - 1];

  // Group the draws by block, so that each block's masses are computed once.
  for_chunks(draws.size(), [&](std::size_t first, std::size_t count) {
    for (std::size_t k = first; k < first + count; ++k) {
      ids[k] = static_cast<std::int64_t>(locate(totals.data(), blocks, draws[k] * total));
    }
  });
  Buffer<std::size_t> starts(blocks + 1, 0), order(draws.size());
  for (std::size_t k = 0; k < draws.size(); ++k) ++starts[ids[k]];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::size_t k = draws.size(); k-- > 0;) order[--starts[ids[k]]] = k;

  parallel_for(blocks, 64 * draws.size(), [&](std::size_t block) {
    if (starts[block] == starts[block + 1]) return;
    alignas(64) double running[block_size];
    const std::size_t count = block_masses(all, block, running);
    std::partial_sum(running, running + count, running);
    const double before = block ? totals[block - 1] : 0;
    for (std::size_t at = starts[block]; at < starts[block + 1]; ++at) {
      const std::size_t offset = locate(running, count, draws[order[at]] * total - before);
      ids[order[at]] = static_cast<std::int64_t>(block * block_size + offset);
    }
  });
}

void top(Learner& learner, std::size_t count, std::int64_t* ids, double* weights,
         const Values* awake) {
  Masses all = masses_among(learner, awake);
  if (count == 0) return;
  Buffer<Ranked> blocks(pieces(learner.size(), block_size));
  const double total = survey(all, [&](std::size_t block, const double* masses, std::size_t n) {
    blocks[block] = {greatest_of(masses, n), block * block_size + n};
  });

  // The heaviest experts lie in the `count` blocks with the heaviest members.
  Ranked bar{-infinity, 0};
  if (count <= blocks.size()) bar = keep_best(blocks, count);
  Buffer<Ranked> best;
  const std::size_t room = 2 * count + 16;
  best.reserve(std::min(learner.size(), room));
  for (const Ranked& heaviest : blocks) {
    const std::size_t block = (heaviest.id - 1) / block_size;
    alignas(64) double masses[block_size];
    const std::size_t length = block_masses(all, block, masses);
    for (std::size_t i = 0; i < length; ++i) {
      if (masses[i] < bar.mass) continue;
      if (const Ranked entry{masses[i], block * block_size + i}; entry < bar) best.push_back(entry);
      if (best.size() == room) bar = keep_best(best, count);
    }
  }
  keep_best(best, count);
  std::sort(best.begin(), best.end());
  for (std::size_t k = 0; k < count; ++k) {
    ids[k] = static_cast<std::int64_t>(best[k].id);
    weights[k] = best[k].mass / total;
  }
}

}  // namespace hedgerow
