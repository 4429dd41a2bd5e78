#include "learners/masses.hpp"

#include <functional>

#include "numerics/exp.hpp"
#include "numerics/reductions.hpp"

namespace hedgerow {
namespace {

using namespace simd;

// Cheap masses are made a block at a time, so that the values arrive from memory meanwhile.
constexpr std::size_t block_size = 256;

constexpr auto unchanged = [](Vec values) { return values; };

}  // namespace

void check_awake(const Values& awake, std::size_t experts) {
  check_length("entries of awake", awake.size, experts);
  if (awake.element == Element::boolean) return;
  if (const Extent all = extent_of(awake); all.lowest >= 0 && all.highest <= 1) return;
  for (std::size_t k = 0; k < experts; ++k) {
    if (awake[k] >= 0 && awake[k] <= 1) continue;
    throw BadValue("activity", k, awake[k], "True, False or in [0, 1]");
  }
}

void Masses::refuse_all_asleep() {
  throw BadRound("every expert is asleep, retired or has a prior of 0: one must be awake");
}

const double* Masses::shares(std::size_t first, std::size_t count, double* scratch) const {
  const double* levels = awake_ ? awake_->slice(first, count).as_doubles(scratch) : nullptr;
  if (!priors_) return levels ? levels : std::fill_n(scratch, count, 1.0) - count;
  const bool held = learner_.masses_hold_priors();
  if (!levels && !held) return priors_ + first;
  for_vectors(count, [&, priors = priors_ + first](auto at) {
    const Vec level = levels ? at.load(levels) : splat(1), prior = at.load(priors);
    at.store(scratch, held ? (prior > 0 ? level : Vec{}) : level * prior);
  });
  return scratch;
}

[[gnu::flatten, gnu::noinline]] void Masses::write(std::size_t first, std::size_t count,
                                                   const double* shares, double* out) const {
  if (!least_depth_) {
    learner_.masses(first, count, out);
  } else if (const double least = *least_depth_; least < infinity) {
    const Decay decay(learner_.depths(first, count, out));
    for_vectors(count, [&](auto at) { at.store(out, decay(at.load(out) - least)); });
  } else {
    std::fill_n(out, count, 1.0);
  }
  for_vectors(count, [&, scale = scale_](auto at) {
    const Vec share = at.load(shares);
    store(out + at.index, share > 0 ? load(out + at.index) * (share * scale) : Vec{});
  });
}

void Masses::write(std::size_t first, std::size_t count, double* out) const {
  if (!selective()) return learner_.masses(first, count, out);
  alignas(64) double scratch[chunk_size];
  write(first, count, shares(first, count, scratch), out);
}

double Masses::least_depth() const {
  const auto least_in = [&](std::size_t first, std::size_t count) {
    alignas(64) double depths[chunk_size], scratch[chunk_size];
    learner_.depths(first, count, depths);
    return least_of(depths, shares(first, count, scratch), count);
  };
  return reduce_chunks(size(), least_in, lesser);
}

void Masses::check_anyone_awake() const {
  for (std::size_t first = 0; first < size(); first += block_size) {
    alignas(64) double scratch[block_size];
    const std::size_t count = std::min(block_size, size() - first);
    if (greatest_of(shares(first, count, scratch), count) > 0) return;
  }
  refuse_all_asleep();
}

void Masses::check_finite(const char* noun, const Values& values) const {
  for (std::size_t k = 0; k < size(); ++k) {
    double scratch[lanes];
    const double value = values[k];
    if (std::abs(value) <= max_loss || (selective() && *shares(k, 1, scratch) == 0)) continue;
    throw BadValue(noun, k, value, std::isfinite(value) ? "within +-1e290" : "finite");
  }
}

// `hold` gives the value whose extent is noted, and `read` turns that into the one summed.
template <bool is_selective, class T, class Hold, class Read>
[[gnu::flatten]] Payment Masses::weigh_chunk(const T* values, std::size_t first, std::size_t count,
                                             double* kept, Hold hold, Read read) const {
  const std::size_t step = count > block_size && cost() == 1 ? block_size : chunk_size;
  Vec mass{}, weighted{};
  ExtentTracker tracker;
  for (std::size_t done = 0; done < count; done += step) {
    const std::size_t length = std::min(step, count - done);
    for (std::size_t i = 16; i < length; i += 8) __builtin_prefetch(values + done + i);
    alignas(64) double block[chunk_size], scratch[is_selective ? chunk_size : 1];
    double* const masses = kept ? kept + first + done : block;
    const double* share = is_selective ? shares(first + done, length, scratch) : nullptr;
    is_selective ? write(first + done, length, share, masses)
                 : learner_.masses(first + done, length, masses);
    for_vectors(length, [&](auto at) {
      Vec value = hold(at.load(values + done, values[0]));
      if constexpr (is_selective) {
        value = tracker.see(value, at.load(share) > 0);
      } else {
        tracker.see(value);
      }
      mass += at.load(masses);
      weighted += at.load(masses) * read(value);
    });
  }
  return {sum(mass), sum(weighted), tracker.extent()};
}

template <class Hold, class Read>
HEDGEROW_INLINE Payment Masses::weigh_all(const Values& values, double* kept, Hold hold,
                                          Read read) {
  const auto pass = [&]<bool is_selective>() __attribute__((always_inline)) {
    const auto weigh_some = [&](std::size_t first, std::size_t count) {
      return values.slice(first, count).visit([&](const auto* chunk) {
        return weigh_chunk<is_selective>(chunk, first, count, kept, hold, read);
      });
    };
    return reduce_chunks(size(), weigh_some, std::mem_fn(&Payment::merged), cost());
  };
  Payment payment;
  if (!selective() && (payment = pass.template operator()<false>()).mass > least_total) {
    return payment;
  }
  total([&] { return (payment = pass.template operator()<true>()).mass; });
  return payment;
}

Payment Masses::weigh(const Values& values, double* kept) {
  return weigh_all(values, kept, unchanged, unchanged);
}

Payment Masses::weigh(const Values& values, const LossRange& range) {
  if (!range.bounded()) return weigh(values);
  return weigh_all(values, nullptr, unchanged,
                   [range](Vec loss) { return range.clamp(loss) - range.origin(); });
}

Payment Masses::weigh(const Values& values, Within within) {
  return weigh_all(values, nullptr, within, unchanged);
}

}  // namespace hedgerow
