"""The kernels of SYCL's joint_matrix, in the shapes and types that DPAS has.

At 16 lanes every load, store and prefetch may become 2D block IO, the unchecked ones too: Intel's compiler then takes
the stride for the surface's width. So all memory here keeps to the restrictions of SPV_INTEL_2d_block_io.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.atoms import ATOMS, DPAS
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.inputs.matrices import KINDS, Operands, Problem
from lanewise.kernels.inputs.tiles import PLACES, View
from lanewise.kernels.sycl import SyclTemplate
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array, Out
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Opcode
from lanewise.oracles.tiles import Pair, as_stored

MULTIPLIED = [atom for atom in DPAS if atom.a.bits >= 8 and atom.c.bits == 32]
_LEAST_WIDTH = _BASE_ALIGNMENT = 64  # of a surface, in bytes
_PITCH_ALIGNMENT = 16
_USES = ("a", "b", "accumulator")
_INSTRUCTIONS = {
    "load_checked": "LoadChecked",
    "store_checked": "StoreChecked",
    "fill_checked": "ConstructChecked",
    "load_offset": "LoadOffset",
    "store_offset": "StoreOffset",
    "prefetch": "Prefetch",
}


@dataclass(frozen=True)
class Operand:
    """The A, B or accumulator of an atom, as a tile in memory."""

    atom: Atom
    use: str

    def __str__(self) -> str:
        return f"{self.use}.{self.type}.{self.shape[0]}x{self.shape[1]}.lanes{self.lanes}"

    @property
    def lanes(self) -> int:
        return self.atom.lanes

    @property
    def type(self) -> Type:
        return {"a": self.atom.a, "b": self.atom.b}.get(self.use, self.atom.c)

    @property
    def shape(self) -> Pair:
        atom = self.atom
        return {"a": (atom.m, atom.k), "b": (atom.k, atom.n)}.get(self.use, (atom.m, atom.n))

    @property
    def order(self) -> str:
        return "packed" if self.use == "b" and self.type.bits < 32 else "row"

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return as_stored(np.empty(self.shape, self.type.dtype), self.order).shape

    @property
    def pitch(self) -> int:
        """The stride of the tile by itself, in elements. A row of A is narrower than a surface may be."""
        least = _LEAST_WIDTH // self.type.dtype.itemsize if self.lanes == 16 else 0
        return max(self.stored_shape[1], least)

    def alone(self, tile: Array) -> Array:
        """The memory that holds the tile by itself. No byte between its rows is 0."""
        memory = self.blank(tile.dtype)
        memory[:, : self.stored_shape[1]] = as_stored(tile, self.order)
        return memory

    def blank(self, dtype: np.dtype[Any]) -> Array:
        """That memory, before the tile is stored in it."""
        return np.full((self.stored_shape[0], self.pitch * dtype.itemsize), 0x5A, np.uint8).view(dtype)

    def hardware_for(self, op: str) -> Needs:
        needs = self.atom.hardware
        return replace(needs, features=needs.features | {"matrix_offsets" if op.endswith("offset") else "block_2d"})

    def view(self, rng: np.random.Generator, place: str, op: str) -> View:
        """A matrix with the tile at `place`, as far as the restrictions on `op` allow."""
        size = self.type.dtype.itemsize
        per_word = 4 // size
        column_bytes = 4 if self.order == "packed" else size  # as it is stored
        step = _PITCH_ALIGNMENT // column_bytes
        view = View.of(rng, place, self.shape, self.order, size, alignment=step * size)
        (rows, columns), (top, left) = view.bounds, view.corner
        gap = view.stride - columns * view.together

        # sycl_ext_intel_matrix wants the stored row of the corner, and the stored width, in multiples of 4 bytes.
        lower = -top % (per_word * view.together)
        if self.order == "row" and (spare := columns % per_word):
            columns += per_word - spare if columns - spare == left else -spare  # so that it still lies across the edge

        if op == "prefetch":  # it is given the tile's own address, which is then the surface's base
            shift = -left % (_BASE_ALIGNMENT // column_bytes)
            columns, left = columns + shift, left + shift
        if (lacking := _LEAST_WIDTH // column_bytes - columns) > 0:
            if PLACES[place][1] in ("start", "covers", "far"):
                columns += lacking
            else:  # the tile keeps its distance from the right edge
                shift = _rounded_up(lacking, step)
                columns, left = columns + shift, left + shift

        # With no bounds given, the base may be taken from the tile's first row, so each row is aligned as a base is.
        unit = (_PITCH_ALIGNMENT if op.endswith("checked") else _BASE_ALIGNMENT) // size
        stride = _rounded_up(columns * view.together + gap, unit)
        return replace(view, bounds=(rows + lower, columns), corner=(top + lower, left), stride=stride)


def _rounded_up(number: int, unit: int) -> int:
    return number + -number % unit


MOVED = [
    Operand(ATOMS[f"dpas.m8n{lanes}{types}"], use)
    for lanes in (16, 8)
    for types in ("k32.s32.s8.s8", "k16.f32.bf16.bf16")
    for use in _USES
]


class Move(SyclTemplate):
    """Takes the matrix, the tile as stored, and X, Y, height, width and stride. A fill's value is `matrix[0]`."""

    def __init__(self, op: str, operand: Operand, cache_level: int = 0) -> None:
        needs = replace(operand.atom.needs, one_of=(operand.hardware_for(op), *filter(None, [operand.atom.imitation])))
        opcode = Opcode(rf"OpCooperativeMatrix{_INSTRUCTIONS[op]}INTEL \({operand.lanes}\)")
        super().__init__("move", needs, opcode=lambda device: opcode, op=op, operand=operand, cache_level=cache_level)
        self.op = op

    def _flags(self, device: Capabilities) -> tuple[str, ...]:
        """Which also keeps these out of the others' modules, since a compiler that lacks them cannot read one."""
        return (*super()._flags(device), *["-DWITH_OFFSETS"] * self.op.endswith("offset"))


class Multiply(SyclTemplate):
    """A kernel that multiplies and accumulates joint matrices of an atom's shape and types."""

    def __init__(self, atom: Atom) -> None:
        a, b, c = (Operand(atom, use) for use in _USES)
        super().__init__("multiply", atom.needs, opcode=self._instruction, atom=atom, a=a, b=b, c=c)
        self.atom = atom

    def _instruction(self, device: Capabilities) -> Opcode:
        """The dpas itself, unless the build stops at SPIR-V."""
        if device.compiler and "sycl_machine_code" in device.compiler.lacks:
            return Opcode(rf"OpCooperativeMatrixMulAddKHR \({self.atom.lanes}\)")
        return Opcode(str(self.atom.opcode))

    def operands(self, rng: np.random.Generator, kind: str, outputs: int) -> Operands:
        atom = self.atom
        return KINDS[kind](Problem(rng, atom, atom.m, atom.n, atom.k, (max(atom.k, outputs // (atom.m * atom.n)), 1)))

    def multiply(self, device: Device, a: Array, b: Array, c: Array) -> Array:
        stored = (np.stack(list(map(self.parameters[use].alone, each[:, 0]))) for use, each in (("a", a), ("b", b)))
        return device.launch(self, *stored, c, Out(c.shape, c.dtype), groups=len(a), threads=self.atom.lanes)[0]
