// CUDA's SIMD and DPX intrinsics, which treat a word as two halves or four bytes.
#pragma once

#include <limits>

namespace lanewise {
namespace {

// Applies `each` to the parts of the words, as ints, and keeps the low bits of what it returns.
template <class Part, class Each, class... Words>
unsigned by_part(Each each, Words... words) {
  constexpr int BITS = 8 * sizeof(Part);
  unsigned whole = 0;
  for (int at = 0; at < 32; at += BITS) whole |= unsigned(std::make_unsigned_t<Part>(each(int(Part(words >> at))...))) << at;
  return whole;
}

template <class Part>
int saturated(int value) {
  return min(max(value, int(std::numeric_limits<Part>::min())), int(std::numeric_limits<Part>::max()));
}

template <class A, class B>
unsigned dot(unsigned a, unsigned b, unsigned sum) {
  for (unsigned part = 0; part < 4 / sizeof(A); ++part) sum += int(A(a >> 8 * sizeof(A) * part)) * int(B(b >> 8 * part));
  return sum;
}

}  // namespace
}  // namespace lanewise

#define LANEWISE_UNARY(name, Part, result) \
  static inline unsigned name(unsigned x) { using T = Part; return lanewise::by_part<T>([](int a) { return result; }, x); }
#define LANEWISE_BINARY(name, Part, result)                                     \
  static inline unsigned name(unsigned x, unsigned y) {                         \
    using T = Part;                                                             \
    return lanewise::by_part<T>([](int a, int b) { return result; }, x, y);     \
  }
#define LANEWISE_TERNARY(name, Part, result)                                                \
  static inline unsigned name(unsigned x, unsigned y, unsigned z) {                         \
    return lanewise::by_part<Part>([](int a, int b, int c) { return result; }, x, y, z);    \
  }
#define LANEWISE_COMPARISON(name, Part, holds) \
  LANEWISE_BINARY(__vcmp##name, Part, -(holds)) LANEWISE_BINARY(__vset##name, Part, holds)

// For `n` parts of a word, with the suffix `s` or `u`.
#define LANEWISE_BY_SIGN(sign, n, Part)                                       \
  LANEWISE_BINARY(__vadd##sign##s##n, Part, lanewise::saturated<T>(a + b))    \
  LANEWISE_BINARY(__vsub##sign##s##n, Part, lanewise::saturated<T>(a - b))    \
  LANEWISE_BINARY(__vmin##sign##n, Part, min(a, b))                           \
  LANEWISE_BINARY(__vmax##sign##n, Part, max(a, b))                           \
  LANEWISE_BINARY(__vabsdiff##sign##n, Part, abs(a - b))                      \
  LANEWISE_COMPARISON(lt##sign##n, Part, a < b)                               \
  LANEWISE_COMPARISON(le##sign##n, Part, a <= b)                              \
  LANEWISE_COMPARISON(gt##sign##n, Part, a > b)                               \
  LANEWISE_COMPARISON(ge##sign##n, Part, a >= b)                              \
  static inline unsigned __vsad##sign##n(unsigned x, unsigned y) {            \
    return lanewise::dot<std::make_unsigned_t<Part>, uint8_t>(__vabsdiff##sign##n(x, y), 0x01010101, 0); \
  }

#define LANEWISE_PACKED(n, Signed, Unsigned)                                  \
  LANEWISE_BY_SIGN(s, n, Signed)                                              \
  LANEWISE_BY_SIGN(u, n, Unsigned)                                            \
  LANEWISE_BINARY(__vadd##n, Unsigned, a + b)                                 \
  LANEWISE_BINARY(__vsub##n, Unsigned, a - b)                                 \
  LANEWISE_BINARY(__vhaddu##n, Unsigned, (a + b) >> 1)                        \
  LANEWISE_BINARY(__vavgu##n, Unsigned, (a + b + 1) >> 1)                     \
  LANEWISE_COMPARISON(eq##n, Unsigned, a == b)                                \
  LANEWISE_COMPARISON(ne##n, Unsigned, a != b)                                \
  LANEWISE_UNARY(__vneg##n, Signed, -a)                                       \
  LANEWISE_UNARY(__vabs##n, Signed, abs(a))                                   \
  LANEWISE_UNARY(__vnegss##n, Signed, lanewise::saturated<T>(-a))             \
  LANEWISE_UNARY(__vabsss##n, Signed, lanewise::saturated<T>(abs(a)))
LANEWISE_PACKED(2, int16_t, uint16_t)
LANEWISE_PACKED(4, int8_t, uint8_t)

#define LANEWISE_DPX(op)                                                                                   \
  static inline int __vi##op##3_s32(int a, int b, int c) { return op(op(a, b), c); }                       \
  static inline unsigned __vi##op##3_u32(unsigned a, unsigned b, unsigned c) { return op(op(a, b), c); }   \
  static inline int __vi##op##_s32_relu(int a, int b) { return max(op(a, b), 0); }                         \
  static inline unsigned __viadd##op##_u32(unsigned a, unsigned b, unsigned c) { return op(a + b, c); }    \
  LANEWISE_TERNARY(__vi##op##3_s16x2, int16_t, op(op(a, b), c))                                            \
  LANEWISE_TERNARY(__vi##op##3_u16x2, uint16_t, op(op(a, b), c))                                           \
  LANEWISE_BINARY(__vi##op##_s16x2_relu, int16_t, max(op(a, b), 0))
LANEWISE_DPX(min)
LANEWISE_DPX(max)

#define LANEWISE_DOTS(T, Half, Byte)                                                                     \
  static inline T __dp4a(T a, T b, T sum) { return lanewise::dot<Byte, Byte>(a, b, sum); }               \
  static inline T __dp2a_lo(T a, T b, T sum) { return lanewise::dot<Half, Byte>(a, b, sum); }            \
  static inline T __dp2a_hi(T a, T b, T sum) { return lanewise::dot<Half, Byte>(a, unsigned(b) >> 16, sum); }
LANEWISE_DOTS(int, int16_t, int8_t)
LANEWISE_DOTS(unsigned, uint16_t, uint8_t)
