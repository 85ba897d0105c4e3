"""The kernels of the gemm suite: D = alpha A B + beta C, from global memory through shared memory to fragments."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.atoms import wmma
from lanewise.kernels.atoms.opcodes import expected_opcode
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.atoms.wgmma import SharedTile
from lanewise.kernels.inputs.matrices import KINDS, Problem, exact
from lanewise.kernels.judge import judge_gemm
from lanewise.kernels.mma import chip
from lanewise.kernels.storage import Stored
from lanewise.kernels.template import Template
from lanewise.kernels.types import BF16, F16, F32, Type
from lanewise.layout import Layout, Swizzle, SwizzledLayout, composition, tile_to_shape
from lanewise.model.arguments import Array
from lanewise.oracles.gemm import Epilogue

_VECTOR_BYTES = 16  # the widest copy


class Extents(NamedTuple):
    """The sizes of a matrix product: A is m by k, and B is k by n."""

    m: int
    n: int
    k: int

    @classmethod
    def parse(cls, text: str) -> "Extents":
        return cls(*map(int, text.split("x")))


class GemmKernel(Template):
    """A tiled matrix product of one shape, built on one atom."""

    def __init__(
        self,
        template: str,
        atom: Atom,
        shape: Extents,
        tile: Extents,
        orders: str,
        *,
        threads: int,
        shared_bytes: int,
        epilogue: Epilogue,
        scalars: tuple[np.generic, ...] = (),
        **parameters: Any,
    ) -> None:
        self.atom, self.shape, self.epilogue = atom, shape, epilogue
        m, n, k = shape
        operands = zip("abc", (atom.a, atom.b, atom.c), ((m, k), (k, n), (m, n)), orders, strict=True)
        self._stored = {
            name: Stored.of(type, *extents, order, alignment=_VECTOR_BYTES) for name, type, extents, order in operands
        }
        self._groups, self._threads = -(-m // tile.m) * -(-n // tile.n), threads
        self._scalars = scalars
        needs = replace(atom.needs, shared_bytes=shared_bytes, group_size=threads)
        parameters |= {"atom": atom, "shape": shape, "tile": tile, "stored": self._stored, "epilogue": epilogue}
        if epilogue.alpha:  # or else a compiler may rightly leave the product out
            parameters["opcode"] = partial(expected_opcode, atom)
        super().__init__(template, needs, cost=8, dialects=atom.dialects, **parameters)

    def multiply(self, device: Device, a: Array, b: Array, c: Array) -> Array:
        if self.epilogue.beta == 0:  # C is then not to be read, as in BLAS
            c = np.full_like(c, 1 if self.atom.c.is_integer else np.nan)
        inputs = [stored.holding(matrix) for stored, matrix in zip(self._stored.values(), (a, b, c), strict=True)]
        out = self._stored["c"].output()
        (d,) = device.launch(self, *inputs, out, *self._scalars, groups=self._groups, threads=self._threads)
        return self._stored["c"].written(d)


@dataclass(frozen=True)
class _SharedOperand:
    layout: Layout | SwizzledLayout  # from (row, column) to an element
    start: int  # in bytes
    elements: int  # from one stage to the next


def cooperative(
    atom: Atom,
    shape: str,
    tiling: str = "2x2",
    orders: str = "rcr",
    shared: str | None = None,
    copy_bits: int = 128,
    alpha_beta: str = "1,1",
    scalars: str = "constant",
    transform: str = "none",
    c_in: str | None = None,
    stages: int = 1,
    tile: str | None = None,
) -> GemmKernel:
    """Each group computes one `tile` of D, its sub-groups arranged as `tiling` says.

    `orders` has an r or a c for each of A, B and C. `shared` lays the tiles out plain, padded, swizzled or in
    blocks. `scalars` makes alpha and beta a constant or an argument. `transform` changes operands on load, results
    on store, both or none. `c_in` says where the sums meet C: in registers or in shared memory.
    """
    opaque = not atom.fragments
    shared, c_in = shared or ("blocks" if opaque else "plain"), c_in or ("shared" if opaque else "registers")
    down, across = map(int, tiling.split("x"))
    least = 2 * _VECTOR_BYTES  # so that even a line of bytes has two vectors to swizzle
    fitted = Extents(
        max(least, down * atom.m),
        max(least, across * atom.n * atom.blocks),
        max(atom.k, 8, least * 8 // max(8, atom.a.bits)),
    )
    extents = Extents.parse(tile) if tile else fitted
    (m, n, k), tiles, end = extents, {}, 0
    staged = [("a", atom.a, (m, k), (atom.m, atom.k)), ("b", atom.b, (k, n), (atom.k, atom.n))]
    staged += [("c", atom.c, (m, n), (atom.m, atom.n))] * (c_in == "shared")
    for (name, type, size, block), order in zip(staged, orders, strict=False):
        layout, elements = _shared_layout(type, size, order, shared, block if opaque else None)
        tiles[name] = _SharedOperand(layout, end, elements)
        end += elements * type.dtype.itemsize * (1 if name == "c" else stages)
    alpha, beta = map(int, alpha_beta.split(","))
    arithmetic = F32 if atom.c in (F16, BF16) else atom.c
    return GemmKernel(
        "gemm/cooperative",
        atom,
        Extents.parse(shape),
        extents,
        orders,
        threads=down * across * atom.lanes,
        shared_bytes=end,
        epilogue=Epilogue(alpha, beta, transform in ("load", "both"), transform in ("store", "both")),
        scalars=(arithmetic.scalar(alpha), arithmetic.scalar(beta)) if scalars == "argument" else (),
        takes_scalars=scalars == "argument",
        arithmetic=arithmetic,
        down=down,
        across=across,
        tiles=tiles,
        copy_bytes=max(copy_bits // 8, atom.a.dtype.itemsize),
        stages=stages,
        registers=wmma.registers(atom) if opaque else {name: each.registers for name, each in atom.fragments.items()},
    )


@cache
def _shared_layout(
    type: Type, size: tuple[int, int], order: str, kind: str, block: tuple[int, int] | None
) -> tuple[Layout | SwizzledLayout, int]:
    """A tile's layout, in which a vector's elements stay together, and the elements that it takes up."""
    vector = _VECTOR_BYTES // type.dtype.itemsize
    stored = Stored.of(type, *size, order, alignment=_VECTOR_BYTES, gap=int(kind == "padded"))
    if kind == "swizzled":
        vectors = (stored.length // vector).bit_length() - 1
        return composition(Swizzle(min(3, vectors), vector.bit_length() - 1, vectors), stored.layout), stored.size
    if kind == "blocks":
        block = block or ((8, vector) if order == "r" else (vector, 8))
        return tile_to_shape(Stored.of(type, *block, order).layout, size), stored.size
    return stored.layout, stored.size


def clashes(point: dict[str, Any]) -> bool:
    """wmma loads whole blocks, with lines as short as 8 bytes, and its sums can only be read from memory."""
    if "atom" not in point or point["atom"].fragments:
        return False
    too_wide = point.get("copy_bits", 0) > 8 * min(point["atom"].m, point["atom"].n) * point["atom"].a.dtype.itemsize
    return bool(too_wide or point.get("shared", "blocks") != "blocks" or point.get("c_in", "shared") != "shared")


def pipelined(atom: Atom, shape: str, swizzle: int) -> GemmKernel:
    """Two warpgroups copy a step of A and B to one of three stages while the last step's wgmmas are still running."""
    stages, warpgroups = 3, 2
    tile = Extents(warpgroups * atom.m, atom.n, (swizzle or 64) // atom.a.dtype.itemsize)
    tile_a, tile_b = SharedTile.of(tile.m, tile.k, atom.a, swizzle), SharedTile.of(tile.n, tile.k, atom.b, swizzle)
    return GemmKernel(
        "gemm/pipelined",
        atom,
        Extents.parse(shape),
        tile,
        "rcr",
        threads=warpgroups * atom.threads,
        shared_bytes=1024 + stages * (tile_a.bytes + tile_b.bytes),
        epilogue=Epilogue(alpha=1, beta=0),
        tile_a=tile_a,
        tile_b=tile_b,
        stages=stages,
    )


def check_gemm(device: Device, rng: np.random.Generator, kernel: GemmKernel, kind: str) -> None:
    """Launch `kernel` on operands of one kind, and judge what it returns."""
    problem = Problem(rng, kernel.atom, *kernel.shape)
    scaled = max(abs(kernel.epilogue.alpha), abs(kernel.epilogue.beta), 1)
    operands = exact(problem, spare_bits=(scaled - 1).bit_length()) if kind == "exact" else KINDS[kind](problem)
    judge_gemm(kernel.atom, chip(device), kind, operands, kernel.epilogue, kernel.multiply(device, *operands))
