"""PTX's approximate instructions, with the errors that the PTX ISA states."""

from collections.abc import Iterator
from dataclasses import dataclass

from lanewise.kernels.instructions.base import ALWAYS, Since, dotted
from lanewise.kernels.instructions.elementwise import Elementwise
from lanewise.kernels.types import BF16, F16, F32, Type
from lanewise.oracles.approximations import Error, absolute, of_angle, of_fast_division, of_logarithm, relative, ulps


@dataclass(frozen=True)
class Approximation:
    """One form of an approximate instruction."""

    stem: str  # as "div.full"
    error: Error
    type: Type = F32
    flush: bool = False
    since: Since = ALWAYS
    count: int = 1  # of the numbers in a register

    def __str__(self) -> str:
        return dotted(self.stem, "ftz" * self.flush, f"{self.type}{'x2' * (self.count == 2)}")

    @property
    def function(self) -> str:
        return self.stem.partition(".")[0]

    @property
    def operands(self) -> int:
        return 2 if self.function == "div" else 1


_OF_SINGLES = {
    "rcp.approx": ulps(1),
    "sqrt.approx": relative(-23),
    "rsqrt.approx": relative(-22.9),
    "sin.approx": of_angle(-20.5),
    "cos.approx": of_angle(-20.4),  # the ISA says -20.5, but Hopper reaches -20.43
    "lg2.approx": of_logarithm,
    "ex2.approx": ulps(2),
    "div.approx": of_fast_division,
    "div.full": ulps(2),
}


def _rows() -> Iterator[Approximation]:
    for stem, error in _OF_SINGLES.items():
        yield from (Approximation(stem, error, flush=flush) for flush in (False, True))
    yield Approximation("tanh.approx", relative(-11), since=(75, 7.0))
    for count in (1, 2):
        yield Approximation("tanh.approx", absolute(-10.987), F16, since=(75, 7.0), count=count)
        # The ISA says -8, but Hopper reaches -7.9999.
        yield Approximation("tanh.approx", absolute(-7.999), BF16, since=(90, 7.8), count=count)
        yield Approximation("ex2.approx", relative(-9.9), F16, since=(75, 7.0), count=count)
        yield Approximation("ex2.approx", relative(-7), BF16, flush=True, since=(90, 7.8), count=count)


APPROXIMATIONS = tuple(_rows())


def approximation(form: Approximation, level: str) -> Elementwise:
    """The instruction alone."""
    bits = form.type.bits * form.count
    return Elementwise([str(form)], form.since, bits, bits, form.operands).at(level)


def of_doubles(function: str, level: str) -> Elementwise:
    """`rcp` or `rsqrt` on the upper word of an f64."""
    return Elementwise([f"{function}.approx.ftz.f64"], ALWAYS, 64, 64).at(level)
