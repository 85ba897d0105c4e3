"""Dot products of narrow floats. The guides do not say how they round."""

import numpy as np

from lanewise.backends.simulator.tables.floats import bits_of, flushed, wide
from lanewise.backends.simulator.tables.narrow_floats import FORMATS, unpacked
from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.model.arguments import Array
from lanewise.oracles.formats import finfo
from lanewise.oracles.matrix_core import dot_bits

_INTO_RESULT = ("result",)


def _sum(a: Array, b: Array, c: Array) -> Array:
    return np.asarray((wide(a) * wide(b)).sum(0) + wide(c))


def _of_cdna(name: str, factors: str, unwritten: tuple[str, ...] = ()) -> Table:
    """The guide says that subnormals are flushed, and LLVM that only gfx90a flushes them."""

    def normal(words: Array) -> Array:
        found = unpacked(words, FORMATS[factors])
        return np.where(np.abs(wide(found)) < float(finfo(found.dtype).smallest_normal), wide(found) * 0, wide(found))

    def flushing(a: Array, b: Array, c: Array) -> Array:
        return flushed(_sum(normal(a), normal(b), flushed(c)).astype(np.float32))

    def keeping(a: Array, b: Array, c: Array) -> Array:
        return _sum(unpacked(a, FORMATS[factors]), unpacked(b, FORMATS[factors]), c)

    return rows(name, "p32 p32 f32 -> f32", flushing, rival=keeping, error=1, flushes=False, unwritten=unwritten)


def _of_rdna(name: str, formats: str, arch: str, unwritten: tuple[str, ...] = ()) -> Table:
    """The bits that AMD measured, which the ISA does not promise. So the rival is the nearest to the true value."""
    names = formats.split()  # of the two factors and the sum

    def terms(*words: Array) -> tuple[Array, Array, Array]:
        a, b, c = (unpacked(each, FORMATS[name]) for each, name in zip(words, names, strict=True))
        return a, b, c[0]

    def measured(*words: Array) -> Array:
        a, b, c = terms(*words)
        return bits_of(dot_bits(a.T, b.T, c, arch))

    def nearest(*words: Array) -> Array:
        a, b, c = terms(*words)
        return bits_of(_sum(a, b, c).astype(c.dtype))

    signature = "p32 p32 b32 -> b32" if names[2] == "f32" else "p32 p32 p16 -> b16"
    return rows(name, signature, measured, rival=nearest, unwritten=unwritten)


def float_dots(arch: str) -> Table:
    """Under the names that the chip's generation has."""
    table: Table = {}
    for type in ("f16", "bf16"):
        if arch.startswith("gfx9"):
            table |= _of_cdna(f"v_dot2_f32_{type}", type)
            table |= _of_cdna(f"v_dot2c_f32_{type}", type, unwritten=_INTO_RESULT)
        else:
            table |= _of_rdna(f"v_dot2_f32_{type}", f"{type} {type} f32", arch)
            table |= _of_rdna(f"v_dot2acc_f32_{type}", f"{type} {type} f32", arch, unwritten=_INTO_RESULT)
            table |= _of_rdna(f"v_dot2_{type}_{type}", f"{type} {type} {type}", arch)
    if arch.startswith("gfx12"):
        for a in ("fp8", "bf8"):
            for b in ("fp8", "bf8"):
                table |= _of_rdna(f"v_dot4_f32_{a}_{b}", f"{a} {b} f32", arch)
    return table
