// Runs each thread of a group as a fiber, until it reaches a collective or a barrier and has to wait.
// When all wait and none can go on, the kernel is stuck, and the scheduler says on whom.
#pragma once

#undef _FORTIFY_SOURCE  // which takes a jump between fibers' stacks for an attack
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "lanewise_sanitizer.h"
#include "lanewise_shared_memory.h"
#include "lanewise_vectors.h"

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
static dim3 threadIdx, blockIdx, blockDim, gridDim;
static constexpr int warpSize = LANEWISE_LANES;

namespace lanewise {
namespace {

enum Outcome { DONE, REFUSED, ILL_FORMED, TRAPPED, OVERRAN, NO_MEMORY };

struct Request {
  dim3 groups, threads;
  unsigned shared_bytes, count;
  const char* const* arguments;
  const int* sizes;  // in bytes, or -1 for a buffer
  char message[512];
  unsigned cooperative, opposite_order;  // last, since stored modules that lack them read the same request
};

enum class State { READY, AT_COLLECTIVE, AT_CONVERGENCE, AT_BARRIER, AT_GRID_BARRIER, EXITED };

// What the lanes of one collective brought to it.
struct Meeting {
  uint64_t lanes;
  uint64_t values[warpSize];
};

// A place in the source. `order` follows the text.
struct Site {
  const char* function;
  int order;
};

struct Fiber {
  ucontext_t start;
  jmp_buf resume;  // far quicker than swapcontext, which calls the kernel for the signal mask
  bool started;
  State state;
  dim3 index;
  const char* operation;
  uint64_t mask, value;
  Site site;
  bool came_round;  // to `site` from the same or a later one
  Meeting meeting;
};

constexpr size_t STACK_BYTES = 256 << 10, STACK_FENCE_BYTES = 64 << 10;
constexpr uint64_t ALL_LANES = ~0ull >> (64 - warpSize);
// A fence takes two of a process's 65,530 mappings. Only a cooperative launch has more threads than this.
constexpr size_t MOST_FENCES = 16 << 10;

Request* request;
Outcome outcome;
void (*kernel)();
jmp_buf scheduler;
Fiber* fibers;  // those of the running group
int thread_count, running;

inline int lane() { return running % warpSize; }

void report(Outcome what, const char* format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(request->message, sizeof request->message, format, values);
  va_end(values);
  outcome = what;
}

__attribute__((noinline)) void wait_in(State state) {
  fibers[running].state = state;
  if (!_setjmp(fibers[running].resume)) leaving_fiber(), jump(scheduler);
  entered_fiber();
}

__attribute__((noinline)) void resume(Fiber& fiber) {
  threadIdx = fiber.index;
  if (_setjmp(scheduler)) return left_fiber();
  entering_fiber(fiber.start.uc_stack);
  if (fiber.started) jump(fiber.resume);
  fiber.started = true;
  setcontext(&fiber.start);
}

[[noreturn]] inline void trap(const char* why) {
  report(TRAPPED, "%s in group (%u, %u, %u), thread %d", why, blockIdx.x, blockIdx.y, blockIdx.z, running);
  for (;;) wait_in(State::EXITED);
}

// Waits until every lane in `mask` has come to the same operation with the same mask.
const Meeting& meet(const char* operation, uint64_t mask, uint64_t value) {
  Fiber& self = fibers[running];
  self.operation = operation, self.mask = mask & ALL_LANES, self.value = value;
  if (!(self.mask >> lane() & 1))
    report(ILL_FORMED, "lane %d called %s with the mask 0x%llx, which leaves it out", lane(), operation,
           (unsigned long long)mask);
  wait_in(State::AT_COLLECTIVE);
  return self.meeting;
}

// Takes in whichever lanes have not left the kernel, as __syncwarp does when it is given no mask.
constexpr char EVERY_LIVE_LANE[] = "__syncwarp()";

// The lanes that are at this site once no lane can go further: the nearest thing to an active mask.
uint64_t converge(Site site) {
  Fiber& self = fibers[running];
  self.came_round = self.site.function && site.order <= self.site.order;
  self.site = site;
  wait_in(State::AT_CONVERGENCE);
  return self.meeting.lanes;
}

int barrier_votes;

// Returns how many threads brought a true `vote`.
inline int barrier(bool vote) {
  barrier_votes += vote;
  wait_in(State::AT_BARRIER);
  return fibers[running].value;
}

inline void grid_barrier() {
  if (!request->cooperative) report(ILL_FORMED, "a barrier for the whole grid needs a launch with cooperative=True");
  barrier(false);
  wait_in(State::AT_GRID_BARRIER);
}

// The first lane that `thread` waits for in vain, or -1.
int absentee(int thread) {
  const Fiber& self = fibers[thread];
  const int first = thread - thread % warpSize;
  for (uint64_t rest = self.mask; rest; rest &= rest - 1) {
    const int other = __builtin_ctzll(rest);
    const bool gone = first + other >= thread_count || fibers[first + other].state == State::EXITED;
    if (gone && self.operation == EVERY_LIVE_LANE) continue;
    if (gone) return other;
    const Fiber& peer = fibers[first + other];
    if (peer.state != State::AT_COLLECTIVE || peer.mask != self.mask ||
        (peer.operation != self.operation && strcmp(peer.operation, self.operation)))
      return other;
  }
  return -1;
}

bool release_collectives(int first, int end) {
  bool released = false;
  for (int thread = first; thread < end; ++thread) {
    if (fibers[thread].state != State::AT_COLLECTIVE || absentee(thread) >= 0) continue;
    Meeting meeting{fibers[thread].mask, {}};
    for (int other = first; other < end; ++other) meeting.values[other - first] = fibers[other].value;
    for (int other = first; other < end; ++other)
      if (meeting.lanes >> (other - first) & 1 && fibers[other].state == State::AT_COLLECTIVE)
        fibers[other].meeting = meeting, fibers[other].state = State::READY;
    released = true;
  }
  return released;
}

// Those at the earliest site go first, so that they can catch up with the rest. Across functions or the
// turns of a loop the text does not tell who is behind, and a guess would give wrong values.
bool release_convergence(int first, int end) {
  const Fiber* earliest = nullptr;
  for (const Fiber* fiber = fibers + first; fiber < fibers + end; ++fiber)
    if (fiber->state == State::AT_CONVERGENCE && (!earliest || fiber->site.order < earliest->site.order))
      earliest = fiber;
  uint64_t lanes = 0;
  for (int thread = first; earliest && thread < end; ++thread) {
    const Fiber& fiber = fibers[thread];
    if (fiber.state != State::AT_CONVERGENCE) continue;
    if (fiber.site.order == earliest->site.order) {
      lanes |= 1ull << (thread - first);
    } else if (earliest->came_round || strcmp(fiber.site.function, earliest->site.function)) {
      report(ILL_FORMED, "the host cannot tell where the lanes in %s and %s reconverge; use the _sync builtins",
             earliest->site.function, fiber.site.function);
      return false;
    }
  }
  for (int thread = first; thread < end; ++thread)
    if (lanes >> (thread - first) & 1) fibers[thread].meeting.lanes = lanes, fibers[thread].state = State::READY;
  return lanes;
}

void report_stuck(int thread) {
  const int missing = absentee(thread), peer = thread - thread % warpSize + missing;
  const char* why = peer >= thread_count                       ? "the group has no such thread"
                    : fibers[peer].state == State::EXITED      ? "it has left the kernel"
                    : fibers[peer].state == State::AT_BARRIER ? "it waits at a barrier"
                                                               : "it waits with another mask or at another operation";
  report(ILL_FORMED, "%s in group (%u, %u, %u), sub-group %d has the mask 0x%llx, but lane %d never arrives: %s",
         fibers[thread].operation, blockIdx.x, blockIdx.y, blockIdx.z, thread / warpSize,
         (unsigned long long)fibers[thread].mask, missing, why);
}

// Which of `count` lanes or sub-groups has this turn.
inline int in_order(int turn, int count) { return request->opposite_order ? count - 1 - turn : turn; }

// Until each of its lanes has left the kernel or waits at a barrier.
void run_sub_group(int first) {
  const int end = first + warpSize < thread_count ? first + warpSize : thread_count;
  do {
    for (int turn = 0; turn < end - first; ++turn) {
      running = first + in_order(turn, end - first);
      if (fibers[running].state != State::READY) continue;
      resume(fibers[running]);
      if (outcome) return;
    }
  } while (release_collectives(first, end) || release_convergence(first, end));
  for (int thread = first; thread < end && !outcome; ++thread)
    if (fibers[thread].state == State::AT_COLLECTIVE) report_stuck(thread);
}

// Returns whether any thread was waiting there.
bool release(State barrier) {
  bool released = false;
  for (int thread = 0; thread < thread_count; ++thread)
    if (fibers[thread].state == barrier)
      fibers[thread].state = State::READY, fibers[thread].value = barrier_votes, released = true;
  return released;
}

dim3 index_in(dim3 sizes, size_t rank) { return dim3(rank % sizes.x, rank / sizes.x % sizes.y, rank / sizes.x / sizes.y); }
size_t count_of(dim3 sizes) { return size_t(sizes.x) * sizes.y * sizes.z; }

void begin_group() {
  for_each_shared([](unsigned char* start, size_t bytes) { memset(start, STALE, bytes); });
  for (int thread = 0; thread < thread_count; ++thread) fibers[thread].state = State::READY, fibers[thread].site = {};
}

// Until each of its threads has left the kernel or waits for the other groups. Returns whether any waits.
bool run_group(size_t group) {
  const int sub_groups = (thread_count + warpSize - 1) / warpSize;
  blockIdx = index_in(gridDim, group);
  do {
    barrier_votes = 0;
    for (int turn = 0; turn < sub_groups && !outcome; ++turn) run_sub_group(in_order(turn, sub_groups) * warpSize);
  } while (!outcome && release(State::AT_BARRIER));
  return release(State::AT_GRID_BARRIER);
}

// The groups take turns, from one barrier of the grid to the next. Each keeps its shared memory in `saved` meanwhile.
void run_together(Fiber* all, unsigned char* saved) {
  for (bool first = true, more = true; more && !outcome; first = false) {
    more = false;
    for (size_t group = 0; group < count_of(gridDim) && !outcome; ++group) {
      fibers = all + group * thread_count;
      first ? begin_group() : restore_shared(saved + group * shared_bytes());
      more |= run_group(group);
      save_shared(saved + group * shared_bytes());
    }
  }
}

// Unless the launch is cooperative, a fiber plays the same thread in every group.
void play_thread() {
  entered_fiber();
  for (;;) kernel(), wait_in(State::EXITED);
}

void run_grid() {
  blockDim = request->threads, gridDim = request->groups, thread_count = count_of(blockDim);
  const size_t resident = request->cooperative ? count_of(gridDim) : 1, count = resident * thread_count;
  const size_t bytes = count * (STACK_BYTES + sizeof(Fiber)) + resident * shared_bytes();
  char* const memory = (char*)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return report(NO_MEMORY, "there is no memory for the stacks of %zu threads", count);
  fibers = (Fiber*)(memory + count * STACK_BYTES);
  for (size_t number = 0; number < count; ++number) {
    Fiber& fiber = fibers[number];
    fiber.index = index_in(blockDim, number % thread_count);
    getcontext(&fiber.start);
    fiber.start.uc_stack.ss_sp = memory + number * STACK_BYTES;
    fiber.start.uc_stack.ss_size = STACK_BYTES;
    if (number < MOST_FENCES) mprotect(fiber.start.uc_stack.ss_sp, STACK_FENCE_BYTES, PROT_NONE);
    makecontext(&fiber.start, play_thread, 0);
  }
  if (request->cooperative) run_together(fibers, (unsigned char*)(fibers + count));
  else for (size_t group = 0; group < count_of(gridDim) && !outcome; ++group) begin_group(), run_group(group);
  allow(memory, bytes);  // frames that never return leave their red zones behind
  munmap(memory, bytes);
}

}  // namespace
}  // namespace lanewise
