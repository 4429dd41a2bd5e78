#include "learners/queries.hpp"

#include <functional>
#include <numeric>

#include "learners/loss_range.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

// `sample` and `top` note one number for each block, then look only inside the blocks that matter.
constexpr std::size_t block_size = 256;

// Calls note(block, masses, count) for every block, and returns the total mass.
template <class Note>
double survey(Learner& learner, const Note& note) {
  learner.prepare_masses();
  const auto visit = [&](std::size_t first, std::size_t count) {
    alignas(64) double masses[chunk_size];
    learner.masses(first, count, masses);
    for (std::size_t at = 0; at < count; at += block_size) {
      note((first + at) / block_size, masses + at, std::min(block_size, count - at));
    }
    return sum_of(masses, count);
  };
  return reduce_chunks(learner.size(), visit, std::plus<>());
}

std::size_t block_masses(const Learner& learner, std::size_t block, double* out) {
  const std::size_t count = std::min(block_size, learner.size() - block * block_size);
  learner.masses(block * block_size, count, out);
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

void write_weights(Learner& learner, double* out) {
  learner.prepare_masses();
  const auto write = [&](std::size_t first, std::size_t count) {
    learner.masses(first, count, out + first);
    return sum_of(out + first, count);
  };
  const double total = reduce_chunks(learner.size(), write, std::plus<>());
  for_chunks(learner.size(), [out, total](std::size_t first, std::size_t count) {
    for (std::size_t i = first; i < first + count; ++i) out[i] /= total;
  });
}

double mix(Learner& learner, const Values& forecasts) {
  check_length("forecasts", forecasts.size, learner.size());
  learner.prepare_masses();
  struct Sums {
    double mass, weighted;
    Extent extent;
  };
  const auto weigh = [&](std::size_t first, std::size_t count) {
    return forecasts.slice(first, count).visit([&](const auto* chunk) {
      simd::Vec mass{}, weighted{};
      ExtentTracker tracker;
      // Block by block, so that the forecasts arrive from memory while the masses are computed.
      for (std::size_t done = 0; done < count; done += block_size) {
        const std::size_t length = std::min(block_size, count - done);
        for (std::size_t i = 0; i < length; i += 8) __builtin_prefetch(chunk + done + i);
        alignas(64) double masses[block_size];
        learner.masses(first + done, length, masses);
        simd::for_vectors(length, [&](auto at) {
          const simd::Vec forecast = at.load(chunk + done, chunk[0]);
          tracker.see(forecast);
          mass += at.load(masses);
          weighted += at.load(masses) * forecast;
        });
      }
      return Sums{simd::sum(mass), simd::sum(weighted), tracker.extent()};
    });
  };
  const Sums sums = reduce_chunks(learner.size(), weigh, [](const Sums& a, const Sums& b) {
    return Sums{a.mass + b.mass, a.weighted + b.weighted, a.extent.merged(b.extent)};
  });
  try {
    if (const LossRange finite; !finite.admits(sums.extent)) finite.refuse(forecasts);
  } catch (const BadValue& error) {
    throw BadValue("forecast", error.expert, error.value, error.wanted);
  }
  // Experts who all agree get their own answer, not one a rounding away.
  return std::clamp(sums.weighted / sums.mass, sums.extent.lowest, sums.extent.highest);
}

void sample(Learner& learner, std::span<const double> draws, std::int64_t* ids) {
  const std::size_t blocks = pieces(learner.size(), block_size);
  Buffer<> totals(blocks);
  survey(learner, [&](std::size_t block, const double* masses, std::size_t count) {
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
    const std::size_t count = block_masses(learner, block, running);
    std::partial_sum(running, running + count, running);
    const double before = block ? totals[block - 1] : 0;
    for (std::size_t at = starts[block]; at < starts[block + 1]; ++at) {
      const std::size_t offset = locate(running, count, draws[order[at]] * total - before);
      ids[order[at]] = static_cast<std::int64_t>(block * block_size + offset);
    }
  });
}

void top(Learner& learner, std::size_t count, std::int64_t* ids, double* weights) {
  if (count == 0) return;
  Buffer<Ranked> blocks(pieces(learner.size(), block_size));
  const double total = survey(learner, [&](std::size_t block, const double* masses, std::size_t n) {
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
    const std::size_t length = block_masses(learner, block, masses);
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
