// Sub-group and group operations, as the PTX ISA and HIP's documentation define them.
#pragma once

namespace lanewise {
namespace {

#if LANEWISE_HIP
using Lanes = unsigned long long;

// HIP refuses a narrower mask, which would drop the upper half of a wave.
struct Mask {
  Lanes lanes;
  template <class T>
  Mask(T mask) : lanes(mask) {
    static_assert(sizeof(T) == 8, "HIP's masks are 64-bit integers");
  }
  operator Lanes() const { return lanes; }
};
#else
using Lanes = unsigned;
using Mask = unsigned;
#endif

constexpr uint64_t UNDEFINED = 0xDEADBEEFDEADBEEF;  // what a lane reads from one that does not take part

template <class T>
uint64_t to_bits(T value) {
  static_assert(sizeof value <= 8, "a collective moves at most 64 bits");
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
T from_bits(uint64_t bits) {
  T value;
  memcpy((void*)&value, &bits, sizeof value);
  return value;
}

uint64_t read_lane(const char* operation, uint64_t mask, uint64_t value, int source, int width) {
  if (width < 1 || width > warpSize || width & (width - 1))
    report(ILL_FORMED, "%s has the width %d, which is not a power of two up to %d", operation, width, warpSize);
  const Meeting& met = meet(operation, mask, value);
  return met.lanes >> source & 1 ? met.values[source] : UNDEFINED;
}

// The lane that each shuffle reads. A segment is a run of `width` lanes.
inline int by_index(int index, int width) { return (lane() & -width) | (index & (width - 1)); }
inline int by_up(unsigned delta, int width) { return unsigned(lane() & (width - 1)) >= delta ? lane() - delta : lane(); }
inline int by_down(unsigned delta, int width) { return delta <= unsigned(~lane() & (width - 1)) ? lane() + delta : lane(); }
inline int by_xor(unsigned bits, int width) { return (lane() ^ bits) <= unsigned(lane() | (width - 1)) ? lane() ^ bits : lane(); }

uint64_t lanes_holding(const Meeting& met, uint64_t value) {
  uint64_t lanes = 0;
  for (int other = 0; other < warpSize; ++other) lanes |= uint64_t(met.values[other] == value) << other;
  return lanes & met.lanes;
}

template <class T, class Combine>
T reduce(const char* operation, uint64_t mask, T value, Combine combine) {
  const Meeting& met = meet(operation, mask, to_bits(value));
  for (int other = 0; other < warpSize; ++other)
    if (other != lane() && met.lanes >> other & 1) value = combine(value, from_bits<T>(met.values[other]));
  return value;
}

}  // namespace
}  // namespace lanewise

#define LANEWISE_SHUFFLE(name, source)                                                                   \
  template <class T>                                                                                     \
  static T name(lanewise::Mask mask, T value, int operand, int width = warpSize) {                       \
    using namespace lanewise;                                                                            \
    return from_bits<T>(read_lane(#name, mask, to_bits(value), source(operand, width), width)); \
  }
LANEWISE_SHUFFLE(__shfl_sync, by_index)
LANEWISE_SHUFFLE(__shfl_up_sync, by_up)
LANEWISE_SHUFFLE(__shfl_down_sync, by_down)
LANEWISE_SHUFFLE(__shfl_xor_sync, by_xor)

static inline lanewise::Lanes __ballot_sync(lanewise::Mask mask, int predicate) {
  return lanewise::lanes_holding(lanewise::meet("__ballot_sync", mask, predicate != 0), true);
}
static inline int __any_sync(lanewise::Mask mask, int predicate) {
  return lanewise::lanes_holding(lanewise::meet("__any_sync", mask, predicate != 0), true) != 0;
}
static inline int __all_sync(lanewise::Mask mask, int predicate) {
  return lanewise::lanes_holding(lanewise::meet("__all_sync", mask, predicate != 0), false) == 0;
}

template <class T>
static lanewise::Lanes __match_any_sync(lanewise::Mask mask, T value) {
  using namespace lanewise;
  return lanes_holding(meet("__match_any_sync", mask, to_bits(value)), to_bits(value));
}
template <class T>
static lanewise::Lanes __match_all_sync(lanewise::Mask mask, T value, int* all_match) {
  using namespace lanewise;
  const Meeting& met = meet("__match_all_sync", mask, to_bits(value));
  *all_match = lanes_holding(met, to_bits(value)) == met.lanes;
  return *all_match ? met.lanes : 0;
}

#define __activemask() lanewise::Lanes(lanewise::converge({__func__, __COUNTER__}))
static inline void __syncwarp() { lanewise::meet(lanewise::EVERY_LIVE_LANE, ~0ull, 0); }
static inline void __syncwarp(lanewise::Mask mask) { lanewise::meet("__syncwarp", mask, 0); }
static inline void __syncthreads() { lanewise::barrier(false); }
static inline int __syncthreads_count(int predicate) { return lanewise::barrier(predicate); }
static inline int __syncthreads_or(int predicate) { return lanewise::barrier(predicate) != 0; }
static inline int __syncthreads_and(int predicate) { return lanewise::barrier(!predicate) == 0; }

#if LANEWISE_HIP
// HIP's older forms take no mask: the lanes that are active take part.
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#define __ballot(...) __ballot_sync(__activemask(), __VA_ARGS__)
#define __any(...) __any_sync(__activemask(), __VA_ARGS__)
#define __all(...) __all_sync(__activemask(), __VA_ARGS__)
#define __match_any(...) __match_any_sync(__activemask(), __VA_ARGS__)
#define __match_all(...) __match_all_sync(__activemask(), __VA_ARGS__)
#define __lanemask_lt() (__activemask() & (__lanemask_eq() - 1))
#define __lanemask_gt() (__activemask() & ~(2 * __lanemask_eq() - 1))
static inline unsigned __lane_id() { return lanewise::lane(); }
static inline uint64_t __lanemask_eq() { return 1ull << lanewise::lane(); }
#endif

#define LANEWISE_REDUCE(name, T, combined)                                          \
  static inline T name(lanewise::Mask mask, T value) {                              \
    return lanewise::reduce(#name, mask, value, [](T a, T b) { return T(combined); }); \
  }
LANEWISE_REDUCE(__reduce_add_sync, int, unsigned(a) + b)
LANEWISE_REDUCE(__reduce_min_sync, int, a < b ? a : b)
LANEWISE_REDUCE(__reduce_max_sync, int, a > b ? a : b)
LANEWISE_REDUCE(__reduce_add_sync, unsigned, a + b)
LANEWISE_REDUCE(__reduce_min_sync, unsigned, a < b ? a : b)
LANEWISE_REDUCE(__reduce_max_sync, unsigned, a > b ? a : b)
LANEWISE_REDUCE(__reduce_and_sync, unsigned, a & b)
LANEWISE_REDUCE(__reduce_or_sync, unsigned, a | b)
LANEWISE_REDUCE(__reduce_xor_sync, unsigned, a ^ b)
