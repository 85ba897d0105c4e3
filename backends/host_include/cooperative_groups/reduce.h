// Reductions over the lanes of a tile or of a coalesced group.
#pragma once

#include "scan.h"

namespace cooperative_groups {

template <class T, class Combine>
static T reduce(const coalesced_group& group, T value, Combine combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

}  // namespace cooperative_groups
