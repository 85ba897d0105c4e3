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
};

template <class T>
struct alignas(4) Pair {
  T x, y;
};

}  // namespace lanewise

using __half = lanewise::Narrow<10>;
using __half2 = lanewise::Pair<__half>;
using half = __half;
using half2 = __half2;

static inline __half __float2half(float value) { return value; }
static inline __half __float2half_rn(float value) { return value; }
static inline float __half2float(__half value) { return value; }
static inline __half __hadd(__half a, __half b) { return a + b; }
static inline __half __hsub(__half a, __half b) { return a - b; }
static inline __half __hmul(__half a, __half b) { return a * b; }
static inline __half2 __halves2half2(__half low, __half high) { return {low, high}; }
static inline __half2 __floats2half2_rn(float low, float high) { return {low, high}; }
static inline __half __low2half(__half2 pair) { return pair.x; }
static inline __half __high2half(__half2 pair) { return pair.y; }
LANEWISE_REINTERPRET(__half_as_ushort, unsigned short, __half)
LANEWISE_REINTERPRET(__ushort_as_half, __half, unsigned short)
