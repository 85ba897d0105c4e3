"""Arithmetic on the halves or bytes of a word, of which only a part is kept.

NVRTC has dropped the constant of `(unsigned short)__vadd2(x, 0x00030005)`. Whether it does depends on what becomes
of that value: it is stored as it is, as reported, or widened to int, or converted to float.
https://github.com/triton-lang/triton/issues/11581

Not assumed: that signed parts wrap, so sums and differences are of unsigned ones.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import regress
from lanewise.kernels.inputs.idioms import with_edges

GROUPS, THREADS = 4, 64
OPS = {
    "add": np.add,
    "sub": np.subtract,
    "mins": np.minimum,
    "minu": np.minimum,
    "maxs": np.maximum,
    "maxu": np.maximum,
}
KEPT = {
    "low": lambda word: word % 2**16,
    "signed_low": lambda word: (word + 2**15) % 2**16 - 2**15,
    "byte": lambda word: word % 2**8,
    "signed_byte": lambda word: (word + 2**7) % 2**8 - 2**7,
    "high": lambda word: word // 2**16,
    "masked_low": lambda word: word % 2**16,
    "masked_high": lambda word: word - word % 2**16,
    "whole": lambda word: word,
}
REPORTED = {"op": "add", "parts": 2, "operands": "x,c", "constant": "small", "kept": "low", "stored": "as_is"}


def departures(case):
    return {axis for axis, value in REPORTED.items() if getattr(case, axis) != value}


@cases(
    regress.packed,
    op=OPS,
    parts=(2, 4),
    operands=("x,c", "c,x", "x,a", "x,c+a,c"),
    constant=regress.PACKED_CONSTANTS,
    kept=KEPT,
    stored=("as_is", "widened", "converted"),
    where=lambda case: (
        (case.constant == "small" or case.operands == "x,c")
        and (case.stored == "as_is" or regress.KEPT_TYPES[case.kept].bits < 32)
    ),
    smoke=lambda case: departures(case) <= {"op"},
    standard=lambda case: (
        any(departures(case) <= {"op", axis} for axis in ("parts", "operands", "constant"))
        or departures(case) <= {"kept", "stored"}
    ),
)
def test_narrowed(device, rng, case):
    """In "x,c+a,c", two operations share the constant, and only the second is narrowed."""
    part, stored = regress.packed_part(case.op, case.parts), regress.stored_type(case.kept, case.stored)
    x, a = with_edges(rng, part, (2, GROUPS * THREADS * case.parts)).view(np.uint32)
    words = {"x": x, "a": a, "c": np.full_like(x, regress.PACKED_CONSTANTS[case.constant])}
    *whole, narrowed = (
        OPS[case.op](*(words[name].view(part.dtype) for name in pair.split(","))).view(np.uint32)
        for pair in case.operands.split("+")
    )
    expected = KEPT[case.kept](narrowed.astype(np.int64)).astype(stored.dtype), *whole
    outputs = (Out(x.shape, each.dtype) for each in expected)
    got = device.launch(case.kernel, x, a, *outputs, groups=GROUPS, threads=THREADS)
    for actual, wanted in zip(got, expected, strict=True):
        assert_exact(actual, wanted)
