"""The kernels of the mma suite. Each issues one instruction for each of a batch of logical matrices."""

import random
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from lanewise.execute.compare import check_bits
from lanewise.execute.device import Device
from lanewise.kernels.atoms import wmma
from lanewise.kernels.atoms.opcodes import expected_opcode
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.atoms.wgmma import SWIZZLES, SharedTile
from lanewise.kernels.inputs.matrices import KINDS, Operands, Problem
from lanewise.kernels.inputs.sparsity import draw_metadata, patterns, stored_columns
from lanewise.kernels.judge import judge
from lanewise.kernels.storage import Stored
from lanewise.kernels.template import Template
from lanewise.model.arguments import Array, Out


class AtomKernel(Template):
    """Operands have the shape (problem, block, row, column)."""

    def __init__(self, template: str, atom: Atom, shared_bytes: int = 0, **parameters: Any) -> None:
        needs = replace(atom.needs, shared_bytes=shared_bytes, group_size=atom.threads)
        cost = 2 + atom.m * atom.n // 2048
        super().__init__(
            template,
            needs,
            cost=cost,
            dialects=atom.dialects,
            opcode=partial(expected_opcode, atom),
            atom=atom,
            **parameters,
        )
        self.atom = atom

    def operands(self, rng: np.random.Generator, kind: str, outputs: int) -> Operands:
        """Enough problems of one kind for that many outputs, and for one-hot rows to reach every k."""
        atom = self.atom
        problems = max(2, atom.k) if kind == "one_hot" else 2 * -(-outputs // (2 * atom.blocks * atom.m * atom.n))
        a, b, c = KINDS[kind](Problem(rng, atom, atom.m, atom.n, atom.k, (problems, atom.blocks)))
        return a, b, self._admissible(c)

    def _admissible(self, c: Array) -> Array:
        """The nearest C that this kernel can add."""
        return c

    @abstractmethod
    def multiply(self, device: Device, a: Array, b: Array, c: Array, *metadata: Array) -> Array:
        """A B + C, for an even number of problems. A sparse atom takes the stored half of A, and its metadata."""

    def _launch(self, device: Device, problems: int, *arguments: Array | Out) -> tuple[Array, ...]:
        per_group = 2 if self.atom.sub_groups == 1 else 1
        return device.launch(self, *arguments, groups=problems // per_group, threads=per_group * self.atom.threads)


def _selecting(atom: Atom, selector: int) -> dict[str, Any]:
    return {"selector": selector} if atom.sparsity else {}


class FromRegisters(AtomKernel):
    """C is in the `same` registers as D, `apart` from them, a constant `zero`, or one register `repeated`."""

    def __init__(self, atom: Atom, registers: str = "same", selector: int = 0) -> None:
        super().__init__("mma/atom", atom, registers=registers, **_selecting(atom, selector))
        self._registers = registers

    def _admissible(self, c: Array) -> Array:
        if self._registers == "repeated":
            return np.broadcast_to(c[:, :1, :1, :1], c.shape)
        return np.zeros_like(c) if self._registers == "zero" else c

    def multiply(self, device: Device, a: Array, b: Array, c: Array, *metadata: Array) -> Array:
        outputs = [Out(c.shape, self.atom.d.dtype), *[Out(c.shape, c.dtype)] * (self._registers == "apart")]
        d, *c_after = self._launch(device, len(a), a, b, c, *outputs, *metadata)
        for kept in c_after:
            check_bits(kept, c, locate=lambda index: f"{self.atom.element('c', *index[1:])}, after the instruction")
        return d


class ThroughMemory(AtomKernel):
    """wmma's load, multiply and store. `orders` has an r or a c for each of A, B, C and D."""

    def __init__(self, atom: Atom, orders: str = "rcrr", strided: bool = False) -> None:
        shapes = (atom.m, atom.k), (atom.k, atom.n), (atom.m, atom.n), (atom.m, atom.n)
        # With a stride of one's own, PTX wants each line on a boundary of 32 bytes.
        self._stored = {
            name: Stored.of(getattr(atom, name), *shape, order, alignment=32 * strided, gap=gap * strided)
            for gap, (name, shape, order) in enumerate(zip("abcd", shapes, orders, strict=True), 1)
        }
        super().__init__("mma/wmma", atom, stored=self._stored, strided=strided, registers=wmma.registers(atom))

    def multiply(self, device: Device, a: Array, b: Array, c: Array, *metadata: Array) -> Array:
        inputs = [stored.holding(matrix) for stored, matrix in zip(self._stored.values(), (a, b, c), strict=False)]
        (d,) = self._launch(device, len(a), *inputs, self._stored["d"].output(len(a), 1))
        return self._stored["d"].written(d)


@dataclass(frozen=True)
class Flags:
    """How a wgmma reads its operands. `transposed` and `negated` hold the letters a and b."""

    swizzle: int = 0
    transposed: str = ""
    negated: str = ""
    accumulate: bool = True

    def __str__(self) -> str:
        words = [f"swizzle{self.swizzle}", *(f"trans_{name}" for name in self.transposed)]
        return "+".join([*words, *(f"neg_{name}" for name in self.negated), *["no_c"] * (not self.accumulate)])

    @property
    def at_most_one(self) -> bool:
        """Whether it does no more than one of transposing, negating and leaving out C."""
        return bool(self.transposed) + bool(self.negated) + (not self.accumulate) <= 1

    def suit(self, atom: Atom) -> bool:
        """Only 16-bit operands in shared memory transpose, in whole lines; only floating-point ones negate.

        A column of a sparse atom's B has 64 bytes, which is more than a line of the narrowest swizzle.
        """
        return not (
            (self.transposed and atom.a.bits != 16)
            or ("a" in self.transposed and "a" in atom.fragments)
            or ("b" in self.transposed and 2 * atom.n % max(16, self.swizzle))
            or (self.negated and atom.d.is_integer)
            or (atom.sparsity and self.swizzle == 32 and "b" not in self.transposed)
        )


_SUBSETS = ("", "a", "b", "ab")
FLAGS = [Flags(*values) for values in product(SWIZZLES, _SUBSETS, _SUBSETS, (True, False))]


class FromSharedMemory(AtomKernel):
    """One warpgroup copies its operands to shared memory, issues a wgmma, and waits for it."""

    def __init__(self, atom: Atom, flags: Flags, selector: int = 0) -> None:
        tile_a = SharedTile.of(atom.m, atom.stored_k, atom.a, flags.swizzle, transposed="a" in flags.transposed)
        tile_b = SharedTile.of(atom.n, atom.k, atom.b, flags.swizzle, transposed="b" in flags.transposed)
        shared_bytes = 1024 + tile_a.bytes + tile_b.bytes
        super().__init__(
            "mma/wgmma", atom, shared_bytes, tile_a=tile_a, tile_b=tile_b, **vars(flags), **_selecting(atom, selector)
        )
        self._flags_used = flags

    def _admissible(self, c: Array) -> Array:
        return c if self._flags_used.accumulate else np.zeros_like(c)

    def multiply(self, device: Device, a: Array, b: Array, c: Array, *metadata: Array) -> Array:
        """The operands are changed so that the flags, if they work, change them back."""
        flags = self._flags_used
        a, b = (-a if "a" in flags.negated else a), (-b if "b" in flags.negated else b)
        ignored = np.full_like(c, 12345 if self.atom.c.is_integer else np.nan)
        (d,) = self._launch(device, len(a), a, b, c if flags.accumulate else ignored, Out(c.shape, c.dtype), *metadata)
        return d


@cache
def with_drawn_flags(atom: Atom, selector: int = 0) -> FromSharedMemory:
    """A wgmma under one set of flags, which its name decides."""
    fitting = [flags for flags in FLAGS if flags.accumulate and flags.suit(atom)]
    return FromSharedMemory(atom, fitting[int(random.Random(atom.name).random() * len(fitting))], selector)


def check_atom(device: Device, rng: np.random.Generator, kernel: AtomKernel, kind: str, outputs: int) -> None:
    """Launch `kernel` on operands of one kind, and judge what it returns."""
    operands = kernel.operands(rng, kind, outputs)
    judge(kernel.atom, chip(device), kind, operands, kernel.multiply(device, *operands))


def check_sparse(device: Device, rng: np.random.Generator, kernel: AtomKernel, kind: str, outputs: int) -> None:
    """The same for a sparse atom. Exact inputs have every valid pattern in every chunk of every row.

    The lanes that the selector does not name hold other patterns.
    """
    atom = kernel.atom
    assert atom.sparsity
    assert atom.metadata
    problems = max(2 * -(-outputs // (2 * atom.m * atom.n)), len(patterns(atom.sparsity)) * (kind == "exact"))
    metadata = draw_metadata(rng, atom.sparsity, (problems, *atom.metadata.shape))
    columns = stored_columns(atom.sparsity, metadata[:, [kernel.parameters["selector"]]])
    kept = np.zeros((problems, 1, atom.m, atom.k), bool)
    np.put_along_axis(kept, columns, True, axis=-1)
    problem = Problem(rng, atom, atom.m, atom.n, atom.k, (problems, 1), kept)
    a, b, c = KINDS[kind](problem)
    a, c = problem.pruned(a), kernel._admissible(c)
    d = kernel.multiply(device, np.take_along_axis(a, columns, axis=-1), b, c, metadata)
    judge(atom, chip(device), kind, (a, b, c), d, kept)


def chip(device: Device) -> str:
    """The architecture whose arithmetic a device has, whatever it poses as."""
    return device._capabilities.chip or device._capabilities.arch
