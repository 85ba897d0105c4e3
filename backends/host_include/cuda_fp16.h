// Half precision for the CPU. Arithmetic goes through float, whose width makes rounding twice harmless.
#pragma once

namespace lanewise {

// A 16-bit IEEE-style format with this many fraction bits.
template <int FRACTION>
struct Narrow {
  static constexpr int BIAS = (1 << (14 - FRACTION)) - 1;
  static constexpr int INFINITE = 0x7FFF >> FRACTION << FRACTION;
  unsigned short bits;

  Narrow() = default;

  Narrow(double value) {
    const double size = fabs(value);
    int magnitude = value != value ? 0x7FFF : INFINITE;
    if (size < ldexp(1.0, BIAS + 1)) {
      const int exponent = size < ldexp(1.0, 1 - BIAS) ? 1 - BIAS : ilogb(size);
      // A carry out of the fraction raises the exponent, up to infinity, just as it should.
      magnitude = ((exponent + BIAS - 1) << FRACTION) + int(rint(ldexp(size, FRACTION - exponent)));
    }
    bits = (signbit(value) && value == value ? 0x8000 : 0) | magnitude;
  }

  operator float() const {
    const int field = (bits & 0x7FFF) >> FRACTION, fraction = bits & ((1 << FRACTION) - 1);
    const float size = (bits & INFINITE) == INFINITE ? (fraction ? NAN : INFINITY)
                       : field ? ldexpf(fraction + (1 << FRACTION), field - BIAS - FRACTION)
                               : ldexpf(fraction, 1 - BIAS - FRACTION);
    return bits & 0x8000 ? -size : size;
  }

  // Templates, so that mixing a Narrow with a float is not ambiguous.
  template <class T>
  using Same = std::enable_if_t<std::is_same_v<T, Narrow>, Narrow>;
  template <class T> Same<T> operator+(T other) const { return float(*this) + float(other); }
  template <class T> Same<T> operator-(T other) const { return float(*this) - float(other); }
  template <class T> Same<T> operator*(T other) const { return float(*this) * float(other); }
  template <class T> Same<T> operator/(T other) const { return float(*this) / float(other); }
  Narrow& operator+=(Narrow other) { return *this = *this + other; }
  Narrow& operator-=(Narrow other) { return *this = *this - other; }
  Narrow& operator*=(Narrow other) { return *this = *this * other; }
  Narrow& operator/=(Narrow other) { return *this = *this / other; }
};

template <class T>
struct alignas(4) Pair {
  T x, y;

  friend Pair operator+(Pair a, Pair b) { return {a.x + b.x, a.y + b.y}; }
  friend Pair operator-(Pair a, Pair b) { return {a.x - b.x, a.y - b.y}; }
  friend Pair operator*(Pair a, Pair b) { return {a.x * b.x, a.y * b.y}; }
  friend Pair operator/(Pair a, Pair b) { return {a.x / b.x, a.y / b.y}; }
  Pair& operator+=(Pair other) { return *this = *this + other; }
  Pair& operator-=(Pair other) { return *this = *this - other; }
  Pair& operator*=(Pair other) { return *this = *this * other; }
};

// a * b + c, rounded to odd, so that rounding it once more gives what rounding the exact value would.
static inline double fused(double a, double b, double c) {
  const double product = a * b, sum = product + c, of_c = sum - product;
  const double error = (product - (sum - of_c)) + (c - of_c);
  return !isfinite(sum) || !error || to_bits(sum) & 1 ? sum : nextafter(sum, error * INFINITY);
}

}  // namespace lanewise

// What half and bfloat16 have under the same names.
#define LANEWISE_NARROW_ARITHMETIC(name, T, result)  \
  static inline T name(T a, T b) { return result; } \
  static inline lanewise::Pair<T> name##2(lanewise::Pair<T> a, lanewise::Pair<T> b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define LANEWISE_NARROW_COMPARISON(name, T, holds) static inline bool name(T a, T b) { return float(a) holds float(b); }
#define LANEWISE_NARROW(T, T2)                                                                                        \
  LANEWISE_NARROW_ARITHMETIC(__hadd, T, a + b)                                                                        \
  LANEWISE_NARROW_ARITHMETIC(__hsub, T, a - b)                                                                        \
  LANEWISE_NARROW_ARITHMETIC(__hmul, T, a * b)                                                                        \
  LANEWISE_NARROW_ARITHMETIC(__hmax, T, a == b && signbit(float(a)) ? b : T(max(float(a), float(b))))                 \
  LANEWISE_NARROW_ARITHMETIC(__hmin, T, a == b && signbit(float(b)) ? b : T(min(float(a), float(b))))                 \
  LANEWISE_NARROW_COMPARISON(__heq, T, ==)                                                                            \
  LANEWISE_NARROW_COMPARISON(__hlt, T, <)                                                                             \
  LANEWISE_NARROW_COMPARISON(__hle, T, <=)                                                                            \
  LANEWISE_NARROW_COMPARISON(__hgt, T, >)                                                                             \
  LANEWISE_NARROW_COMPARISON(__hge, T, >=)                                                                            \
  static inline bool __hisnan(T a) { return !__heq(a, a); }                                                           \
  static inline T __hdiv(T a, T b) { return a / b; }                                                                  \
  static inline T __hneg(T a) { return -float(a); }                                                                   \
  static inline T __habs(T a) { return fabsf(a); }                                                                    \
  static inline T __hfma(T a, T b, T c) { return lanewise::fused(a, b, c); }                                          \
  static inline T2 __hfma2(T2 a, T2 b, T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }               \
  static inline T hexp(T a) { return exp(double(a)); }                                                                \
  static inline T hlog(T a) { return log(double(a)); }                                                                \
  static inline T hsqrt(T a) { return sqrt(double(a)); }                                                              \
  static inline T hrsqrt(T a) { return rsqrt(double(a)); }                                                            \
  static inline float __low2float(T2 pair) { return pair.x; }                                                         \
  static inline float __high2float(T2 pair) { return pair.y; }

// What they have under their own.
#define LANEWISE_NARROW_CONVERSIONS(name, T, T2)                                                   \
  static inline T __float2##name(float value) { return value; }                                    \
  static inline T __float2##name##_rn(float value) { return value; }                               \
  static inline T __double2##name(double value) { return value; }                                  \
  static inline T __int2##name##_rn(int value) { return value; }                                   \
  static inline float __##name##2float(T value) { return value; }                                  \
  static inline T2 make_##name##2(T low, T high) { return {low, high}; }                           \
  static inline T2 __halves2##name##2(T low, T high) { return {low, high}; }                       \
  static inline T2 __floats2##name##2_rn(float low, float high) { return {low, high}; }            \
  static inline T2 __float22##name##2_rn(float2 pair) { return {pair.x, pair.y}; }                 \
  static inline T2 __float2##name##2_rn(float both) { return {both, both}; }                       \
  static inline T2 __##name##2##name##2(T both) { return {both, both}; }                           \
  static inline float2 __##name##22float2(T2 pair) { return {pair.x, pair.y}; }                    \
  static inline T __low2##name(T2 pair) { return pair.x; }                                         \
  static inline T __high2##name(T2 pair) { return pair.y; }                                        \
  LANEWISE_REINTERPRET(__##name##_as_short, short, T)                                              \
  LANEWISE_REINTERPRET(__##name##_as_ushort, unsigned short, T)                                    \
  LANEWISE_REINTERPRET(__short_as_##name, T, short)                                                \
  LANEWISE_REINTERPRET(__ushort_as_##name, T, unsigned short)

using __half = lanewise::Narrow<10>;
using __half2 = lanewise::Pair<__half>;
using half = __half;
using half2 = __half2;

LANEWISE_NARROW(__half, __half2)
LANEWISE_NARROW_CONVERSIONS(half, __half, __half2)
