"""Logical matrices as they lie in global memory."""

from dataclasses import dataclass

import numpy as np

from lanewise.execute.compare import overrun
from lanewise.execute.outputs import POISON, filled_with
from lanewise.kernels.types import Type
from lanewise.layout import Layout
from lanewise.model.arguments import Array, Out
from lanewise.oracles.formats import finfo


@dataclass(frozen=True)
class Stored:
    """A matrix kept as lines (its rows or its columns) that lie a stride apart."""

    type: Type
    rows: int
    columns: int
    order: str  # "row" or "col"
    stride: int

    @classmethod
    def of(cls, type: Type, rows: int, columns: int, order: str, *, alignment: int = 1, gap: int = 0) -> "Stored":
        """Lines start on multiples of `alignment` bytes, with `gap` such units more between them."""
        order = {"r": "row", "c": "col"}[order[0]]
        length, unit = columns if order == "row" else rows, max(1, alignment // type.dtype.itemsize)
        return cls(type, rows, columns, order, length + -length % unit + gap * unit)

    @property
    def lines(self) -> int:
        return self.rows if self.order == "row" else self.columns

    @property
    def length(self) -> int:
        return self.columns if self.order == "row" else self.rows

    @property
    def size(self) -> int:
        return self.lines * self.stride

    @property
    def layout(self) -> Layout:
        return Layout((self.rows, self.columns), (self.stride, 1) if self.order == "row" else (1, self.stride))

    def holding(self, matrix: Array) -> Array:
        """Memory with `matrix` in it. Between the lines is what would spoil any result that it got into."""
        memory = np.full((*matrix.shape[:-2], self.lines, self.stride), self._spoiler, self.type.dtype)
        self._view(memory)[...] = matrix
        return memory

    def output(self, *batch: int) -> Out:
        return Out((*batch, self.lines, self.stride), self.type.dtype)

    def written(self, memory: Array) -> Array:
        """The matrix in an `output`, which must be untouched between its lines."""
        if not (untouched := filled_with(POISON, memory[..., self.length :])).all():
            *_, line, beyond = np.argwhere(~untouched)[0]
            place = f"element {self.length + beyond} of line {line}, which has {self.length}"
            changed_bytes = int(np.count_nonzero(~untouched)) * memory.itemsize
            raise overrun(f"the kernel wrote between the lines of its result, first at {place}", changed_bytes)
        return self._view(memory)

    @property
    def _spoiler(self) -> float:
        """NaN, or the greatest value of a type that has none."""
        if self.type.is_integer:
            return self.type.limits[1]
        return np.nan if np.isnan(self.type.scalar(np.nan)) else float(finfo(self.type.dtype).max)

    def _view(self, memory: Array) -> Array:
        lines = memory[..., : self.length]
        return lines if self.order == "row" else lines.swapaxes(-1, -2)
