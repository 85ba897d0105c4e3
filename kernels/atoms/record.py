"""An atom: one matrix multiply-accumulate instruction, D = A B + C, as a record that checks itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lanewise.capabilities import CompilerRange, Needs
from lanewise.kernels.types import Type
from lanewise.layout import Layout
from lanewise.layout.tuples import flatten, shaped_like


@dataclass(frozen=True)
class Fragment:
    """How one operand's elements are dealt to the lanes."""

    type: Type
    shape: tuple[int, int, int]  # blocks, rows, columns
    layout: Layout  # from (lane, value) to the element's place in row-major order

    @property
    def values(self) -> int:
        """In each lane."""
        return self.layout[1].size

    @property
    def per_register(self) -> int:
        """Values are packed in order, from the low bits up."""
        return max(1, 32 // self.type.bits)

    @property
    def registers(self) -> int:
        return -(-self.values // self.per_register)

    @cached_property
    def row(self) -> Layout:
        return self._coordinate(self.shape[2], self.shape[1])

    @cached_property
    def column(self) -> Layout:
        return self._coordinate(1, self.shape[2])

    def holder(self, block: int, row: int, column: int) -> str:
        """Where an element lives, in words."""
        place = np.ravel_multi_index((block, row, column), self.shape)
        lane, value = np.argwhere(self.layout.offsets() == place)[0]
        register, slot = divmod(value, self.per_register)
        return f"lane {lane}, register {register}" + (f" (part {slot})" if self.per_register > 1 else "")

    def _coordinate(self, unit: int, extent: int) -> Layout:
        steps = (step // unit if unit <= step < unit * extent else 0 for step in flatten(self.layout.stride))
        return Layout(self.layout.shape, shaped_like(self.layout.stride, steps))


@dataclass(frozen=True)
class Atom:
    name: str
    vendor: str
    family: str
    instruction: str
    m: int
    n: int
    k: int
    a: Type
    b: Type
    c: Type  # and D's
    lanes: int  # in a sub-group
    layouts: tuple[Layout, Layout, Layout]  # of A, B and C
    blocks: int = 1  # separate products that one instruction computes
    min_arch: str | None = None
    min_compiler: str | None = None

    def __post_init__(self) -> None:
        for operand, fragment in self.fragments.items():
            offsets = fragment.layout.offsets()
            held = np.bincount(offsets.ravel())
            if offsets.shape[0] != self.lanes or len(held) != np.prod(fragment.shape) or held.min() != held.max():
                raise ValueError(f"{self}: the layout of {operand} does not deal its elements evenly to the lanes")
            if operand == "c" and held.max() > 1:
                raise ValueError(f"{self}: two lanes hold the same element of c")
            _, rows, columns = np.unravel_index(offsets, fragment.shape)
            if (rows != fragment.row.offsets()).any() or (columns != fragment.column.offsets()).any():
                raise ValueError(f"{self}: a mode of the layout of {operand} runs from one row into the next")

    def __str__(self) -> str:
        return self.name

    @cached_property
    def fragments(self) -> dict[str, Fragment]:
        a, b, c = self.layouts
        return {
            "a": Fragment(self.a, (self.blocks, self.m, self.k), a),
            "b": Fragment(self.b, (self.blocks, self.k, self.n), b),
            "c": Fragment(self.c, (self.blocks, self.m, self.n), c),
        }

    @cached_property
    def needs(self) -> Needs:
        # An instruction takes its operands as bits, but software has to spell their types.
        types = self.a.gates | self.b.gates | self.c.gates if self.family == "fma" else frozenset()
        compiler = CompilerRange.parse(self.min_compiler) if self.min_compiler else None
        return Needs(min_arch=self.min_arch, sub_group_size=self.lanes, types=types, compiler=compiler)
