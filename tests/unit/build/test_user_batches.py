"""Which of users' kernels share a module, and what their texts become there."""

import pytest

from lanewise.build.batches import join
from lanewise.build.declarations import declarations_of
from lanewise.build.user_batches import UserBatch, grouped, without_suffixes
from lanewise.model.kernel import Source

K = 'extern "C" __global__ void k(int* y) { y[0] = 1; }'
MANY = 10_000


def source(body=K, entry="k", dialect="cuda", **more):
    return Source(dialect, "sm_90", entry, body, **more)


def sizes(sources, count=MANY, options=()):
    return [len(each.members) if isinstance(each, UserBatch) else 1 for each in grouped(sources, count, options)]


@pytest.mark.parametrize(
    ("before", "names"),
    [
        ("", ""),
        ("// a } comment's \"words\n/* and # more { */", ""),
        ("#define N 4\n#define TWICE(x) \\\n  do { x; x; } while (0)\n", ""),
        ("#include <cuda_fp16.h>\n#include <stdio.h>\n#include <cmath>", ""),
        ('static_assert(sizeof(int) == 4, "ERROR"); // why??', ""),
        ("typedef unsigned long long u64; using T = float;", "u64 T"),
        ("typedef float f4 __attribute__((ext_vector_type(4))); typedef int row[4];", "f4 row"),
        ("typedef struct { int a, b; } Pair; struct __align__(8) Box { int c; };", "Pair Box"),
        ("constexpr int N = (1 << 4); static const float E = 2.5;", "N E"),
        ("template <typename T, int N> __device__ __forceinline__ T& pick(T* x) { return x[N]; }", "pick"),
        ("__global__ void __launch_bounds__(32, 1) other(float* x) {};", "other"),
        ("#ifdef A\ntypedef int T;\n#else\ntypedef long T;\n#endif\n", "T"),
        ('extern "C" { __device__ int one() { return 1; } }', "one"),
        ("__device__ void f(struct Unseen* p) { extern __shared__ float buffer[]; }", "f Unseen buffer"),
        ("extern __shared__ char bytes[]; namespace cg = cooperative_groups;", "bytes cg"),
    ],
)
def test_every_name_at_file_scope_is_found(before, names):
    assert declarations_of(f"{before}\n{K}").names == {"k", *names.split()}


@pytest.mark.parametrize(
    "before",
    [
        "__device__ int counter;",
        "__constant__ int table[2] = {1, 2};",
        "__device__ int declared_only(int);",
        "typedef int a, b;",
        "const int a = 1, b = 2;",
        "struct S { int a; } variable;",
        "enum { A };",
        "namespace n { }",
        "using namespace nvcuda;",
        "__device__ int operator+(int2 a, int2 b) { return 0; }",
        "template <> __device__ int f<int>() { return 0; }",
        "#pragma pack(1)",
        '_Pragma("pack(1)")',
        "#pragma unroll",
        "#line 7",
        '#include "own.h"',
        "#include <cub/cub.cuh>",
        "typedef int T;\n#include <cuda_fp16.h>",
        "#define k other",
        "#define __global__",
        "#define HIDDEN int hidden;\nHIDDEN",
        "#define HIDDEN int hidden;\n#define OUTER HIDDEN\nOUTER",
        "#define TWO a,\ntypedef int TWO b;",
        "#define SAME(x) x\nSAME(int hidden;)",
        "#define CLOSE }\n",
        "__device__ int f() { return 1; } __device__ int g() { auto p = f; return p(); }",
        "__device__ int g(int (*p)(int)) { return p(1); }",
        "#define A 64\nextern __shared__ __align__(A) char a[];",
        "__device__ float sqrtf(float x) { return x; }",
        "template <int N>" + " " * 15_000 + ";",
        "// ??/",
        "#define ARRAY extern __shared__ int a[];\n__device__ void f() { ARRAY }",
        "__device__ void f() { __shared__ extern int a[]; }",
        "#define JOIN(a, b) a##b\n",
        "#define DROP(x)\n__device__ void f() { DROP({) }",
        "__device__ void f() {\n#if A\n}\n#endif\n}",
        "#if A\n",
        "__device__ int line() { return __LINE__; }",
        "__device__ int count() { return __COUNTER__; }",
        "__device__ int x() { return threadIdx.x; }",
        "struct __attribute__((packed)) S { int a; }; typedef int packed;",
        "typedef int unroll;",
        "/* never closed",
        '__device__ void f() { auto s = R"(")"; }',
        "__device__ void f() <% %>",
        "__device__ int f() { return 1'0 + 1'0; }",
        "// \\ \n",
        "typedef int größe;",
        "int main() { k<<<1, 1>>>(0); }",
        "// " + "x" * 20_000,
    ],
    ids=lambda before: before[:40],
)
def test_a_text_that_could_affect_another_stays_alone(before):
    assert sizes([source(f"{before}\n{K}"), source(), source()]) == [1, 2]


@pytest.mark.parametrize(
    "odd",
    [
        source(options=("-O1",)),
        source(f"#include <cuda_fp16.h>\n{K}"),
        source(entry="absent"),
        source(f"extern __shared__ int a[]; {K}"),
        source(f"#define N 1\ntemplate <int> {K}", entry="k<N>"),
        source(K + "\\"),
        source(dialect="ptx"),
    ],
)
def test_only_kernels_that_compile_alike_share_a_module(odd):
    assert sorted(sizes([source(), odd, source()])) == [1, 2]


@pytest.mark.parametrize("option", ["-Dk=other", "-DEND=}", "-Werror"])
def test_options_that_reach_into_a_text_keep_it_alone(option):
    assert sizes([source(), source()], options=[option]) == [1, 1]


def test_a_macro_of_the_options_is_never_undefined():
    text = f"#ifndef TILE\n#define TILE 32\n#endif\n{K}"
    assert [sizes([source(text)] * 2, options=[option]) for option in ("-DOTHER=8", "-DTILE=8")] == [[2], [1, 1]]


def test_assembly_stays_alone_where_its_labels_are_the_modules():
    text = K.replace("y[0] = 1", 'asm("label:")')
    assert [sizes([source(text, dialect=dialect)] * 2) for dialect in ("cuda", "hip")] == [[2], [1, 1]]


@pytest.mark.parametrize(("count", "largest"), [(16, 1), (17, 2), (160, 10), (2000, 64)])
def test_a_few_kernels_stay_alone_and_many_fill_batches(count, largest):
    found = sizes([source()] * count, count)
    assert (max(found), sum(found)) == (largest, count)


def test_each_text_gets_names_of_its_own_and_keeps_its_literals():
    text = f'typedef int T; // a T\r\n__device__ T f() {{ return sizeof("T // f"); }}\r\n{K}'
    (batch,) = grouped([source(text), source(text)], MANY, ())
    first, second = together = batch.isolated(mangles=True)
    assert (first.entry, without_suffixes(second.entry), second.entry != "k") == ("k", "k", True)
    assert declarations_of(first.body).names.isdisjoint(declarations_of(second.body.partition("#ifdef")[0]).names)
    assert join(together).text.count('sizeof("T // f")') == 2


def test_a_kernel_is_renamed_if_another_text_mentions_its_name():
    (batch,) = grouped([source(), source(K.replace("void k", "void other").replace("1", "k"), "other")], MANY, ())
    assert [each.entry == each.entry.partition("_")[0] for each in batch.isolated(mangles=True)] == [False, True]
