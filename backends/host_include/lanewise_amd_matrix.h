// AMD's MFMA and WMMA builtins, by AMD's rules for which lane and item holds each element. The sources:
//   [MI300]       "AMD Instinct MI300" Instruction Set Architecture
//   [CDNA4]       "CDNA4" Instruction Set Architecture
//   [RDNA4]       "RDNA4" Instruction Set Architecture
//   [Calculator]  the formulas in matrix_calculator.py, of AMD's Matrix Instruction Calculator
// Nothing here may come from the atom tables: a wrong layout in both would cancel out.
// The sums are made in double and rounded once, which is within the bound but is no chip's rounding.
// All is templates and macros, so that a kernel pays only for the builtins that it calls.
#pragma once

// gfx942 and gfx950 share the builtins for fp8, but not its formats. For gfx950's, hide this with a local one that is true.
constexpr bool LANEWISE_OCP_FP8 = false;

namespace lanewise::amd {
namespace {

// ---- Formats: an item's width, and its value.

template <class Stored, int DROPPED = 0>
struct Plain {
  static constexpr int BITS = 8 * sizeof(Stored);
  static double value(uint64_t bits) { return from_bits<Stored>(bits >> DROPPED << DROPPED); }
  static uint64_t bits(double value) { return to_bits(Stored(value)); }
};
using F64 = Plain<double>;
using F32 = Plain<float>;
using XF32 = Plain<float, 13>;  // [MI300] 7.3: only 10 bits of the fraction are used
using F16 = Plain<Narrow<10>>;
using BF16 = Plain<Narrow<7>>;

template <int WIDTH, bool SIGNED = true>
struct Integer {
  static constexpr int BITS = WIDTH;
  static double value(uint64_t bits) { return int64_t(bits) - (SIGNED ? int64_t(bits >> (BITS - 1) << BITS) : 0); }
  static uint64_t bits(double value) { return uint32_t(int64_t(value)); }
};
using I32 = Integer<32>;
using I8 = Integer<8>;

// CDNA3's are FNUZ ([MI300] 7.2): the bias is one more, and 0x80 is the only NaN. CDNA4's and RDNA4's are OCP's.
template <int FRACTION, bool FNUZ>
struct Float8 {
  static constexpr int BITS = 8, BIAS = (1 << (6 - FRACTION)) - 1 + FNUZ;
  static double value(uint64_t bits) {
    const int magnitude = bits & 0x7F, field = magnitude >> FRACTION, fraction = bits & ((1 << FRACTION) - 1);
    if (FNUZ ? bits == 0x80 : magnitude > (FRACTION == 3 ? 0x7E : 0x7C)) return NAN;
    const double size = !FNUZ && FRACTION == 2 && magnitude == 0x7C ? INFINITY
                        : field ? ldexp(fraction + (1 << FRACTION), field - BIAS - FRACTION)
                                : ldexp(fraction, 1 - BIAS - FRACTION);
    return bits & 0x80 ? -size : size;
  }
};
using FP8 = Float8<3, false>;
using BF8 = Float8<2, false>;

// ---- Layouts. `input` places A[block][line][k], and B[block][k][line]; `output` places C and D[block][i][j].

struct Place {
  int lane, item;
};

// [MI300] 7.1.4.1 and 7.1.4.2, under its names. [Calculator] has the same formulas for CDNA2.
template <int M_, int K_, int BLOCKS_, bool DOUBLE>
struct Cdna {
  static constexpr int LANES = 64, M = M_, K = K_, BLOCKS = BLOCKS_, COPIES = 1;
  static constexpr int K_L = K / (64 / (M * BLOCKS));  // the items of one line in a lane
  static Place input(int block, int line, int k) { return {line + M * (block + BLOCKS * (k / K_L)), k % K_L}; }
  static Place output(int block, int i, int j) {
    // From [Calculator]. With H = 1 the rule below agrees for 16x16, but for 4x4 it would give each block, and not
    // each row, 16 lanes together.
    if (DOUBLE) return {16 * (i % 4) + M * block + j, i / 4};
    constexpr int H = 4;                              // the rows in a group
    constexpr int B_I = (64 * H + M * M - 1) / (M * M);  // the blocks in one item of the whole wave
    constexpr int M_I = 64 / B_I / M;                 // the rows of one block in that item
    constexpr int G = M / (H * M_I);                  // the groups that a block takes
    return {j + M * (i / H % M_I + M_I * (block % B_I)), i % H + H * (i / (H * M_I) + G * (block / B_I))};
  }
};

// [Calculator], for gfx11 in waves of 32: lanes 16 to 31 repeat A and B, and hold the odd rows of D.
struct Rdna3 {
  static constexpr int LANES = 32, M = 16, K = 16, BLOCKS = 1, COPIES = 2;
  static Place input(int, int line, int k) { return {line, k}; }
  static Place output(int, int i, int j) { return {j + 16 * (i % 2), i / 2}; }
};

// [RDNA4] 7.12.2, the column Wave32.
template <int K_, int BITS>
struct Rdna4 {
  static constexpr int LANES = 32, M = 16, K = K_, BLOCKS = 1, COPIES = 1;
  static Place input(int, int line, int k) {
    if (BITS == 16) return {line + 16 * (k / 4 % 2), k % 4 + 4 * (k / 8)};
    return {line + 16 * (k / (K / 2)), k % (K / 2)};
  }
  static Place output(int, int i, int j) { return {j + 16 * (i / 8), i % 8}; }
};

// ---- The instruction.

// What one lane brings, as numbers.
struct Items {
  double a[16], b[16], sums[32];
  bool multiplied;
};

// Items lie `pitch` bits apart, from the bit `first`.
template <class Format>
void unpack(const void* registers, double* items, int count, int pitch = Format::BITS, int first = 0) {
  for (int item = 0, bit = first; item < count; ++item, bit += pitch) {
    uint64_t bits = 0;
    memcpy(&bits, (const char*)registers + bit / 8, (bit % 8 + Format::BITS + 7) / 8);
    items[item] = Format::value(bits >> bit % 8 & ~0ull >> (64 - Format::BITS));
  }
}

template <class Shape>
void multiply_for_all(const Meeting& met) {
  const auto of = [&](int lane) -> Items& { return *(Items*)met.values[lane]; };
  for (int lane = 16; Shape::COPIES > 1 && lane < Shape::LANES; ++lane)
    if (memcmp(of(lane).a, of(lane - 16).a, sizeof(Items::a)) || memcmp(of(lane).b, of(lane - 16).b, sizeof(Items::b)))
      report(ILL_FORMED, "RDNA3's WMMA needs the same A and B in lanes %d and %d", lane - 16, lane);
  for (int block = 0; block < Shape::BLOCKS; ++block)
    for (int i = 0; i < Shape::M; ++i)
      for (int j = 0; j < Shape::M; ++j) {
        const Place d = Shape::output(block, i, j);
        double& sum = of(d.lane).sums[d.item];
        for (int k = 0; k < Shape::K; ++k) {
          const Place a = Shape::input(block, i, k), b = Shape::input(block, j, k);
          sum = fma(of(a.lane).a[a.item], of(b.lane).b[b.item], sum);
        }
      }
  for (int lane = 0; lane < Shape::LANES; ++lane) of(lane).multiplied = true;
}

template <class Shape, class A, class B, class D, class Factor, class Sums>
__attribute__((noinline)) Sums multiply(Factor a, Factor b, Sums c, bool clamp = false, int first_bit = 0) {
  constexpr int FACTORS = Shape::M * Shape::K * Shape::BLOCKS * Shape::COPIES / Shape::LANES;
  constexpr int SUMS = Shape::M * Shape::M * Shape::BLOCKS / Shape::LANES;
  constexpr int PITCH = Shape::COPIES > 1 ? 32 : D::BITS;  // RDNA3 gives even a 16-bit sum a whole register
  static_assert(Shape::LANES == warpSize, "MFMA needs host:64, and WMMA host:32");
  static_assert(8 * sizeof a == FACTORS * A::BITS, "A and B have the wrong size for this builtin");
  static_assert(8 * sizeof c == SUMS * PITCH, "C has the wrong size for this builtin");
  Items own{};
  unpack<A>(&a, own.a, FACTORS);
  unpack<B>(&b, own.b, FACTORS);
  unpack<D>(&c, own.sums, SUMS, PITCH, first_bit);
  // When the first lane goes on, the others still wait here, so it can reach all their items.
  const Meeting& met = meet("a matrix instruction", ALL_LANES, (uint64_t)&own);
  if (!own.multiplied) multiply_for_all<Shape>(met);
  Sums d;
  memset(&d, STALE, sizeof d);  // LLVM's IntrinsicsAMDGPU.td promises the other half only of the _tied forms
  for (int item = 0; item < SUMS; ++item) {
    const uint64_t bits = D::bits(clamp ? fmin(fmax(own.sums[item], INT32_MIN), INT32_MAX) : own.sums[item]);
    memcpy((char*)&d + (first_bit + item * PITCH) / 8, &bits, D::BITS / 8);
  }
  return d;
}

template <int M, int K, int BLOCKS, class D, class A, class B = A, class Factor, class Sums>
Sums mfma(Factor a, Factor b, Sums c, int cbsz, int abid, int blgp) {
  if (cbsz || abid || blgp) report(ILL_FORMED, "the host devices imitate MFMA only with CBSZ, ABID and BLGP all 0");
  return multiply<Cdna<M, K, BLOCKS, D::BITS == 64>, A, B, D>(a, b, c);
}

template <class D, class A, class B = A, class Factor, class Sums>
Sums wmma_gfx12(Factor a, Factor b, Sums c) {
  return multiply<Rdna4<16, A::BITS>, A, B, D>(a, b, c);
}

template <class A, class Factor, class Sums>
Sums wmma_into_f32(Factor a, Factor b, Sums c) {
  return multiply<Rdna3, A, A, F32>(a, b, c);
}

template <class A, class Factor, class Sums>
Sums wmma_into_halves(Factor a, Factor b, Sums c, bool high_halves) {
  return multiply<Rdna3, A, A, A>(a, b, c, false, 16 * high_halves);
}

template <class Shape, int BITS, class Factor, class Sums>
Sums wmma_integers(bool a_signed, Factor a, bool b_signed, Factor b, Sums c, bool clamp) {
  using S = Integer<BITS, true>;
  using U = Integer<BITS, false>;
  if (a_signed) return b_signed ? multiply<Shape, S, S, I32>(a, b, c, clamp) : multiply<Shape, S, U, I32>(a, b, c, clamp);
  return b_signed ? multiply<Shape, U, S, I32>(a, b, c, clamp) : multiply<Shape, U, U, I32>(a, b, c, clamp);
}

}  // namespace
}  // namespace lanewise::amd

#define LANEWISE_MFMA(m, k, blocks, D, A, B) \
  lanewise::amd::mfma<m, k, blocks, lanewise::amd::D, lanewise::amd::A, lanewise::amd::B>
#define LANEWISE_MFMA_FP8(m, k, a_fraction, b_fraction)                                           \
  lanewise::amd::mfma<m, k, 1, lanewise::amd::F32, lanewise::amd::Float8<a_fraction, !LANEWISE_OCP_FP8>, \
                      lanewise::amd::Float8<b_fraction, !LANEWISE_OCP_FP8>>
#define LANEWISE_WMMA_GFX12(D, A, B) lanewise::amd::wmma_gfx12<lanewise::amd::D, lanewise::amd::A, lanewise::amd::B>
#define LANEWISE_WMMA_GFX12_INTEGERS(k, bits) lanewise::amd::wmma_integers<lanewise::amd::Rdna4<k, bits>, bits>

#define __builtin_amdgcn_mfma_f32_32x32x1f32 LANEWISE_MFMA(32, 1, 2, F32, F32, F32)
#define __builtin_amdgcn_mfma_f32_16x16x1f32 LANEWISE_MFMA(16, 1, 4, F32, F32, F32)
#define __builtin_amdgcn_mfma_f32_4x4x1f32 LANEWISE_MFMA(4, 1, 16, F32, F32, F32)
#define __builtin_amdgcn_mfma_f32_32x32x2f32 LANEWISE_MFMA(32, 2, 1, F32, F32, F32)
#define __builtin_amdgcn_mfma_f32_16x16x4f32 LANEWISE_MFMA(16, 4, 1, F32, F32, F32)
#define __builtin_amdgcn_mfma_f32_32x32x4f16 LANEWISE_MFMA(32, 4, 2, F32, F16, F16)
#define __builtin_amdgcn_mfma_f32_16x16x4f16 LANEWISE_MFMA(16, 4, 4, F32, F16, F16)
#define __builtin_amdgcn_mfma_f32_4x4x4f16 LANEWISE_MFMA(4, 4, 16, F32, F16, F16)
#define __builtin_amdgcn_mfma_f32_32x32x8f16 LANEWISE_MFMA(32, 8, 1, F32, F16, F16)
#define __builtin_amdgcn_mfma_f32_16x16x16f16 LANEWISE_MFMA(16, 16, 1, F32, F16, F16)
#define __builtin_amdgcn_mfma_i32_32x32x4i8 LANEWISE_MFMA(32, 4, 2, I32, I8, I8)
#define __builtin_amdgcn_mfma_i32_16x16x4i8 LANEWISE_MFMA(16, 4, 4, I32, I8, I8)
#define __builtin_amdgcn_mfma_i32_4x4x4i8 LANEWISE_MFMA(4, 4, 16, I32, I8, I8)
#define __builtin_amdgcn_mfma_i32_32x32x8i8 LANEWISE_MFMA(32, 8, 1, I32, I8, I8)
#define __builtin_amdgcn_mfma_i32_16x16x16i8 LANEWISE_MFMA(16, 16, 1, I32, I8, I8)
#define __builtin_amdgcn_mfma_f32_32x32x2bf16 LANEWISE_MFMA(32, 2, 2, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_16x16x2bf16 LANEWISE_MFMA(16, 2, 4, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_4x4x2bf16 LANEWISE_MFMA(4, 2, 16, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_32x32x4bf16 LANEWISE_MFMA(32, 4, 1, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_16x16x8bf16 LANEWISE_MFMA(16, 8, 1, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_32x32x4bf16_1k LANEWISE_MFMA(32, 4, 2, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_16x16x4bf16_1k LANEWISE_MFMA(16, 4, 4, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_4x4x4bf16_1k LANEWISE_MFMA(4, 4, 16, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_32x32x8bf16_1k LANEWISE_MFMA(32, 8, 1, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k LANEWISE_MFMA(16, 16, 1, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f64_16x16x4f64 LANEWISE_MFMA(16, 4, 1, F64, F64, F64)
#define __builtin_amdgcn_mfma_f64_4x4x4f64 LANEWISE_MFMA(4, 4, 4, F64, F64, F64)
#define __builtin_amdgcn_mfma_i32_16x16x32_i8 LANEWISE_MFMA(16, 32, 1, I32, I8, I8)
#define __builtin_amdgcn_mfma_i32_32x32x16_i8 LANEWISE_MFMA(32, 16, 1, I32, I8, I8)
#define __builtin_amdgcn_mfma_f32_16x16x8_xf32 LANEWISE_MFMA(16, 8, 1, F32, XF32, XF32)
#define __builtin_amdgcn_mfma_f32_32x32x4_xf32 LANEWISE_MFMA(32, 4, 1, F32, XF32, XF32)
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8 LANEWISE_MFMA_FP8(16, 32, 3, 3)
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_bf8 LANEWISE_MFMA_FP8(16, 32, 3, 2)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf8_fp8 LANEWISE_MFMA_FP8(16, 32, 2, 3)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf8_bf8 LANEWISE_MFMA_FP8(16, 32, 2, 2)
#define __builtin_amdgcn_mfma_f32_32x32x16_fp8_fp8 LANEWISE_MFMA_FP8(32, 16, 3, 3)
#define __builtin_amdgcn_mfma_f32_32x32x16_fp8_bf8 LANEWISE_MFMA_FP8(32, 16, 3, 2)
#define __builtin_amdgcn_mfma_f32_32x32x16_bf8_fp8 LANEWISE_MFMA_FP8(32, 16, 2, 3)
#define __builtin_amdgcn_mfma_f32_32x32x16_bf8_bf8 LANEWISE_MFMA_FP8(32, 16, 2, 2)
#define __builtin_amdgcn_mfma_f32_16x16x32_f16 LANEWISE_MFMA(16, 32, 1, F32, F16, F16)
#define __builtin_amdgcn_mfma_f32_32x32x16_f16 LANEWISE_MFMA(32, 16, 1, F32, F16, F16)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf16 LANEWISE_MFMA(16, 32, 1, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_f32_32x32x16_bf16 LANEWISE_MFMA(32, 16, 1, F32, BF16, BF16)
#define __builtin_amdgcn_mfma_i32_16x16x64_i8 LANEWISE_MFMA(16, 64, 1, I32, I8, I8)
#define __builtin_amdgcn_mfma_i32_32x32x32_i8 LANEWISE_MFMA(32, 32, 1, I32, I8, I8)

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32 lanewise::amd::wmma_into_f32<lanewise::amd::F16>
#define __builtin_amdgcn_wmma_f16_16x16x16_f16_w32 lanewise::amd::wmma_into_halves<lanewise::amd::F16>
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32 lanewise::amd::wmma_into_f32<lanewise::amd::BF16>
#define __builtin_amdgcn_wmma_bf16_16x16x16_bf16_w32 lanewise::amd::wmma_into_halves<lanewise::amd::BF16>
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32 lanewise::amd::wmma_integers<lanewise::amd::Rdna3, 8>
#define __builtin_amdgcn_wmma_i32_16x16x16_iu4_w32 lanewise::amd::wmma_integers<lanewise::amd::Rdna3, 4>

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12 LANEWISE_WMMA_GFX12(F32, F16, F16)
#define __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12 LANEWISE_WMMA_GFX12(F16, F16, F16)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12 LANEWISE_WMMA_GFX12(F32, BF16, BF16)
#define __builtin_amdgcn_wmma_bf16_16x16x16_bf16_w32_gfx12 LANEWISE_WMMA_GFX12(BF16, BF16, BF16)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12 LANEWISE_WMMA_GFX12(F32, FP8, FP8)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_bf8_w32_gfx12 LANEWISE_WMMA_GFX12(F32, FP8, BF8)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf8_fp8_w32_gfx12 LANEWISE_WMMA_GFX12(F32, BF8, FP8)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf8_bf8_w32_gfx12 LANEWISE_WMMA_GFX12(F32, BF8, BF8)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12 LANEWISE_WMMA_GFX12_INTEGERS(16, 8)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu4_w32_gfx12 LANEWISE_WMMA_GFX12_INTEGERS(16, 4)
#define __builtin_amdgcn_wmma_i32_16x16x32_iu4_w32_gfx12 LANEWISE_WMMA_GFX12_INTEGERS(32, 4)
