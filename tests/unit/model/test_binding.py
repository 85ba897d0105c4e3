"""Which buffers a launch's arguments come to, and how a struct is laid out."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise import InOut, Out, Pointer, Struct
from lanewise.backends.targets import nvidia
from lanewise.model.binding import bind
from lanewise.model.grid import Grid

X, OUT = np.zeros((2, 4), np.float32), Out(8, np.int32)
SCALARS = st.sampled_from([np.int8(1), np.uint16(2), np.int32(3), np.float32(4), np.float64(5), np.bool_(True), None])
FIELDS = st.lists(st.recursive(SCALARS, lambda inner: st.lists(inner, min_size=1, max_size=4)), min_size=1, max_size=5)


def ours(fields):
    return Struct(*(ours(each) if isinstance(each, list) else each for each in fields))


def in_c(field):
    if not isinstance(field, list):
        return ctypes.c_void_p() if field is None else np.ctypeslib.as_ctypes_type(field.dtype)(field.item())
    members = list(map(in_c, field))
    fields = [(f"f{at}", type(member)) for at, member in enumerate(members)]
    return type("S", (ctypes.Structure,), {"_fields_": fields})(*members)


@given(FIELDS)
def test_a_struct_has_the_bytes_that_c_gives_it(fields):
    (record,) = bind([ours(fields)]).values
    assert record.octets == bytes(in_c(fields))


@pytest.mark.parametrize(
    ("field", "offset", "size"),
    [
        (np.complex64(0), 8, 16),
        (Struct(), 1, 2),
        (Struct(np.float32(0), align=16), 16, 32),
        (np.zeros((), "i4,f4")[()], 4, 12),
        (np.zeros((), "i1,f4")[()], 1, 6),
        (np.zeros((), [("sizes", "i8", 2)])[()], 8, 24),
        (X, 8, 16),
    ],
)
def test_where_a_field_lies_after_a_byte(field, offset, size):
    struct = Struct(np.int8(0), field)
    assert (struct.offsets[1], struct.size) == (offset, size)


@pytest.mark.parametrize(
    ("arguments", "buffers"),
    [
        ([OUT, OUT], ["argument 1", "argument 2"]),
        ([Pointer(OUT), Pointer(OUT, 8)], ["argument 1"]),
        ([Pointer(OUT, 1), OUT], ["argument 1"]),
        ([X, X, Pointer(X, 1)], ["argument 1", "argument 2"]),
        ([InOut(X), Pointer(X, 1)], ["argument 1", "argument 2"]),
        ([None, Struct(None, Struct(OUT), X), Pointer(X)], ["argument 2, field 2, field 1", "argument 2, field 3"]),
    ],
)
def test_which_arguments_share_a_buffer(arguments, buffers):
    assert [buffer.name for buffer in bind(arguments).buffers] == buffers


def test_a_python_kernel_gets_the_rest_of_a_buffer_for_an_offset():
    assert bind([Pointer(X), Pointer(X, 3)]).types == (("float32", (2, 4)), ("float32", (5,)))


@pytest.mark.parametrize(("argument", "needs"), [(None, "null pointers"), (Struct(X), "structs by value")])
def test_python_devices_skip_what_they_cannot_pass(argument, needs):
    cuda = nvidia.capabilities("sm_90")
    assert bind([argument]).unmet_by(cuda) is None
    reason = bind([argument]).unmet_by(replace(cuda, backend="numba-cuda", dialects=("numba_cuda",)))
    assert reason == f"needs {needs}, which numba-cuda cannot pass"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: bind([Pointer(X, 9)]), "argument 1 points to element 9 of a buffer of 8"),
        (lambda: bind([Struct(Pointer(X, -1))]), "argument 1, field 1 points to element -1"),
        (lambda: bind([OUT, OUT, Pointer(OUT)]), "is ambiguous"),
        (lambda: bind([Pointer(np.array([None]))]), "argument 1 has the dtype object"),
        (lambda: Pointer(np.int32(1)), "Pointer requires an array, Out or InOut, not int32"),
        (lambda: Pointer(X, 1.5), "integer"),
        (lambda: Struct(X, 5), "field 2 of the Struct is a bare Python int"),
        (lambda: Struct(align=24), "power of two"),
        (lambda: InOut([1]), "InOut requires an array, not list"),
        (lambda: Grid.of((4, 3), 1, 0, (2, 2), cooperative=False), "not a whole number of clusters"),
        (lambda: Grid.of(1, 1, 0, 0, cooperative=False), "cluster must be one to three positive"),
        (lambda: Grid.of(1, 1, -1, None, cooperative=False), "shared_bytes cannot be negative"),
    ],
)
def test_a_refusal_names_its_cause(make, words):
    with pytest.raises((TypeError, ValueError), match=words):
        make()


@pytest.mark.parametrize(("arch", "reason"), [("sm_80", "needs feature cluster"), ("sm_90", None)])
def test_clusters_begin_with_hopper(arch, reason):
    assert Grid.of(4, 1, 0, 2, cooperative=True).needs.unmet_by(nvidia.capabilities(arch)) == reason
