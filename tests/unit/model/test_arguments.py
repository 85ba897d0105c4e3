"""Which kernels and arguments are refused before a launch."""

import numpy as np
import pytest

from lanewise import InOut, Kernel, Out, Pointer, Struct
from lanewise.model.binding import bind
from lanewise.model.errors import Failure, UsageError
from lanewise.support.signature import check_signature


@pytest.mark.parametrize(
    ("declaration", "argument", "accepted"),
    [
        ("const float* __restrict__ x", np.zeros(1, np.float32), True),
        ("float* x", np.zeros(1), False),
        ("float* x", np.zeros(1, np.int32), False),
        ("global int *x", Out(1, np.uint32), True),
        ("int* x", InOut(np.zeros(1, np.float32)), False),
        ("const unsigned* x", np.zeros(2, np.float16), True),
        ("const unsigned* x", np.zeros(2, np.int64), False),
        ("char* x", np.zeros(2), True),
        ("float4* x", np.zeros(4, np.float32), True),
        ("float4* x", np.float32(1), False),
        ("int n", np.int32(1), True),
        ("int n", np.int64(1), False),
        ("int n", np.float32(1), False),
        ("int n", np.zeros(1, np.int32), False),
        ("Handle h /* , int not_one */", np.zeros(1), True),
        ("global int* x, local int* s", np.zeros(1, np.int32), True),
        ("local int* s, global int* x", np.zeros(1, np.int32), False),
        ("float* x", None, True),
        ("long x", None, False),
        ("float* x", Pointer(np.zeros(2), 1), False),
        ("Params p", Struct(np.int32(1)), True),
        ("Params* p", Struct(np.int32(1)), False),
        ("int n", Struct(np.int32(1)), False),
        ("float x[]", np.zeros(1, np.float32), True),
    ],
)
def test_argument_types(declaration, argument, accepted):
    try:
        check_signature("k", f"void k({declaration}) {{}}", bind([argument]).values, shared_bytes=16)
    except Failure:
        assert not accepted
    else:
        assert accepted


@pytest.mark.parametrize("argument", [1, 1.5, True, [1], np.array([None]), np.zeros(1, ">i4")])
def test_what_has_no_plain_meaning_is_refused(argument):
    with pytest.raises(TypeError, match="argument 3"):
        bind([None, None, argument])


@pytest.mark.parametrize(
    ("name", "keywords", "words"),
    [
        ("k", {}, "has no source"),
        ("a b", {"cuda": ""}, "entry function"),
        ("k", {"cuda": "src/k.cu"}, "for a file, pass Path"),
        ("k", {"cuda": b""}, "takes a str or a Path"),
        ("k", {"cuda": "", "shared_bytes": -1}, "negative"),
        ("k", {"cuda": "", "options": {"cdua": []}}, "did you mean 'cuda'"),
    ],
)
def test_a_bad_kernel_is_refused(name, keywords, words):
    with pytest.raises((TypeError, ValueError, UsageError), match=words):
        Kernel(name, **keywords)
