// Scans over the lanes of a tile or of a coalesced group.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

#define LANEWISE_OPERATOR(name, result) \
  template <class T> struct name { T operator()(T a, T b) const { return result; } };
LANEWISE_OPERATOR(plus, lanewise::wrapping(a) + lanewise::wrapping(b))
LANEWISE_OPERATOR(less, b < a ? b : a)
LANEWISE_OPERATOR(greater, a < b ? b : a)
LANEWISE_OPERATOR(bit_and, a & b)
LANEWISE_OPERATOR(bit_or, a | b)
LANEWISE_OPERATOR(bit_xor, a ^ b)

template <class T, class Combine = plus<T>>
static T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const T before = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = combine(before, value);
  }
  return value;
}

template <class T, class Combine = plus<T>>
static T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  const T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? before : T{};
}

}  // namespace cooperative_groups
