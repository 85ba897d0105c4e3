#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <stdint.h>
#include <math.h>

struct Pair { char first; std::int64_t second; };
static_assert(offsetof(Pair, second) == 8 && sizeof(std::uint16_t) == 2 && sizeof(uintptr_t) == 8 && sizeof(uint) == 4, "");
static_assert(std::is_same_v<std::conditional_t<true, std::make_unsigned_t<int>, char>, uint32_t>, "");
static_assert(std::is_signed<std::decay_t<const int8_t&>>::value && std::is_floating_point_v<float>, "");
static_assert(std::numeric_limits<float>::max() == FLT_MAX && std::numeric_limits<int>::min() == INT_MIN, "");
static_assert(UINT64_MAX + 1 == 0 && INT16_MIN == -32768 && UINT_MAX == 0xFFFFFFFF && CHAR_BIT == 8, "");
static_assert(FLT_EPSILON == 1.0f / (1 << 23) && std::clamp(5, 2, 3) == 3 && std::make_index_sequence<3>::size() == 3, "");
static_assert(std::is_same_v<decltype(std::sqrt(1.0f)), float>, "");

extern "C" __global__ void standard(const float* x, float* y) {
  assert(x != NULL);
  constexpr float infinity = INFINITY;
  y[0] = std::sqrt(x[0]) + std::fabs(x[1]) + std::abs(x[1]);
  y[1] = -infinity;
  y[2] = std::isnan(x[0] * NAN);
  y[3] = M_PI;
  memcpy(y + 4, x, sizeof(float));
}
