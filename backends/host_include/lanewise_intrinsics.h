// The per-thread builtins that ordinary kernels use: vector types, bit tricks, atomics and mathematics.
#pragma once

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#define LANEWISE_VECTORS(name, T)                                                             \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                          \
  struct name##3 { T x, y, z; };                                                              \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };               \
  static inline name##2 make_##name##2(T x, T y) { return {x, y}; }                           \
  static inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                   \
  static inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
LANEWISE_VECTORS(char, signed char)
LANEWISE_VECTORS(uchar, unsigned char)
LANEWISE_VECTORS(short, short)
LANEWISE_VECTORS(ushort, unsigned short)
LANEWISE_VECTORS(int, int)
LANEWISE_VECTORS(uint, unsigned)
LANEWISE_VECTORS(longlong, long long)
LANEWISE_VECTORS(ulonglong, unsigned long long)
LANEWISE_VECTORS(float, float)
LANEWISE_VECTORS(double, double)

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
static inline float rsqrtf(float x) { return 1 / sqrtf(x); }

template <class T>
static T __ldg(const T* address) { return *address; }

// Only one fiber runs at a time, so every access is atomic and ordered already.
#define LANEWISE_ATOMIC(name, updated)                          \
  template <class T>                                            \
  static T name(T* address, std::common_type_t<T> value) {      \
    const T old = *address;                                     \
    *address = updated;                                         \
    return old;                                                 \
  }
LANEWISE_ATOMIC(atomicAdd, old + value)
LANEWISE_ATOMIC(atomicSub, old - value)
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

static inline void __threadfence() {}
static inline void __threadfence_block() {}

static inline long long clock64() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ll + now.tv_nsec;
}

[[noreturn]] static inline void __trap() { lanewise::trap("__trap()"); }
