"""Every sparse `mma.sp` and `wgmma.mma_async.sp` of sm_80 to sm_90. PTX ISA, "Sparse matrix storage".

Each is a dense atom with K doubled. Its A holds only the kept half of each row, laid out as the dense A is.
"""

from dataclasses import replace
from functools import cache

from lanewise.kernels.atoms.mma import MMA, layout_of_b
from lanewise.kernels.atoms.nvidia import dotted
from lanewise.kernels.atoms.record import Atom, Sparsity
from lanewise.kernels.atoms.wgmma import WGMMA
from lanewise.kernels.types import B1, F32, F64, Type
from lanewise.layout import Layout
from lanewise.oracles.sparse import chunk_length


@cache
def _sparsity(m: int, k: int, type: Type, ordered: bool) -> Sparsity:
    """A quad has the metadata of rows g and g + 8. The lanes that those do not fill belong to other selectors."""
    chunk = chunk_length(type.bits)
    chunks = k // chunk
    lower, selector = 8 * chunks, m * chunks
    if type.bits >= 16:  # a lane has four chunks of both rows
        in_quad = Layout((2, 2), (selector, 2 * selector) if chunks == 4 else (4, selector))
        values = Layout((4, 2), (1, lower))
    else:  # or eight of one
        in_quad, values = Layout((2, 2), (lower, selector if chunks == 8 else 8)), Layout(8, 1)
    lanes = Layout((in_quad.shape, 8, m // 16), (in_quad.stride, chunks, 16 * chunks * (m > 16)))
    return Sparsity(chunk, Layout((lanes.shape, values.shape), (lanes.stride, values.stride)), ordered)


def _doubled(dense: Atom, variant: str, ptx: str | None, *, ordered: bool = False) -> Atom:
    k, family = 2 * dense.k, f"{dense.family}.sp"
    before, after = (f"m{dense.m}n{dense.n}k{each}" for each in (dense.k, k))
    of_a, of_b, of_c, of_d = dense.layouts
    return replace(
        dense,
        name=dotted(dense.name.replace(f"{dense.family}.{before}", f"{family}.{after}"), "ordered" * ordered),
        family=family,
        instruction=dense.instruction.replace(".sync", f".{variant}.sync").replace(before, after),
        k=k,
        layouts=(of_a, of_b and layout_of_b(k, dense.b), of_c, of_d),
        sparsity=_sparsity(dense.m, k, dense.a, ordered),
        min_arch="sm_80" if dense.min_arch == "sm_75" else dense.min_arch,
        min_ptx=ptx,
    )


def _has_sparse_form(dense: Atom) -> bool:
    if dense.a.bits == 8 and not dense.a.is_integer:  # the other fp8 forms came with sm_120
        return (dense.k, dense.d) == (32, F32)
    return dense.m == 16 and dense.a not in (B1, F64)


_HALVED = [atom for atom in MMA if _has_sparse_form(atom)]
MMA_SP = (
    *(_doubled(atom, "sp", atom.min_ptx) for atom in _HALVED),
    *(_doubled(atom, "sp::ordered_metadata", "8.5", ordered=True) for atom in _HALVED),
)
WGMMA_SP = tuple(_doubled(atom, "sp", atom.min_ptx or "8.2") for atom in WGMMA if atom.a is not B1)
