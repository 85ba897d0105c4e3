// What AddressSanitizer must be told under `--sanitize`. Without that, all of this does nothing.
#pragma once

#if LANEWISE_SANITIZE
#include <dlfcn.h>
#include <sanitizer/asan_interface.h>

// The first of a launch, for runtimes/host_sanitized.py.
struct BadAccess {
  size_t address, bytes;
  int is_write;
  const char* sort;
  char report[4096];
};
__attribute__((visibility("default"))) BadAccess lanewise_bad_access;
#endif

namespace lanewise {
namespace {

#if LANEWISE_SANITIZE
const void* scheduler_stack;
size_t scheduler_stack_bytes;

inline void forbid(void* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void allow(void* start, size_t bytes) { __asan_unpoison_memory_region(start, bytes); }
inline void entering_fiber(stack_t stack) { __sanitizer_start_switch_fiber(nullptr, stack.ss_sp, stack.ss_size); }
inline void entered_fiber() { __sanitizer_finish_switch_fiber(nullptr, &scheduler_stack, &scheduler_stack_bytes); }
inline void leaving_fiber() { __sanitizer_start_switch_fiber(nullptr, scheduler_stack, scheduler_stack_bytes); }
inline void left_fiber() { __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr); }
inline void on_bad_access(void (*callback)(const char*)) { __asan_set_error_report_callback(callback); }

inline void keep_bad_access(const char* report) {
  lanewise_bad_access = {size_t(__asan_get_report_address()), __asan_get_report_access_size(),
                         __asan_get_report_access_type(), __asan_get_report_description()};
  strncpy(lanewise_bad_access.report, report, sizeof lanewise_bad_access.report - 1);
}

// The C library's own. ASan's takes the frames that it leaves for dead, and would clear their red zones.
const auto plain_longjmp = (void (*)(jmp_buf, int))dlsym(dlopen("libc.so.6", RTLD_LAZY), "_longjmp");
inline void jump(jmp_buf to) { plain_longjmp(to, 1); }
#else
inline void forbid(void*, size_t) {}
inline void allow(void*, size_t) {}
inline void entering_fiber(stack_t) {}
inline void entered_fiber() {}
inline void leaving_fiber() {}
inline void left_fiber() {}
inline void on_bad_access(void (*)(const char*)) {}
inline void keep_bad_access(const char*) {}
inline void jump(jmp_buf to) { _longjmp(to, 1); }
#endif

}  // namespace
}  // namespace lanewise
