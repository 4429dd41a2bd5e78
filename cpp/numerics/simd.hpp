// The vector type that kernels are written over. This is the only file that names an instruction.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// Kernels are built from small parts whose vectors must stay in registers.
#define HEDGEROW_INLINE [[gnu::always_inline]] inline

namespace hedgerow {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

namespace simd {

#if defined(__AVX512F__)
inline constexpr std::size_t lanes = 8;
#elif defined(__AVX2__)
inline constexpr std::size_t lanes = 4;
#else
inline constexpr std::size_t lanes = 2;
#endif

using Vec = double __attribute__((vector_size(lanes * 8)));
using Bits = std::uint64_t __attribute__((vector_size(lanes * 8)));
using Mask = decltype(Vec{} < Vec{});  // Select with `mask ? a : b`.
using NarrowVec = float __attribute__((vector_size(lanes * 4)));

// Subtracting zero is free; adding it is not, because of -0.
HEDGEROW_INLINE Vec splat(double x) { return x - Vec{}; }

HEDGEROW_INLINE Vec load(const double* from) {
  Vec v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

HEDGEROW_INLINE Vec load(const float* from) {
  NarrowVec v;
  std::memcpy(&v, from, sizeof v);
#if defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xFF, v);  // GCC 12 splits the generic conversion in two.
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(v);
#else
  return __builtin_convertvector(v, Vec);
#endif
}

HEDGEROW_INLINE void store(double* to, Vec v) { std::memcpy(to, &v, sizeof v); }

// min and max return `b` when either argument is NaN. The AVX-512 forms are masked because the
// plain ones draw a false warning from GCC 12.
HEDGEROW_INLINE Vec min(Vec a, Vec b) {
#if defined(__AVX512F__)
  return _mm512_maskz_min_pd(0xFF, a, b);
#elif defined(__AVX2__)
  return _mm256_min_pd(a, b);
#elif defined(__x86_64__)
  return _mm_min_pd(a, b);
#else
  return a < b ? a : b;
#endif
}

HEDGEROW_INLINE Vec max(Vec a, Vec b) {
#if defined(__AVX512F__)
  return _mm512_maskz_max_pd(0xFF, a, b);
#elif defined(__AVX2__)
  return _mm256_max_pd(a, b);
#elif defined(__x86_64__)
  return _mm_max_pd(a, b);
#else
  return a > b ? a : b;
#endif
}

HEDGEROW_INLINE Vec abs(Vec v) { return std::bit_cast<Vec>(std::bit_cast<Bits>(v) << 1 >> 1); }

HEDGEROW_INLINE Vec sqrt(Vec v) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_pd(0xFF, v);
#elif defined(__AVX2__)
  return _mm256_sqrt_pd(v);
#else
  return Vec{std::sqrt(v[0]), std::sqrt(v[1])};
#endif
}

#if defined(__AVX512F__)
// table[index % 16] in each lane.
HEDGEROW_INLINE Bits look_up_16(const std::uint64_t* table, Bits index) {
  return std::bit_cast<Bits>(_mm512_permutex2var_epi64(
      _mm512_loadu_si512(table), std::bit_cast<__m512i>(index), _mm512_loadu_si512(table + 8)));
}
#endif

enum class Cache { second = 2, first = 3 };

// Starts to fetch the memory `bytes` past `near` into that level of cache. Any address is safe.
template <Cache level = Cache::second>
HEDGEROW_INLINE void prefetch(const void* near, std::ptrdiff_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(near) + static_cast<std::uintptr_t>(bytes);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(level));
}

// Combines all lanes with `op`, as a tree.
template <class Op>
HEDGEROW_INLINE double fold(Vec v, Op op) {
#if defined(__AVX512F__)
  v = op(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
  v = op(v, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
  return op(v, __builtin_shufflevector(v, v, 1, 0, 3, 2, 5, 4, 7, 6))[0];
#elif defined(__AVX2__)
  v = op(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
  return op(v, __builtin_shufflevector(v, v, 1, 0, 3, 2))[0];
#else
  return op(v, __builtin_shufflevector(v, v, 1, 0))[0];
#endif
}

HEDGEROW_INLINE double sum(Vec v) {
  return fold(v, [](Vec a, Vec b) { return a + b; });
}
HEDGEROW_INLINE double least(Vec v) {
  return fold(v, [](Vec a, Vec b) { return min(a, b); });
}
HEDGEROW_INLINE double greatest(Vec v) {
  return fold(v, [](Vec a, Vec b) { return max(a, b); });
}

HEDGEROW_INLINE bool any(Mask mask) {
#if defined(__AVX512F__)
  return _mm512_movepi64_mask(std::bit_cast<__m512i>(mask)) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_pd(std::bit_cast<Vec>(mask)) != 0;
#else
  return (mask[0] | mask[1]) != 0;
#endif
}

// A position in a loop over arrays at which every lane holds an element.
struct Whole {
  std::size_t index;

  template <class T>
  HEDGEROW_INLINE Vec load(const T* array, double /*fill*/ = 0) const {
    return simd::load(array + index);
  }
  HEDGEROW_INLINE void store(double* array, Vec v) const { simd::store(array + index, v); }
  HEDGEROW_INLINE Vec keep(Vec v, double /*fill*/ = 0) const { return v; }
};

// The last position of such a loop. Lanes past the end are read as `fill` and never written.
struct Partial {
  std::size_t index, count;

  HEDGEROW_INLINE Mask present() const {
    static constexpr double ranks[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return simd::load(ranks) < splat(static_cast<double>(count));
  }

  HEDGEROW_INLINE Vec keep(Vec v, double fill = 0) const { return present() ? v : splat(fill); }

#if defined(__AVX512F__)
  HEDGEROW_INLINE __mmask8 bits() const { return static_cast<__mmask8>((1U << count) - 1); }
  HEDGEROW_INLINE Vec load(const double* array, double fill = 0) const {
    return _mm512_mask_loadu_pd(splat(fill), bits(), array + index);
  }
  HEDGEROW_INLINE Vec load(const float* array, double fill = 0) const {
    return _mm512_mask_cvtps_pd(splat(fill), bits(), _mm256_maskz_loadu_ps(bits(), array + index));
  }
  HEDGEROW_INLINE void store(double* array, Vec v) const {
    _mm512_mask_storeu_pd(array + index, bits(), v);
  }
#else
  template <class T>
  HEDGEROW_INLINE Vec load(const T* array, double fill = 0) const {
    Vec v = splat(fill);
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane + 1 < lanes; ++lane) {
      if (lane < count) v[lane] = array[index + lane];
    }
    return v;
  }
  HEDGEROW_INLINE void store(double* array, Vec v) const {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane + 1 < lanes; ++lane) {
      if (lane < count) array[index + lane] = v[lane];
    }
  }
#endif
};

// Calls body(at) for each vector of `count` elements; `at` is a Whole or, last, a Partial.
// Mark the calling kernel [[gnu::flatten]] so that its accumulators stay in registers.
template <class Body>
HEDGEROW_INLINE void for_vectors(std::size_t count, Body&& body) {
  std::size_t index = 0;
  for (; index + lanes <= count; index += lanes) body(Whole{index});
  if (index < count) body(Partial{index, count - index});
}

}  // namespace simd
}  // namespace hedgerow
