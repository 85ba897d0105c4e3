#pragma once
#ifdef __CUDACC_RTC__
#include <cuda/std/cstddef>
#endif
#ifndef NULL
#define NULL nullptr
#endif
#undef offsetof  // libcu++'s is no constant expression
#ifdef __CUDACC_RTC__
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#else
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif

namespace std {
using ::ptrdiff_t;
using ::size_t;
typedef decltype(nullptr) nullptr_t;
}
