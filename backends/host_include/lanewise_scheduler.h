// Runs each thread of a group as a fiber, until it reaches a collective or a barrier and has to wait.
// When all wait and none can go on, the kernel is stuck, and the scheduler says on whom.
#pragma once

#undef _FORTIFY_SOURCE  // which takes a jump between fibers' stacks for an attack
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <type_traits>
#include <utility>

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[];  // the module, from the linker

struct dim3 {
  unsigned x, y, z;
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
};

enum class State { READY, AT_COLLECTIVE, AT_CONVERGENCE, AT_BARRIER, EXITED };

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
constexpr size_t SHARED_BYTES = 64 << 10, SHARED_GUARD_BYTES = 4096;
constexpr unsigned char STALE = 0xCB;  // what shared memory holds before a kernel writes it
constexpr uint64_t ALL_LANES = ~0ull >> (64 - warpSize);

// Shared memory is mapped for each launch, with unmapped pages all around, so that a stray write faults and
// harms no later launch. Its address is a constant, since a kernel's file may keep it in a global.
constexpr uintptr_t SHARED_REGION = 0x4000000000;
constexpr size_t UNMAPPED_BYTES = 64 << 20;
unsigned char* const dynamic_shared = (unsigned char*)(SHARED_REGION + UNMAPPED_BYTES + SHARED_GUARD_BYTES);
unsigned char* const static_shared = dynamic_shared + 2 * UNMAPPED_BYTES;
constexpr size_t SHARED_REGION_BYTES = 5 * UNMAPPED_BYTES;
int kernels_in_module;

// __shared__ variables are this module's thread-local storage, which __tls_get_addr puts at static_shared.
size_t static_shared_bytes() {
  const auto* module = (const ElfW(Ehdr)*)__ehdr_start;
  const auto* headers = (const ElfW(Phdr)*)(__ehdr_start + module->e_phoff);
  for (int header = 0; header < module->e_phnum; ++header)
    if (headers[header].p_type == PT_TLS) return headers[header].p_memsz;
  return 0;
}

// The pages that `bytes` of shared memory take, with a guard zone on each side.
struct SharedPages {
  const char* which;
  unsigned char* memory;
  size_t bytes;

  unsigned char* start() const { return memory - SHARED_GUARD_BYTES; }
  size_t size() const { return (bytes + 3 * SHARED_GUARD_BYTES - 1) / SHARED_GUARD_BYTES * SHARED_GUARD_BYTES; }
  bool open() const { return !mprotect(start(), size(), PROT_READ | PROT_WRITE) && memset(start(), STALE, size()); }
  bool guards_intact() const {
    for (unsigned char* at = start(); at < start() + size(); at = at + 1 == memory ? memory + bytes : at + 1)
      if (*at != STALE) return false;
    return true;
  }
};

Request* request;
Outcome outcome;
void (*kernel)();
jmp_buf scheduler;
Fiber* fibers;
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
  if (!_setjmp(fibers[running].resume)) _longjmp(scheduler, 1);
}

__attribute__((noinline)) void resume(Fiber& fiber) {
  threadIdx = fiber.index;
  if (_setjmp(scheduler)) return;
  if (fiber.started) _longjmp(fiber.resume, 1);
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

// Until each of its lanes has left the kernel or waits at a barrier.
void run_sub_group(int first) {
  const int end = first + warpSize < thread_count ? first + warpSize : thread_count;
  do {
    for (running = first; running < end; ++running) {
      if (fibers[running].state != State::READY) continue;
      resume(fibers[running]);
      if (outcome) return;
    }
  } while (release_collectives(first, end) || release_convergence(first, end));
  for (int thread = first; thread < end && !outcome; ++thread)
    if (fibers[thread].state == State::AT_COLLECTIVE) report_stuck(thread);
}

void run_group() {
  memset(dynamic_shared, STALE, request->shared_bytes);
  memset(static_shared, STALE, static_shared_bytes());
  for (int thread = 0; thread < thread_count; ++thread) fibers[thread].state = State::READY, fibers[thread].site = {};
  for (bool more = true; more && !outcome;) {
    barrier_votes = 0;
    for (int first = 0; first < thread_count && !outcome; first += warpSize) run_sub_group(first);
    more = false;
    for (int thread = 0; thread < thread_count; ++thread)
      if (fibers[thread].state == State::AT_BARRIER)
        fibers[thread].state = State::READY, fibers[thread].value = barrier_votes, more = true;
  }
}

// A fiber plays the same thread in every group.
void play_thread() {
  for (;;) kernel(), wait_in(State::EXITED);
}

void run_grid() {
  blockDim = request->threads, gridDim = request->groups;
  thread_count = blockDim.x * blockDim.y * blockDim.z;
  const size_t bytes = thread_count * (STACK_BYTES + sizeof(Fiber));
  char* const memory = (char*)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (memory == MAP_FAILED) return report(NO_MEMORY, "there is no memory for the stacks of %d threads", thread_count);
  fibers = (Fiber*)(memory + thread_count * STACK_BYTES);
  for (unsigned thread = 0; thread < thread_count; ++thread) {
    Fiber& fiber = fibers[thread];
    fiber.index = {thread % blockDim.x, thread / blockDim.x % blockDim.y, thread / blockDim.x / blockDim.y};
    getcontext(&fiber.start);
    fiber.start.uc_stack.ss_sp = memory + thread * STACK_BYTES;
    fiber.start.uc_stack.ss_size = STACK_BYTES;
    mprotect(fiber.start.uc_stack.ss_sp, STACK_FENCE_BYTES, PROT_NONE);
    makecontext(&fiber.start, play_thread, 0);
  }
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x && !outcome; ++blockIdx.x) run_group();
  munmap(memory, bytes);
}

void run_with_shared_memory() {
  const SharedPages both[] = {{"dynamic", dynamic_shared, request->shared_bytes},
                              {"static", static_shared, static_shared_bytes()}};
  void* const region = mmap((void*)SHARED_REGION, SHARED_REGION_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (region == (void*)SHARED_REGION && both[0].open() && both[1].open()) {
    run_grid();
    for (const SharedPages& pages : both)
      if (!outcome && !pages.guards_intact())
        report(OVERRAN, "wrote outside its %zu bytes of %s shared memory", pages.bytes, pages.which);
  } else {
    report(NO_MEMORY, "cannot map shared memory at %p", (void*)SHARED_REGION);
  }
  if (region != MAP_FAILED) munmap(region, SHARED_REGION_BYTES);
}

template <class T>
T argument(size_t position) {
  T value;
  memcpy((void*)&value, request->arguments[position], sizeof value);
  return value;
}

template <class... Parameters, size_t... POSITIONS>
void call(void (*entry)(Parameters...), std::index_sequence<POSITIONS...>) {
  entry(argument<Parameters>(POSITIONS)...);
}

void check_and_run(Request* asked, const int* sizes, unsigned count, void (*entry)()) {
  request = asked, outcome = DONE, kernel = entry;
  if (count != request->count) return report(REFUSED, "takes %u arguments, but got %u", count, request->count);
  for (unsigned position = 0; position < count; ++position) {
    if (sizes[position] == request->sizes[position]) continue;
    if (sizes[position] < 0) return report(REFUSED, "argument %u must be a buffer", position + 1);
    if (request->sizes[position] >= 0)
      return report(REFUSED, "argument %u takes %d bytes, but got %d", position + 1, sizes[position],
                    request->sizes[position]);
    return report(REFUSED, "argument %u must be a scalar or a Struct of %d bytes", position + 1, sizes[position]);
  }
  const size_t declared = static_shared_bytes();
  if (kernels_in_module == 1 && declared + request->shared_bytes > SHARED_BYTES + 16)
    return report(REFUSED, "has some %zu bytes of static and %u of dynamic shared memory, but there are %zu in all",
                  declared, request->shared_bytes, SHARED_BYTES);
  run_with_shared_memory();
}

template <class... Parameters>
int launch(Request* asked, void (*entry)(Parameters...)) {
  static void (*typed)(Parameters...);
  typed = entry;
  const int sizes[] = {(std::is_pointer_v<Parameters> ? -1 : int(sizeof(Parameters)))..., 0};
  check_and_run(asked, sizes, sizeof...(Parameters), [] { call(typed, std::index_sequence_for<Parameters...>()); });
  return outcome;
}

}  // namespace
}  // namespace lanewise

// In place of the C library's, which would put the __shared__ variables on the heap. `index` is the ELF ABI's
// tls_index: a module, and an offset in its thread-local storage.
extern "C" __attribute__((visibility("hidden"), used)) void* __tls_get_addr(const size_t* index) {
  return lanewise::static_shared + index[1];
}

#define LANEWISE_EXPORT(entry)                                                                   \
  static const int lanewise_counted_##entry = ++lanewise::kernels_in_module;                     \
  extern "C" __attribute__((visibility("default"))) int lanewise_launch_##entry(void* request) { \
    return lanewise::launch((lanewise::Request*)request, ::entry);                               \
  }
