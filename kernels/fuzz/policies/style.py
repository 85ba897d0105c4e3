"""What one program draws on. That is little, so that like operations meet and a compiler fuses them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from lanewise.kernels.fuzz.constructs import ARRAYS
from lanewise.kernels.fuzz.policies.random_stream import RandomStream
from lanewise.kernels.operations import Operation
from lanewise.kernels.types import Type

Family = Sequence[Operation]

_CONTROL = ("when", "when", "when", "for", "for", "irreducible", "call", "inline")


@dataclass(frozen=True)
class Sources:
    """Where operands come from. Each number is how often."""

    constants: float  # an operand is a constant
    folded: float  # a constant is computed by a statement, which the compiler has to fold
    parameters: float  # an input is a parameter of the kernel, and so uniform
    built_in: float  # an input is a value of known range, such as the thread's number
    inputs: int  # about how many there are. The fewer, the more often each is used
    chained: float  # a statement uses the latest result
    reused: float  # another operand is an earlier result
    repeats: float  # the latest statements are repeated, as by an unrolled loop
    sorts: tuple[str, ...]  # of constants, as RandomStream.constant takes them


@dataclass(frozen=True)
class Style:
    """The choices of a policy for one program."""

    families: Sequence[Family]
    sources: Sources
    constructs: Sequence[str]  # the families of its control flow and arrays
    types: Sequence[Type]  # the integers that those hold and hand on
    comparisons: Family  # that make conditions
    folding: Family  # that make constants out of constants
    built_in: Sequence[str]
    kinds: Mapping[str, str]  # by a type's name. A value is an operand only where a type of its kind is wanted
    conversions: Mapping[tuple[str, str], Family]  # from one kind to another
    counts: Callable[[Operation], Sequence[int]]  # the places of the operands that count bits


def draw_sources(rng: RandomStream, *sorts: str) -> Sources:
    """A mix of its own for each program, since many bugs need one particular mix."""
    every_sort = ("small", "small", "count", "mask", "mask", "edge", "edge", "any")
    return Sources(
        constants=rng.pick((0.05, 0.3, 0.5, 0.7, 0.9)),
        folded=rng.pick((0, 0, 0.2, 0.5)),
        parameters=rng.pick((0, 0, 0.35, 0.6, 0.9)),
        built_in=rng.pick((0, 0, 0.05, 0.35)),
        inputs=rng.pick((1, 2, 3, 4, 6)),
        chained=rng.pick((0.6, 0.75, 0.9)),
        reused=rng.pick((0.1, 0.3, 0.6)),
        repeats=rng.pick((0, 0, 0.1, 0.35)),
        sorts=(*sorts, "small", *(rng.pick(every_sort) for _ in range(rng.pick((1, 2, 4))))),
    )


def draw_constructs(rng: RandomStream, *, control: bool, arrays: bool) -> list[str]:
    """One or two families of each that is asked for."""
    pools = [_CONTROL] * control + [("local", *ARRAYS)] * arrays
    return [rng.pick(pool) for pool in pools for _ in range(rng.pick((1, 2)))]
