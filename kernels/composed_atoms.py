"""The composed suite's kernels around matrix instructions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lanewise.execute.compare import check_bits
from lanewise.execute.device import Device
from lanewise.kernels import gemm
from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.atoms.opcodes import expected_opcode
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.atoms.wgmma import SharedTile
from lanewise.kernels.inputs.matrices import Problem, exact
from lanewise.kernels.judge import exact_sums
from lanewise.kernels.mma import chip
from lanewise.kernels.template import Template
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array, Out

PROBLEMS = 12  # in a launch
SOFTMAX_TILES = 2  # side by side in a row
_ROUNDS = 3  # of a chain


@dataclass(frozen=True)
class Chain:
    """Atoms that can share an accumulator. The first needs the most of a device, and speaks for all."""

    atoms: tuple[Atom, ...]

    @classmethod
    def of(cls, *names: str) -> "Chain":
        return cls(tuple(ATOMS[name] for name in names))

    def __post_init__(self) -> None:
        if len({atom.fragments[operand] for atom in self.atoms for operand in "cd"}) > 1:
            raise ValueError(f"the accumulators of {self} differ")

    def __str__(self) -> str:
        return "+".join(map(str, self.atoms))


class Chained(Template):
    """Issues a chain once, and then again in a loop. `registers` are C's, as for mma.FromRegisters."""

    def __init__(self, chain: Chain, registers: str = "same") -> None:
        first = chain.atoms[0]
        super().__init__(
            "composed/chain",
            replace(first.needs, group_size=2 * first.threads),
            cost=3 * len(chain.atoms),
            dialects=first.dialects,
            opcode=partial(expected_opcode, first),
            chain=chain,
            registers=registers,
        )
        self._atoms, self._registers = chain.atoms, registers

    def check(self, device: Device, rng: np.random.Generator) -> None:
        """Launch it on operands that keep every partial sum exact, and judge what it returns."""
        factors, c = self._operands(rng)
        first, outputs = self._atoms[0], Out(c.shape, c.dtype)
        arguments = [*(factor for pair in factors for factor in pair), c, outputs, np.int32(_ROUNDS)]
        d, *c_after = launch(device, self, first, *arguments, *[outputs] * (self._registers == "apart"))
        steps = [(atom, a, b) for atom, (a, b) in zip(self._atoms, factors, strict=True)] * _ROUNDS
        exact_sums(chip(device), steps, c).check(d, lambda _: lambda at: first.element("d", *at[1:]))
        for kept in c_after:
            check_bits(kept, c, locate=lambda at: f"{first.element('c', *at[1:])}, after the chain")

    def _operands(self, rng: np.random.Generator) -> tuple[list[tuple[Array, Array]], Array]:
        def spare_bits(atom: Atom) -> int:
            if atom.c.is_integer:
                return 0
            return (
                atom.precision - min(each.precision for each in self._atoms) + (_ROUNDS * len(self._atoms)).bit_length()
            )

        factors = []
        for atom in self._atoms:
            a, b, c = exact(
                Problem(rng, atom, atom.m, atom.n, atom.k, (PROBLEMS, atom.blocks)), spare_bits=spare_bits(atom)
            )
            factors.append((a, b))
        start = {"zero": np.zeros_like(c), "repeated": np.broadcast_to(c[:, :1, :1, :1], c.shape)}
        return factors, start.get(self._registers, c)


def chained(chain: Chain, level: str, registers: str = "same") -> Chained:
    """A kernel that issues the chain's atoms in turn on one accumulator, at an optimisation level."""
    return Chained(chain, registers).at(level)


def repeated(atom: Atom, level: str = "default", registers: str = "same") -> Chained:
    """As `chained`, for a single atom."""
    return chained(Chain((atom,)), level, registers)


def softmax(atom: Atom, masking: str, level: str) -> Template:
    """A base-2 softmax along the rows of Q K, computed in the accumulators."""
    rows = atom.fragments["d"].row.offsets()
    values_by_row = [np.flatnonzero(rows[0] == row).tolist() for row in np.unique(rows[0])]
    row_mates = [lane for lane in 1 << np.arange(atom.lanes.bit_length() - 1) if rows[lane, 0] == 0]
    parameters: dict[str, Any] = {
        "values_by_row": values_by_row,
        "row_mates": list(map(int, row_mates)),
        "tiles": SOFTMAX_TILES,
    }
    return _around("softmax", atom, level, masking=masking, **parameters)


def quantised(atom: Atom, result: Type, extension: str, level: str) -> Template:
    """A field's sign is extended by two "shifts", or by flipping it and taking off a "bias"."""
    return _around("quantised", atom, level, result=result, extension=extension)


def warpgroups(atom: Atom, warpgroups: int, addressing: str, swizzle: int, level: str) -> Template:
    """Several warpgroups in one group, each with a matrix product of its own."""
    tile_a, tile_b = SharedTile.of(atom.m, atom.k, atom.a, swizzle), SharedTile.of(atom.n, atom.k, atom.b, swizzle)
    shared_bytes = 1024 + warpgroups * (tile_a.bytes + tile_b.bytes)
    parameters = {"addressing": addressing, "tile_a": tile_a, "tile_b": tile_b}
    return _around("warpgroups", atom, level, per_group=warpgroups, shared_bytes=shared_bytes, **parameters)


def pipelined(atom: Atom, shape: str, swizzle: int, level: str) -> gemm.GemmKernel:
    """The gemm suite's pipelined kernel, at an optimisation level."""
    return gemm.pipelined(atom, shape, swizzle).at(level)


def launch(device: Device, kernel: Template, atom: Atom, *arguments: Any, per_group: int = 2) -> tuple[Array, ...]:
    """For `PROBLEMS` problems."""
    return device.launch(kernel, *arguments, groups=PROBLEMS // per_group, threads=per_group * atom.threads)


def _around(
    template: str, atom: Atom, level: str, *, per_group: int = 2, shared_bytes: int = 0, **parameters: Any
) -> Template:
    features = frozenset({"shuffle"})
    needs = replace(atom.needs, group_size=per_group * atom.threads, shared_bytes=shared_bytes, features=features)
    opcode = partial(expected_opcode, atom)
    parameters |= {"atom": atom, "size": atom.lanes, "per_group": per_group}
    return Template(f"composed/{template}", needs, cost=6, dialects=atom.dialects, opcode=opcode, **parameters).at(
        level
    )
