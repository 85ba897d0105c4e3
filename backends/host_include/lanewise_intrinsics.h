// The per-thread builtins that ordinary kernels use: bit tricks, conversions, atomics and mathematics.
#pragma once

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#define LANEWISE_REINTERPRET(name, To, From) \
  static inline To name(From value) { return lanewise::from_bits<To>(lanewise::to_bits(value)); }
LANEWISE_REINTERPRET(__float_as_int, int, float)
LANEWISE_REINTERPRET(__float_as_uint, unsigned, float)
LANEWISE_REINTERPRET(__int_as_float, float, int)
LANEWISE_REINTERPRET(__uint_as_float, float, unsigned)
LANEWISE_REINTERPRET(__double_as_longlong, long long, double)
LANEWISE_REINTERPRET(__longlong_as_double, double, long long)

static inline int __popc(unsigned x) { return __builtin_popcount(x); }
static inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static inline int __ffs(int x) { return __builtin_ffs(x); }
static inline int __ffsll(long long x) { return __builtin_ffsll(x); }
static inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
static inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
static inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
static inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
static inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
static inline int __mul24(int a, int b) { return int64_t(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
static inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
static inline unsigned __sad(int a, int b, unsigned sum) { return sum + llabs(int64_t(a) - b); }
static inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + llabs(int64_t(a) - b); }

#define LANEWISE_FUNNEL(name, shifted) \
  static inline unsigned name(unsigned low, unsigned high, unsigned by) { return (uint64_t(high) << 32 | low) shifted; }
LANEWISE_FUNNEL(__funnelshift_l, << (by & 31) >> 32)
LANEWISE_FUNNEL(__funnelshift_lc, << (by < 32 ? by : 32) >> 32)
LANEWISE_FUNNEL(__funnelshift_r, >> (by & 31))
LANEWISE_FUNNEL(__funnelshift_rc, >> (by < 32 ? by : 32))

static inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}

static inline unsigned long long __brevll(unsigned long long x) { return uint64_t(__brev(x)) << 32 | __brev(x >> 32); }

static inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t(high) << 32 | low;
  unsigned picked = 0;
  for (int n = 0; n < 4; ++n) picked |= unsigned(bytes >> 8 * (selectors >> 4 * n & 7) & 0xFF) << 8 * n;
  return picked;
}

// As on a GPU, a NaN loses to a number.
template <class A, class B, class T = std::common_type_t<A, B>>
static T min(A a, B b) { return T(b) < T(a) || a != a ? T(b) : T(a); }
template <class A, class B, class T = std::common_type_t<A, B>>
static T max(A a, B b) { return T(b) > T(a) || a != a ? T(b) : T(a); }

static inline float __fadd_rn(float a, float b) { return a + b; }
static inline float __fsub_rn(float a, float b) { return a - b; }
static inline float __fmul_rn(float a, float b) { return a * b; }
static inline float __fdiv_rn(float a, float b) { return a / b; }
static inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
static inline float __fsqrt_rn(float x) { return sqrtf(x); }
static inline double __dadd_rn(double a, double b) { return a + b; }
static inline double __dsub_rn(double a, double b) { return a - b; }
static inline double __dmul_rn(double a, double b) { return a * b; }
static inline double __ddiv_rn(double a, double b) { return a / b; }
static inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
static inline double __dsqrt_rn(double x) { return sqrt(x); }
static inline float __frcp_rn(float x) { return 1 / x; }
// Templates, which give way to a source's own and to the C library's.
template <class = void> static float rsqrtf(float x) { return 1 / sqrtf(x); }
template <class T> static auto rsqrt(T x) { return 1 / sqrt(x); }
static inline float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }

// The fast forms are as accurate as the others here. Macros, since the C library declares some of these names.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
#define __sincosf sincosf
#define __sinf sinf
#define __tanf tanf
static inline float __fdividef(float a, float b) { return a / b; }
static inline float fdividef(float a, float b) { return a / b; }

// These saturate, and make 0 of a float's NaN.
#define LANEWISE_ROUNDED(name, T, least, most, round) \
  static inline T name(float x) { return x != x ? 0 : x <= least ? least : x >= double(most) ? most : T(round(x)); }
#define LANEWISE_TO_INTEGER(name, T, least, most)      \
  LANEWISE_ROUNDED(name##_rn, T, least, most, rintf)  \
  LANEWISE_ROUNDED(name##_rz, T, least, most, truncf) \
  LANEWISE_ROUNDED(name##_ru, T, least, most, ceilf)  \
  LANEWISE_ROUNDED(name##_rd, T, least, most, floorf)
LANEWISE_TO_INTEGER(__float2int, int, INT_MIN, INT_MAX)
LANEWISE_TO_INTEGER(__float2uint, unsigned, 0u, UINT_MAX)
static inline float __int2float_rn(int x) { return x; }
static inline float __uint2float_rn(unsigned x) { return x; }
static inline float __double2float_rn(double x) { return x; }

// There are no caches to give hints to.
#define LANEWISE_LOAD(name) template <class T> static T name(const T* address) { return *address; }
#define LANEWISE_STORE(name) template <class T> static void name(T* address, std::common_type_t<T> value) { *address = value; }
LANEWISE_LOAD(__ldg) LANEWISE_LOAD(__ldca) LANEWISE_LOAD(__ldcg) LANEWISE_LOAD(__ldcs) LANEWISE_LOAD(__ldlu) LANEWISE_LOAD(__ldcv)
LANEWISE_STORE(__stwb) LANEWISE_STORE(__stcg) LANEWISE_STORE(__stcs) LANEWISE_STORE(__stwt)

namespace lanewise {
// An atomic's signed integers wrap, where C++'s would overflow.
template <class T>
static auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) return std::make_unsigned_t<T>(value);
  else return value;
}
}  // namespace lanewise

// Only one fiber runs at a time, so every access is atomic and ordered already, in every scope.
#define LANEWISE_ATOMIC_IN_SCOPE(name, updated)                 \
  template <class T>                                            \
  static T name(T* address, std::common_type_t<T> value) {      \
    const T old = *address;                                     \
    *address = updated;                                         \
    return old;                                                 \
  }
#define LANEWISE_ATOMIC(name, updated)             \
  LANEWISE_ATOMIC_IN_SCOPE(name, updated)          \
  LANEWISE_ATOMIC_IN_SCOPE(name##_block, updated)  \
  LANEWISE_ATOMIC_IN_SCOPE(name##_system, updated)
LANEWISE_ATOMIC(atomicAdd, lanewise::wrapping(old) + lanewise::wrapping(value))
LANEWISE_ATOMIC(atomicSub, lanewise::wrapping(old) - lanewise::wrapping(value))
LANEWISE_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
LANEWISE_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
LANEWISE_ATOMIC(atomicMin, min(old, value))
LANEWISE_ATOMIC(atomicMax, max(old, value))
LANEWISE_ATOMIC(atomicAnd, old & value)
LANEWISE_ATOMIC(atomicOr, old | value)
LANEWISE_ATOMIC(atomicXor, old ^ value)
LANEWISE_ATOMIC(atomicExch, value)

template <class T>
static T atomicCAS(T* address, std::common_type_t<T> expected, std::common_type_t<T> value) {
  return *address == expected ? atomicExch(address, value) : *address;
}
#define atomicCAS_block atomicCAS
#define atomicCAS_system atomicCAS

static inline void __threadfence() {}
static inline void __threadfence_block() {}
static inline void __threadfence_system() {}
static inline void __nanosleep(unsigned) {}

static inline long long clock64() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ll + now.tv_nsec;
}

[[noreturn]] static inline void __trap() { lanewise::trap("__trap()"); }
