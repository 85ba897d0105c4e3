// What a module exports: for each kernel, a function that checks a request and runs it.
#pragma once

#include <type_traits>
#include <utility>

namespace lanewise {
namespace {

constexpr size_t MOST_COOPERATING = 1 << 16;  // threads; each takes some 8 KiB
int kernels_in_module;

void run_with_shared_memory() {
  const SharedPages both[] = {{"dynamic", dynamic_shared, dynamic_shared_bytes},
                              {"static", static_shared, thread_local_bytes()}};
  void* const region = mmap((void*)SHARED_REGION, SHARED_REGION_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (region == (void*)SHARED_REGION && both[0].open() && both[1].open()) {
    for_each_shared(allow);
    on_bad_access([](const char* text) {
      if (outcome) return;
      keep_bad_access(text);
      report(OVERRAN, "in group (%u, %u, %u), thread %d", blockIdx.x, blockIdx.y, blockIdx.z, running);
    });
    run_grid();
    for (const SharedPages& pages : both)
      if (!pages.guards_intact() && !outcome)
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
  request = asked, outcome = DONE, kernel = entry, dynamic_shared_bytes = asked->shared_bytes;
  if (count != request->count) return report(REFUSED, "takes %u arguments, but got %u", count, request->count);
  for (unsigned position = 0; position < count; ++position) {
    if (sizes[position] == request->sizes[position]) continue;
    if (sizes[position] < 0) return report(REFUSED, "argument %u must be a buffer", position + 1);
    if (request->sizes[position] >= 0)
      return report(REFUSED, "argument %u takes %d bytes, but got %d", position + 1, sizes[position],
                    request->sizes[position]);
    return report(REFUSED, "argument %u must be a scalar or a Struct of %d bytes", position + 1, sizes[position]);
  }
  if (kernels_in_module == 1 && shared_bytes() > SHARED_BYTES + 16)
    return report(REFUSED, "has some %zu bytes of static and %u of dynamic shared memory, but there are %zu in all",
                  shared_bytes() - dynamic_shared_bytes, request->shared_bytes, SHARED_BYTES);
  if (request->cooperative && count_of(request->groups) > MOST_COOPERATING / count_of(request->threads))
    return report(REFUSED, "a cooperative launch can have up to %zu threads here", MOST_COOPERATING);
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

#define LANEWISE_EXPORT(entry)                                                                   \
  static const int lanewise_counted_##entry = ++lanewise::kernels_in_module;                     \
  extern "C" __attribute__((visibility("default"))) int lanewise_launch_##entry(void* request) { \
    return lanewise::launch((lanewise::Request*)request, ::entry);                               \
  }
