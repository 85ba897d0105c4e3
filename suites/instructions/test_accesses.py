"""Loads and stores with every qualifier, in every size; hints to the caches; and tests and conversions of addresses.

A qualifier or a hint has no effect that a program can see, so these cases show that the data survive it.

Not assumed: what a discarded line holds until it is written again; or whether constants lie within the global window.
"""

import numpy as np

from lanewise import InOut, Out, Struct, assert_exact
from lanewise.cases import cases
from lanewise.execute.compare import check_bits
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.instructions import accesses
from lanewise.kernels.instructions.accesses import LINE_WORDS, SLOT_BYTES, THREADS, WINDOW_WORDS, WINDOWS
from lanewise.kernels.types import U8, U32, U64

SAMPLED = (
    "ld.global.cv",
    "ld.global.nc",
    "ldu.global",
    "ld.global.nc.L2:cache_hint.range.global.L2:evict_last.L2:evict_first",
    "st.global.wt",
    "st.global.L2:cache_hint.fractional.L2:evict_first",
    "prefetch.global.L2",
    "prefetchu.L1",
    "applypriority.global.L2:evict_normal",
    "discard.global.L2",
)


def is_sampled(case):
    return str(case.form) in (("ld.global", "st.global") if case.quadword else SAMPLED)


@cases(accesses.access, form=accesses.LOADS, quadword=(False, True), standard=is_sampled)
def test_load(device, rng, case):
    """A narrow number is extended to its register. All lanes of a warp give `ldu` one address."""
    shapes, slots = case.form.shapes(case.quadword), rng.permutation(THREADS).astype(np.int32)
    slots = np.repeat(slots[::32], 32) if case.form.text.startswith("ldu") else slots
    memory = random_bits(rng, U8, (len(shapes), THREADS, SLOT_BYTES))
    expected = np.zeros((len(shapes), THREADS, 4), np.uint64)
    (values,) = device.launch(case.kernel, slots, memory, InOut(expected.copy()), threads=THREADS)
    for at, shape in enumerate(shapes):
        numbers = memory[at, slots, shape.offset :].view(shape.type.dtype)
        expected[at, :, : shape.count] = numbers.astype(shape.register.dtype)
    check_bits(values, expected, locate=lambda at: f"{case.form.text}.{shapes[at[0]]}")


@cases(accesses.access, form=accesses.STORES, quadword=(False, True), standard=is_sampled)
def test_store(device, rng, case):
    """A narrow number is cut from its register, and the bytes beside it stay."""
    shapes, slots = case.form.shapes(case.quadword), rng.permutation(THREADS).astype(np.int32)
    expected = random_bits(rng, U8, (len(shapes), THREADS, SLOT_BYTES))
    values = random_bits(rng, U64, (len(shapes), THREADS, 4))
    (memory,) = device.launch(case.kernel, slots, InOut(expected.copy()), values, threads=THREADS)
    for at, shape in enumerate(shapes):
        expected[at, slots, shape.offset :] = values[at, :, : shape.count].astype(shape.type.dtype).view(np.uint8)
    check_bits(memory, expected, locate=lambda at: f"{case.form.text}.{shapes[at[0]]}")


@cases(accesses.hint, form=accesses.HINTS, standard=lambda case: str(case.form) in SAMPLED)
def test_hint(device, rng, case):
    x = random_bits(rng, U32, (THREADS, 2, LINE_WORDS))
    lines, y = device.launch(case.kernel, x, Out(x.shape, x.dtype), Out(x.shape, x.dtype), threads=THREADS)
    expected = np.stack([~x[:, 0], x[:, 1]], axis=1)
    assert_exact(lines, expected)
    assert_exact(y, expected[::-1])


@cases(
    accesses.windows,
    known=("none", *WINDOWS),
    level=("default", "off"),
    standard=lambda case: case.known in ("none", "shared") and case.level == "default",
)
def test_windows(device, rng, case):
    """`isspacep`, and `cvta` there and back. The window of a kernel's parameters lies within the global one."""
    window = rng.integers(0, len(WINDOWS), THREADS, np.int32)
    window[:] = WINDOWS.index(case.known) if case.known in WINDOWS else window
    word = rng.integers(0, WINDOW_WORDS, THREADS, np.int32)
    contents = random_bits(rng, U32, (len(WINDOWS), WINDOW_WORDS))
    contents[WINDOWS.index("const")] = 1 + np.arange(WINDOW_WORDS)
    outputs = Out((THREADS, len(WINDOWS)), np.uint32), Out(THREADS, np.uint32), Out(THREADS, np.int64)
    given = Struct(*contents[WINDOWS.index("param")])
    answers, loaded, drifts = device.launch(case.kernel, window, word, contents, given, *outputs, threads=THREADS)
    lies_in, asked = np.array(WINDOWS)[window, None], np.array(WINDOWS)
    holds = (lies_in == asked) | ((lies_in == "param") & (asked == "global"))
    assert_exact(answers, holds.astype(np.uint32), where=(lies_in != "const") | (asked != "global"))
    assert_exact(loaded, contents[window, word])
    assert_exact(drifts, np.int64(0))
