// CDNA4's MFMA on fp8, fp6 and fp4, with scales. lanewise_amd_matrix.h names the sources, and its rules hold here too.
#pragma once

#include "lanewise_amd_matrix.h"

namespace lanewise::amd {
namespace {

// [CDNA4] 7.3: fp6, bf6 and fp4, in which every code is a number.
template <int EXPONENT, int FRACTION>
struct Finite {
  static constexpr int BITS = 1 + EXPONENT + FRACTION, BIAS = (1 << (EXPONENT - 1)) - 1;
  static double value(uint64_t bits) {
    const int field = bits >> FRACTION & ((1 << EXPONENT) - 1), fraction = bits & ((1 << FRACTION) - 1);
    const double size = ldexp(fraction + (field ? 1 << FRACTION : 0), (field ? field : 1) - BIAS - FRACTION);
    return bits >> (BITS - 1) ? -size : size;
  }
};

// One lane's part of A or B for an f8f6f4 instruction.
struct Scaled {
  int format;
  double items[32], scale;

  // [CDNA4] 7.1.5 numbers the formats, and 7.2 defines the scales.
  Scaled(const void* registers, int format, int exponent) : format(format) {
    scale = exponent == 0xFF ? NAN : ldexp(1.0, exponent - 127);
    if (format == 0) unpack<FP8>(registers, items, 32);
    else if (format == 1) unpack<BF8>(registers, items, 32);
    else if (format == 2) unpack<Finite<2, 3>>(registers, items, 32);
    else if (format == 3) unpack<Finite<3, 2>>(registers, items, 32);
    else if (format == 4) unpack<Finite<2, 1>>(registers, items, 32);
    else report(ILL_FORMED, "an f8f6f4 instruction has no format %d", format);
  }
};

template <int M, int K, class Factor, class Sums>
__attribute__((noinline)) Sums mfma_scale(Factor a, Factor b, Sums c, int cbsz, int blgp, int byte_a, int scales_a,
                                          int byte_b, int scales_b) {
  using Shape = Cdna<M, K, 1, false>;
  static_assert(Shape::LANES == warpSize, "MFMA needs host:64");
  static_assert(sizeof a == 32 && sizeof c == M * M / 16, "A, B or C has the wrong size for this builtin");
  struct Lane {
    Scaled factors[2];
    bool has_scales, multiplied;
    double sums[16];
  } own{{{&a, cbsz, scales_a >> 8 * byte_a & 0xFF}, {&b, blgp, scales_b >> 8 * byte_b & 0xFF}}, scales_a || scales_b};
  unpack<F32>(&c, own.sums, M * M / 64);
  const Meeting& met = meet("a matrix instruction", ALL_LANES, (uint64_t)&own);
  const auto of = [&](int lane) -> Lane& { return *(Lane*)met.values[lane]; };
  // LLVM takes two constant zeros to mean no scaling. Zeros in every lane are the nearest that can be seen here.
  bool is_scaled = false;
  for (int lane = 0; !own.multiplied && lane < Shape::LANES; ++lane) is_scaled |= of(lane).has_scales;
  const auto element = [&](int operand, int line, int k) {
    // [CDNA4] 7.1.5.1: with fp8, the first four registers hold the first half of k. 7.2.1 places the scales.
    const Place at = own.factors[operand].format > 1 ? Shape::input(0, line, k)
                                                     : Place{line + M * (k % (K / 2) / 16), k % 16 + 16 * (k / (K / 2))};
    return of(at.lane).factors[operand].items[at.item] * (is_scaled ? of(line + M * (k / 32)).factors[operand].scale : 1);
  };
  if (!own.multiplied) {
    for (int i = 0; i < M; ++i)
      for (int j = 0; j < M; ++j) {
        const Place d = Shape::output(0, i, j);
        for (int k = 0; k < K; ++k) of(d.lane).sums[d.item] += element(0, i, k) * element(1, j, k);
      }
    for (int lane = 0; lane < Shape::LANES; ++lane) of(lane).multiplied = true;
  }
  for (int item = 0; item < M * M / 64; ++item) c[item] = own.sums[item];
  return c;
}

}  // namespace
}  // namespace lanewise::amd

#define __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4 lanewise::amd::mfma_scale<16, 128>
#define __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4 lanewise::amd::mfma_scale<32, 64>
