"""The kernels of the tile suite: one sub-group holds a tile as a fragment."""

from functools import partial
from typing import Any

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.atoms.opcodes import expected_opcode
from lanewise.kernels.atoms.record import Atom, Fragment
from lanewise.kernels.storage import Stored
from lanewise.kernels.template import Template
from lanewise.kernels.types import Type
from lanewise.layout import Layout
from lanewise.model.arguments import Argument, Array
from lanewise.model.capabilities import Needs
from lanewise.oracles.tiles import as_stored

SHAPE = (16, 32)


def fragment(type: Type, size: int) -> Fragment:
    """As in a tensor core, a quad of lanes shares a row, and each lane has pairs of neighbours in several rows."""
    (rows, columns), quads = SHAPE, size // 4
    values = Layout((2, rows // quads, columns // 8), (1, quads * columns if quads < rows else 0, 8))
    lanes = Layout((4, quads), (2, columns if quads > 1 else 0))
    return Fragment(type, (1, *SHAPE), Layout((lanes.shape, values.shape), (lanes.stride, values.stride)))


def _move(op: str, type: Type, size: int, order: str = "row", *, checked: bool, cache_level: int = 0) -> Template:
    """Takes the matrix, the tile, and X, Y, height, width and stride. `construct` fills with `matrix[0]`."""
    needs = Needs(sub_group_size=size, types=type.gates & {"f64"})
    parameters: dict[str, Any] = {
        "op": op,
        "order": order,
        "checked": checked,
        "cache_level": cache_level,
        "size": size,
    }
    return Template("tile/move", needs, cost=3, fragment=fragment(type, size), **parameters)


def load(type: Type, size: int, order: str, checked: bool = True, cache_level: int = 0) -> Template:
    """Reads a tile from a matrix into a fragment, with or without checks of its bounds."""
    return _move("load", type, size, order, checked=checked, cache_level=cache_level)


def store(type: Type, size: int, order: str, checked: bool = True) -> Template:
    """Writes a fragment into a matrix, with or without checks of its bounds."""
    return _move("store", type, size, order, checked=checked)


def construct(type: Type, size: int) -> Template:
    """Fills the part of a tile that lies within bounds with one value."""
    return _move("construct", type, size, checked=True)


def elementwise(op: str, type: Type, size: int) -> Template:
    """`op` is fill, apply (x times the filling, less 7), row_sums or column_sums."""
    needs = Needs(sub_group_size=size, types=type.gates, features=frozenset({"shuffle"}))
    return Template("tile/elementwise", needs, cost=2, fragment=fragment(type, size), op=op, size=size)


class RaggedGemm(Template):
    """D = A B + a constant, of any size, from checked operations alone. Each sub-group has one atom's tile."""

    def __init__(self, atom: Atom, order_b: str) -> None:
        super().__init__(
            "tile/gemm",
            atom.needs,
            cost=3,
            dialects=atom.dialects,
            opcode=partial(expected_opcode, atom),
            atom=atom,
            order_b=order_b,
        )
        self._atom, self._order_b = atom, order_b

    def multiply(self, device: Device, a: Array, b: Array, c: np.generic) -> Array:
        atom, (m, k), n = self._atom, a.shape, b.shape[1]
        if self._order_b == "packed":  # whose last word is filled up with zeros
            b = np.pad(b, ((0, -k % (4 // b.itemsize)), (0, 0)))
        b = as_stored(b, self._order_b)
        of_a, of_b = Stored.of(atom.a, m, k, "row", gap=3), Stored.of(atom.b, len(b), b.shape[1], "row", gap=4)
        of_d = Stored.of(atom.c, m, n, "row", gap=5)
        sizes = [np.int32(each) for each in (m, n, k, of_a.stride, of_b.stride, of_d.stride)]
        groups = -(-m // atom.m) * -(-n // atom.n)
        arguments: list[Argument] = [of_a.holding(a), of_b.holding(b), c, of_d.output(), *sizes]
        return of_d.written(device.launch(self, *arguments, groups=groups, threads=atom.lanes)[0])
