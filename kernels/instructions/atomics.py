"""Every form of `atom` and `red`, and a kernel in which threads apply one to cells of memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.instructions.base import ALWAYS, SCOPES, PtxKernel, Since, dotted
from lanewise.kernels.types import BF16, F16, F32, F64, S32, S64, U16, U32, U64, Type
from lanewise.model.arguments import Array, InOut

GROUPS, THREADS = 16, 128
_QUADWORD = np.dtype([("low", np.uint64), ("high", np.uint64)])
# "generic" has every second cell in shared memory, unless the form is only for global memory.
SPACES = ("global", "shared", "generic")
# How many cells a group has, and how many threads apply an operand to each. The other threads branch around it.
# ptxas merges the operations of a warp where it sees that the address is uniform.
_SHARING = {"none": (THREADS, 1), "scattered": (3, 32), "uniform": (1, 96)}


@dataclass(frozen=True)
class Atomic:
    """An operation on a type. A cell is what one instruction changes: `vector` times `packed` elements."""

    op: str
    type: Type
    since: Since = ALWAYS
    packed: int = 1  # elements in a register
    vector: int = 1
    quadword: bool = False  # .b128, whose `type` is that of its halves

    def __str__(self) -> str:
        return dotted(self.op, self.shape)

    @property
    def shape(self) -> str:
        untyped = self.op in ("and", "or", "xor", "exch", "cas")
        name = f"b{8 * self.dtype.itemsize}" if untyped else f"{self.type}{'x2' * (self.packed == 2)}"
        return dotted(f"v{self.vector}" * (self.vector > 1), name)

    @property
    def dtype(self) -> np.dtype[Any]:
        return _QUADWORD if self.quadword else self.type.dtype

    @property
    def elements(self) -> int:
        return self.vector * self.packed

    @property
    def commutes(self) -> bool:
        """Only these have a `red`."""
        return self.op not in ("exch", "cas")

    def exists(self, instruction: str, space: str) -> bool:
        return (self.commutes or instruction == "atom") and (self.vector == 1 or space in ("global", "generic"))


def _rows() -> Iterator[Atomic]:
    yield from (Atomic(op, type) for op, type in product(("and", "or", "xor", "exch", "cas"), (U32, U64)))
    yield Atomic("cas", U16, (70, 6.3))
    yield from (Atomic(op, U64, (90, 8.3), quadword=True) for op in ("exch", "cas"))
    yield from (Atomic(op, U32) for op in ("inc", "dec"))
    yield from (Atomic(op, type) for op, type in product(("min", "max"), (U32, S32, U64, S64)))
    yield from (Atomic("add", type) for type in (U32, S32, U64, F32))
    yield from (Atomic("add", F64, (60, 6.0)), Atomic("add", F16, (70, 6.3)), Atomic("add", F16, (60, 6.2), packed=2))
    yield from (Atomic("add", BF16, (90, 7.8), packed) for packed in (1, 2))
    yield from (Atomic("add", F32, (90, 8.1), vector=vector) for vector in (2, 4))
    for op, type, packed, vector in product(("add", "min", "max"), (F16, BF16), (1, 2), (2, 4, 8)):
        if packed * vector <= 8:
            yield Atomic(op, type, (90, 8.1), packed, vector)


ATOMICS = tuple(_rows())


class AtomicKernel(PtxKernel):
    """With `hint`, the instruction has a cache policy. The default scope is the whole GPU."""

    def __init__(
        self, instruction: str, form: Atomic, space: str, sharing: str, order: str, scope: str, hint: bool
    ) -> None:
        half = form.type in (F16, BF16)
        words = (order, scope, space * (space != "generic"), form.op, "noftz" * half, "L2::cache_hint" * hint)
        since = [form.since, SCOPES.get(scope, ALWAYS), *[(80, 7.4)] * hint]
        self._cells, self.turns = _SHARING[sharing]
        super().__init__(
            "atomic",
            *since,
            *[(90, 8.4)] * (form.quadword and scope == "sys"),
            instruction=dotted(instruction, *words, form.shape),
            returns=instruction == "atom",
            operands="bc" if form.op == "cas" else "b",
            bits=form.type.bits * form.packed,
            words=2 if form.quadword else form.vector,
            quadword=form.quadword,
            space=space,
            staged=space != "global" and form.vector == 1,
            uniform=sharing == "uniform",
            cells=self._cells,
            hint=hint,
        )
        self.shape = (GROUPS * self._cells, form.elements)
        self._across_groups = space == "global" and scope in ("", "gpu", "sys") and sharing != "uniform"

    def apply(self, device: Device, rng: np.random.Generator, first: Array, *operands: Array) -> tuple[Array, Array]:
        """The cells afterwards, and what each operation returned. Operands are shaped (turns, cells, elements)."""
        threads = self._dealt(rng)
        cell_of = np.full(GROUPS * THREADS, -1, np.int32)
        cell_of[threads] = np.arange(len(first))
        by_thread = np.zeros((GROUPS * THREADS, len(operands), first.shape[1]), first.dtype)
        by_thread[threads] = np.stack(operands, axis=2)
        buffers = [InOut(each.view(np.uint8)) for each in (first, np.zeros_like(by_thread[:, 0], order="C"))]
        last, returned = device.launch(
            self, cell_of, by_thread.view(np.uint8), *buffers, groups=GROUPS, threads=THREADS
        )
        return last.view(first.dtype), returned.view(first.dtype)[threads]

    def _dealt(self, rng: np.random.Generator) -> Array:
        """The thread of each turn and cell."""
        threads = np.arange(GROUPS * THREADS).reshape(1 if self._across_groups else GROUPS, -1)
        busy = self.shape[0] * self.turns // len(threads)
        return np.asarray(rng.permuted(threads, axis=1)[:, :busy].reshape(-1, self.turns).T)


def atomic(
    instruction: str,
    form: Atomic,
    space: str = "global",
    sharing: str = "none",
    order: str = "",
    scope: str = "",
    hint: bool = False,
    level: str = "default",
) -> AtomicKernel:
    """`sharing` says how threads meet at a cell: none, scattered or uniform."""
    return AtomicKernel(instruction, form, space, sharing, order, scope, hint).at(level)
