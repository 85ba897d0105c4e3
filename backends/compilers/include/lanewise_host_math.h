// What nvcc declares for host code with no #include, and clang does not. Host code never runs, so nothing is defined.
#include <math.h>

template <class A, class B> __attribute__((host)) auto min(A a, B b) -> decltype(a + b);
template <class A, class B> __attribute__((host)) auto max(A a, B b) -> decltype(a + b);
