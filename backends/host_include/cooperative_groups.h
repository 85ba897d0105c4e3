// Cooperative groups for the CPU: the grid, a group, and any lanes of one sub-group.
#pragma once

namespace cooperative_groups {

class thread_group {
 public:
  void sync() const {
    if (scope == LANES) lanewise::meet("sync", lanes, 0);
    else if (scope == BLOCK) __syncthreads();
    else lanewise::grid_barrier();
  }

  unsigned long long num_threads() const {
    if (scope == LANES) return __popcll(lanes);
    return lanewise::thread_count * (scope == GRID ? lanewise::count_of(gridDim) : 1);
  }

  unsigned long long thread_rank() const {
    if (scope == LANES) return __popcll(lanes & ((1ull << lanewise::lane()) - 1));
    return lanewise::running + (scope == GRID ? rank_of_block() * lanewise::thread_count : 0);
  }

  unsigned long long size() const { return num_threads(); }

 protected:
  enum Scope { LANES, BLOCK, GRID } scope;
  uint64_t lanes;

  thread_group(Scope scope, uint64_t lanes = 0) : scope(scope), lanes(lanes) {}
  static unsigned long long rank_of_block() { return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
};

struct grid_group : thread_group {
  grid_group() : thread_group(GRID) {}
  static bool is_valid() { return lanewise::request->cooperative; }
  static unsigned long long block_rank() { return rank_of_block(); }
  static unsigned long long num_blocks() { return lanewise::count_of(gridDim); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
};

struct thread_block : thread_group {
  thread_block() : thread_group(BLOCK) {}
  static unsigned thread_rank() { return lanewise::running; }
  static unsigned num_threads() { return lanewise::thread_count; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

// Ranks and the bits of a ballot count only the lanes that take part.
class coalesced_group : public thread_group {
 public:
  explicit coalesced_group(uint64_t lanes, unsigned rank = 0, unsigned among = 1)
      : thread_group(LANES, lanes), rank(rank), among(among) {}

  unsigned thread_rank() const { return thread_group::thread_rank(); }
  unsigned num_threads() const { return __popcll(lanes); }
  unsigned size() const { return num_threads(); }
  unsigned meta_group_rank() const { return rank; }
  unsigned meta_group_size() const { return among; }

  template <class T> T shfl(T value, unsigned from) const { return read(value, from % size()); }
  template <class T> T shfl_up(T value, unsigned by) const { return read(value, thread_rank() - by); }
  template <class T> T shfl_down(T value, unsigned by) const { return read(value, thread_rank() + by); }
  template <class T> T shfl_xor(T value, unsigned bits) const { return read(value, thread_rank() ^ bits); }
  int any(int predicate) const { return ballot(predicate) != 0; }
  int all(int predicate) const { return ballot(!predicate) == 0; }
  lanewise::Lanes ballot(int predicate) const { return by_rank(__ballot_sync(lanes, predicate)); }
  template <class T> lanewise::Lanes match_any(T value) const { return by_rank(__match_any_sync(lanes, value)); }
  template <class T> lanewise::Lanes match_all(T value, int& same) const { return by_rank(__match_all_sync(lanes, value, &same)); }
  template <class T> coalesced_group with_label(T label) const { return coalesced_group(__match_any_sync(lanes, label)); }

 private:
  unsigned rank, among;

  // Its own value, where there is no such rank.
  template <class T>
  T read(T value, unsigned from) const {
    uint64_t rest = lanes, words[(sizeof value + 7) / 8] = {};
    for (from = from < size() ? from : thread_rank(); from; --from) rest &= rest - 1;
    memcpy(words, &value, sizeof value);
    for (uint64_t& word : words) word = lanewise::read_lane("shfl", lanes, word, __builtin_ctzll(rest), warpSize);
    memcpy((void*)&value, words, sizeof value);
    return value;
  }

  uint64_t by_rank(uint64_t chosen) const {
    uint64_t ranks = 0;
    for (uint64_t rest = lanes, bit = 1; rest; rest &= rest - 1, bit <<= 1) ranks |= chosen & rest & -rest ? bit : 0;
    return ranks;
  }
};

// `parent` is a block or a tile, so its lanes are in a row.
static inline coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
  if (!size || size > warpSize || size & (size - 1))
    lanewise::report(lanewise::ILL_FORMED, "a tile of %u threads is not a power of two up to %d", size, warpSize),
        lanewise::wait_in(lanewise::State::EXITED);
  const unsigned rank = parent.thread_rank(), rest = parent.size() - rank / size * size;
  const uint64_t lanes = ~0ull >> (64 - min(size, rest)) << (lanewise::lane() - rank % size);
  return coalesced_group(lanes, rank / size, (parent.size() + size - 1) / size);
}

template <unsigned SIZE, class Parent = void>
struct thread_block_tile : coalesced_group {
  static_assert(SIZE <= warpSize, "on the host devices, a tile cannot be larger than a sub-group");
  thread_block_tile(const coalesced_group& tile) : coalesced_group(tile) {}
  static constexpr unsigned num_threads() { return SIZE; }
  static constexpr unsigned size() { return SIZE; }
};

template <unsigned SIZE, class Parent>
static thread_block_tile<SIZE> tiled_partition(const Parent& parent) {
  static_assert(!std::is_same_v<Parent, coalesced_group>, "a tile's parent must be a block or a tile");
  return tiled_partition(parent, SIZE);
}

template <class T>
static coalesced_group labeled_partition(const coalesced_group& parent, T label) { return parent.with_label(label); }
static inline coalesced_group binary_partition(const coalesced_group& parent, bool side) { return parent.with_label(side); }

static inline grid_group this_grid() { return {}; }
static inline thread_block this_thread_block() { return {}; }
static inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }
static inline void sync(const thread_group& group) { group.sync(); }

// A macro, since the lanes are those that come to this place in the caller's text.
static inline coalesced_group coalesced_at(uint64_t lanes) { return coalesced_group(lanes); }
#define coalesced_threads() coalesced_at(__activemask())

}  // namespace cooperative_groups
