"""The kernels of SYCL's joint_matrix, in the shapes and types that DPAS has."""

from dataclasses import dataclass, replace

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.atoms import ATOMS, DPAS
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.inputs.matrices import KINDS, Operands, Problem
from lanewise.kernels.inputs.tiles import View
from lanewise.kernels.sycl import SyclTemplate
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array, Out
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Opcode
from lanewise.oracles.tiles import Pair, as_stored

MULTIPLIED = [atom for atom in DPAS if atom.a.bits >= 8 and atom.c.bits == 32]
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

    def hardware_for(self, op: str) -> Needs:
        needs = self.atom.hardware
        return replace(needs, features=needs.features | {"matrix_offsets" if op.endswith("offset") else "block_2d"})

    def view(self, rng: np.random.Generator, place: str) -> View:
        """sycl_ext_intel_matrix wants the stored row of the corner, and the stored width, in multiples of 4 bytes."""
        per_word = 4 // self.type.dtype.itemsize
        alignment = 16 // (per_word if self.order == "packed" else 1)  # so 16 bytes as it is stored
        view = View.of(rng, place, self.shape, self.order, self.type.dtype.itemsize, alignment=alignment)
        (rows, columns), (top, left) = view.bounds, view.corner
        lower = -top % (per_word * view.together)
        if self.order == "row" and (spare := columns % per_word):
            columns += per_word - spare if columns - spare == left else -spare  # so that it still lies across the edge
        stride = view.stride + -view.stride % (4 * per_word)
        return replace(view, bounds=(rows + lower, columns), corner=(top + lower, left), stride=stride)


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

    def _flags(self, device: Capabilities) -> tuple[str, ...]:
        """Which also keeps these out of the others' modules, since a compiler that lacks them cannot read one."""
        return (*super()._flags(device), *["-DWITH_OFFSETS"] * self.parameters["op"].endswith("offset"))


class Multiply(SyclTemplate):
    """A kernel that multiplies and accumulates joint matrices of an atom's shape and types."""

    def __init__(self, atom: Atom) -> None:
        a, b, c = (Operand(atom, use) for use in _USES)
        super().__init__("multiply", atom.needs, opcode=self._instruction, atom=atom, a=a, b=b, c=c)
        self.atom, self._order_b = atom, b.order

    def _instruction(self, device: Capabilities) -> Opcode:
        """The dpas itself, unless the build stops at SPIR-V."""
        if device.compiler and "sycl_machine_code" in device.compiler.lacks:
            return Opcode(rf"OpCooperativeMatrixMulAddKHR \({self.atom.lanes}\)")
        return Opcode(str(self.atom.opcode))

    def operands(self, rng: np.random.Generator, kind: str, outputs: int) -> Operands:
        atom = self.atom
        return KINDS[kind](Problem(rng, atom, atom.m, atom.n, atom.k, (max(atom.k, outputs // (atom.m * atom.n)), 1)))

    def multiply(self, device: Device, a: Array, b: Array, c: Array) -> Array:
        stored_b = np.stack([as_stored(each, self._order_b) for each in b[:, 0]])
        return device.launch(self, a, stored_b, c, Out(c.shape, c.dtype), groups=len(a), threads=self.atom.lanes)[0]
