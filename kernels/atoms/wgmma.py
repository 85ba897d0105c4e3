"""Every dense `wgmma.mma_async`, and how it reads shared memory. PTX ISA, "Asynchronous Warpgroup Level Matrix
Multiply-Accumulate Instructions"."""

from dataclasses import dataclass
from functools import cache

from lanewise.kernels.atoms.nvidia import FP8_PAIRS, INT8_PAIRS, QUADS, dotted, nvidia_atom
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import B1, BF16, F16, F32, S32, TF32, Type
from lanewise.layout import Layout, Swizzle, SwizzledLayout

SWIZZLES = (0, 32, 64, 128)  # in bytes
_FLOAT_N = range(8, 257, 8)
_INTEGER_N = (8, 16, 24, *range(32, 257, 16))
_WARPGROUP = (*QUADS, 4)  # each of four warps holds 16 rows, as in mma.sync


@cache
def _of_a(bits: int) -> Layout:
    k, packed = 256 // bits, 32 // bits
    return Layout((_WARPGROUP, (packed, 2, 2)), ((packed, k, 16 * k), (1, 8 * k, 4 * packed)))


@cache
def _of_d(n: int) -> Layout:
    return Layout((_WARPGROUP, (2, 2, n // 8)), ((2, n, 16 * n), (1, 8 * n, 8 if n > 8 else 0)))


def _wgmma(n: int, a: Type, b: Type, d: Type, saturates: bool, a_in_registers: bool) -> Atom:
    k = 256 // a.bits
    shape, limit = f"m64n{n}k{k}", "satfinite" * saturates
    return nvidia_atom(
        name=dotted("wgmma", shape, d, a, b, limit, "rs" if a_in_registers else "ss"),
        family="wgmma",
        instruction=dotted("wgmma.mma_async.sync.aligned", shape, limit, d, a, b, "and.popc" * (a is B1)),
        m=64,
        n=n,
        k=k,
        a=a,
        b=b,
        c=d,
        d=d,
        layouts=(_of_a(a.bits) if a_in_registers else None, None, _of_d(n), _of_d(n)),
        sub_groups=4,
        product="and" if a is B1 else "multiply",
        saturates=saturates,
        min_arch="sm_90a",
        min_ptx="8.4" if a.is_integer and a is not b else None,
    )


_TYPES = (
    *((F16, F16, d, False) for d in (F16, F32)),
    *((a, a, F32, False) for a in (BF16, TF32)),
    *((a, b, d, False) for a, b in FP8_PAIRS for d in (F16, F32)),
    *((a, b, S32, saturates) for a, b in INT8_PAIRS for saturates in (False, True)),
    (B1, B1, S32, False),
)
WGMMA = tuple(
    _wgmma(n, a, b, d, saturates, a_in_registers)
    for a, b, d, saturates in _TYPES
    for n in (_INTEGER_N if d is S32 else _FLOAT_N)
    for a_in_registers in (False, True)
)


@dataclass(frozen=True)
class SharedTile:
    """An operand as wgmma reads it from shared memory, starting at a multiple of 1,024 bytes."""

    layout: SwizzledLayout  # from (row of A or column of B, k) to a byte; eight b1 elements count as one k
    descriptor: int  # all but the address
    bytes: int

    @classmethod
    def of(cls, extent: int, k: int, type: Type, swizzle: int, *, transposed: bool = False) -> "SharedTile":
        """The canonical layouts. Each repeats a pattern of 8 lines, of 16 bytes or of the swizzle's width."""
        size, line = max(1, type.bits // 8), max(16, swizzle)
        k, per_line = k * type.bits // (8 * size), line // size
        if transposed:  # a line runs along M or N
            if extent % per_line:
                raise ValueError(f"a transposed tile with a {swizzle}-byte swizzle cannot be {extent} wide")
            along, across = 8 * line, k * line
            layout = Layout(((per_line, extent // per_line), k), ((size, across), line))
            leading, stride = (across, along) if swizzle else (along, across)
        elif swizzle:
            if k > per_line:
                raise ValueError(f"{k} elements of {type} do not fit a line of a {swizzle}-byte swizzle")
            layout, leading, stride = Layout((extent, k), (line, size)), 16, 8 * line
        else:
            leading, stride = 128, 128 * k // per_line
            layout = Layout(((8, extent // 8), (per_line, k // per_line)), ((16, stride), (size, leading)))
        mode = {0: 0, 128: 1, 64: 2, 32: 3}[swizzle]
        swizzled = SwizzledLayout(Swizzle(SWIZZLES.index(swizzle), 4, 3), layout)
        return cls(swizzled, mode << 62 | stride >> 4 << 32 | leading >> 4 << 16, layout.cosize + -layout.cosize % 1024)
