"""NVIDIA's warp-level `mma.sync` instructions, from the PTX ISA's "Warp Level Matrix Instructions"."""

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import F16, F32, S8, S32, Type
from lanewise.layout import Layout

_QUADS = (4, 8)  # a lane is (its place in a quad of four, the quad)


def _layouts(m: int, k: int, bits: int) -> tuple[Layout, Layout, Layout]:
    """A quad holds a row of A and of C, and a column of B. Its lanes take turns along k, a register each."""
    packed = max(1, 32 // bits)
    turns = k // (4 * packed)
    return (
        Layout((_QUADS, (packed, m // 8, turns)), ((packed, k), (1, 8 * k, 4 * packed))),
        Layout((_QUADS, (packed, turns)), ((packed * 8, 1), (8, 4 * packed * 8))),
        Layout((_QUADS, (2, m // 8)), ((2, 8), (1, 64))),
    )


def _mma(m: int, k: int, a: Type, b: Type, c: Type, min_arch: str) -> Atom:
    instruction = f"mma.sync.aligned.m{m}n8k{k}.row.col.{c}.{a}.{b}.{c}"
    name = f"mma.m{m}n8k{k}.{c}.{a}.{b}"
    return Atom(name, "nvidia", "mma", instruction, m, 8, k, a, b, c, 32, _layouts(m, k, a.bits), min_arch=min_arch)


MMA = (_mma(16, 16, F16, F16, F32, "sm_80"), _mma(16, 32, S8, S8, S32, "sm_80"))
