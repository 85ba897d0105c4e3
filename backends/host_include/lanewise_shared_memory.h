// Shared memory. It is mapped for each launch, with unmapped pages all around, so that a stray write faults and
// harms no later launch. __shared__ variables are the module's thread-local storage, which is moved there.
#pragma once

#include <link.h>

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[];  // the module, from the linker

namespace lanewise {
namespace {

constexpr size_t SHARED_BYTES = 64 << 10, SHARED_GUARD_BYTES = 4096, UNMAPPED_BYTES = 64 << 20;
constexpr unsigned char STALE = 0xCB;  // what shared memory holds before a kernel writes it

// A constant, since a kernel's file may keep an address in a global. ASan keeps the usual one for itself.
#if LANEWISE_SANITIZE
constexpr uintptr_t SHARED_REGION = 0x300000000000;
#else
constexpr uintptr_t SHARED_REGION = 0x4000000000;
#endif
constexpr size_t SHARED_REGION_BYTES = 5 * UNMAPPED_BYTES;
unsigned char* const dynamic_shared = (unsigned char*)(SHARED_REGION + UNMAPPED_BYTES + SHARED_GUARD_BYTES);
unsigned char* const static_shared = dynamic_shared + 2 * UNMAPPED_BYTES;
size_t dynamic_shared_bytes;

// Under the sanitizer the variables lie far apart, and the driver says where.
struct Variable {
  size_t offset, bytes;
};
const Variable *variables, *variables_end;

size_t thread_local_bytes() {
  const auto* module = (const ElfW(Ehdr)*)__ehdr_start;
  const auto* headers = (const ElfW(Phdr)*)(__ehdr_start + module->e_phoff);
  for (int header = 0; header < module->e_phnum; ++header)
    if (headers[header].p_type == PT_TLS) return headers[header].p_memsz;
  return 0;
}

// Calls `visit(start, bytes)` for each piece that a kernel may use.
template <class Visit>
void for_each_shared(Visit visit) {
  visit(dynamic_shared, dynamic_shared_bytes);
  if (!variables) visit(static_shared, thread_local_bytes());
  for (const Variable* each = variables; each != variables_end; ++each) visit(static_shared + each->offset, each->bytes);
}

size_t shared_bytes() {
  size_t total = 0;
  for_each_shared([&](unsigned char*, size_t bytes) { total += bytes; });
  return total;
}

void save_shared(unsigned char* to) {
  for_each_shared([&](unsigned char* start, size_t bytes) { memcpy(to, start, bytes), to += bytes; });
}

void restore_shared(const unsigned char* from) {
  for_each_shared([&](unsigned char* start, size_t bytes) { memcpy(start, from, bytes), from += bytes; });
}

// The pages that `bytes` of shared memory take, with a guard zone on each side.
struct SharedPages {
  const char* which;
  unsigned char* memory;
  size_t bytes;

  unsigned char* start() const { return memory - SHARED_GUARD_BYTES; }
  size_t size() const { return (bytes + 3 * SHARED_GUARD_BYTES - 1) / SHARED_GUARD_BYTES * SHARED_GUARD_BYTES; }
  bool open() const {
    if (mprotect(start(), size(), PROT_READ | PROT_WRITE)) return false;
    memset(start(), STALE, SHARED_GUARD_BYTES);
    memset(memory + bytes, STALE, size() - SHARED_GUARD_BYTES - bytes);
    return forbid(start(), size()), true;
  }
  bool guards_intact() const {
    allow(start(), size());
    for (unsigned char* at = start(); at < start() + size(); at = at + 1 == memory ? memory + bytes : at + 1)
      if (*at != STALE) return false;
    return true;
  }
};

}  // namespace
}  // namespace lanewise

// In place of the C library's, which would put the __shared__ variables on the heap. `index` is the ELF ABI's
// tls_index: a module, and an offset in its thread-local storage. An `extern __shared__` array has SIZE_MAX.
extern "C" __attribute__((visibility("hidden"), used)) void* __tls_get_addr(const size_t* index) {
  return index[1] == SIZE_MAX ? lanewise::dynamic_shared : lanewise::static_shared + index[1];
}

#if LANEWISE_SANITIZE
extern "C" __attribute__((visibility("default"))) void lanewise_shared_variables(const void* first, size_t count) {
  lanewise::variables = (const lanewise::Variable*)first, lanewise::variables_end = lanewise::variables + count;
}
#endif
