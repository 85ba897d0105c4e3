"""Random programs. policies/ decides what is in them."""

from dataclasses import dataclass

from lanewise.kernels.fuzz.policies import c, ptx
from lanewise.kernels.fuzz.policies import released as first
from lanewise.kernels.fuzz.policies.random_stream import RandomStream
from lanewise.kernels.fuzz.policies.structured import Writer
from lanewise.kernels.fuzz.program import Program

STATEMENTS = first.LENGTH  # of a program of the released mix


@dataclass(frozen=True)
class Flavour:
    """A dialect, and the size of sub-groups."""

    dialect: str
    size: int

    def __str__(self) -> str:
        return f"{self.dialect}{self.size}"


def generate(flavour: Flavour, seed: str, statements: int | None = None, *, released: bool | None = None) -> Program:
    """The same on every machine, so that a pack built on one serves another.

    Half of the CUDA, HIP and OpenCL programs are of the `released` mix, which never changes, and has no arrays, calls,
    exits or parameters. True asks for that mix alone, and False for the other half. PTX has just one mix.
    """
    rng = RandomStream(seed)
    if flavour.dialect == "ptx":
        length = statements or rng.pick(ptx.LENGTHS)
        return Writer(rng, ptx.draw_style(rng)).program(length, flavour.size, only_ptx=True)
    if RandomStream(f"mix {seed}").chance(0.5) if released is None else released:
        return first.Writer(rng, flavour.dialect, flavour.size).program(statements or STATEMENTS)
    length = statements or rng.pick(c.LENGTHS)
    return Writer(rng, c.draw_style(rng, flavour.dialect, flavour.size)).program(length, flavour.size)
