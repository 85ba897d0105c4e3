// The built-in vector types, with CUDA's alignments.
#pragma once

#define LANEWISE_VECTORS(name, T)                                                             \
  struct name##1 { T x; };                                                                    \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                          \
  struct name##3 { T x, y, z; };                                                              \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };               \
  static inline name##1 make_##name##1(T x) { return {x}; }                                   \
  static inline name##2 make_##name##2(T x, T y) { return {x, y}; }                           \
  static inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                   \
  static inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
LANEWISE_VECTORS(char, signed char)
LANEWISE_VECTORS(uchar, unsigned char)
LANEWISE_VECTORS(short, short)
LANEWISE_VECTORS(ushort, unsigned short)
LANEWISE_VECTORS(int, int)
LANEWISE_VECTORS(uint, unsigned)
LANEWISE_VECTORS(long, long)
LANEWISE_VECTORS(ulong, unsigned long)
LANEWISE_VECTORS(longlong, long long)
LANEWISE_VECTORS(ulonglong, unsigned long long)
LANEWISE_VECTORS(float, float)
LANEWISE_VECTORS(double, double)
