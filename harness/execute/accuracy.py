"""Finds the outputs of a simulator that the ISA gives only to some accuracy, such as those of v_exp_f32.

A launch is repeated with the simulator erring upward and downward, as far as the ISA allows. What then changes is not
known exactly, and no compiler is blamed for its last bits. Only a failure pays for those launches.
"""

import itertools
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lanewise.model.arguments import Array
from lanewise.model.errors import Failure, Kind, Unavailable
from lanewise.model.interface import Span

BIASES = (1, -1)
_BYTES_KEPT = 64 << 20  # of a case's latest launches
_CANNOT_JUDGE = "the simulator cannot judge this"
_FIX = (
    "compare the launch's own output with assert_within, and a bound that allows for that accuracy; "
    "if the source asks for an exact result, as an integer division does, its machine code may be at fault"
)


@dataclass(eq=False)
class SimulatedLaunch:
    """A launch that has ended, and the means to repeat it."""

    before: bytearray
    after: bytearray
    outputs: tuple[Span, ...]
    with_bias: Callable[[int], bytearray]
    given_views_of: Collection[int] = ()  # the numbers of the earlier launches whose arrays it was given
    number: int = field(default_factory=itertools.count().__next__)

    @cached_property
    def _varying(self) -> Array:
        """Which bytes of its memory change with the bias. Raises Failure if there is no telling."""
        plain = np.frombuffer(self.after, np.uint8)
        try:
            higher, lower = (np.frombuffer(self.with_bias(bias), np.uint8) for bias in BIASES)
        except Failure as failure:
            why = "its outputs seem wrong, but the launch that would show which of them are exact failed"
            raise Failure(Kind.ERROR, f"{_CANNOT_JUDGE}: {why}\n{failure}") from None
        return np.asarray((higher != plain) | (lower != plain))

    @property
    def is_exact(self) -> bool:
        """Whether its outputs all follow from its inputs, to the last bit."""
        return not self._varying.any()

    def inexact(self, view: Array, offset: int) -> Array:
        """Which elements are not known exactly, of those that lie in its memory as `view` does from `offset`."""
        shape, strides = (*view.shape, view.itemsize), (*view.strides, 1)
        return np.asarray(np.ndarray(shape, np.bool_, self._varying.data, offset, strides).any(axis=-1))

    def output_bytes(self) -> Iterator[tuple[int, bytearray]]:
        """The offset and the content of each output."""
        return ((start, self.after[start:end]) for start, end in self.outputs if end > start)

    def reads(self, earlier: "SimulatedLaunch") -> bool:
        """Whether it was given a view of the other's outputs, or a copy of a whole one."""
        return earlier.number in self.given_views_of or any(each in self.before for _, each in earlier.output_bytes())


class SimulatedLaunches:
    """Those of one case."""

    def __init__(self) -> None:
        self._kept: deque[SimulatedLaunch] = deque()
        self._bytes = 0
        self._forgot = False

    def add(self, launch: SimulatedLaunch) -> None:
        """Keep it, and drop the oldest where there is no more room."""
        self._kept.append(launch)
        self._bytes += len(launch.after)
        while self._bytes > _BYTES_KEPT and len(self._kept) > 1:
            self._bytes -= len(self._kept.popleft().after)
            self._forgot = True

    @property
    def _are_exact(self) -> bool:
        """Whether anything that the test computes from their outputs is known exactly."""
        return not self._forgot and all(launch.is_exact for launch in self._kept)

    def doubt(self, detail: str) -> Failure | None:
        """The error that takes the place of a plain assertion's failure, unless that can stand."""
        try:
            return None if self._are_exact else may_not_be_known_exactly(detail)
        except (Failure, Unavailable) as problem:
            return may_not_be_known_exactly(f"{detail}\n{problem}")

    def inexact(self, actual: Array, launch: SimulatedLaunch | None, offset: int) -> Array | None:
        """Which elements of `actual` are not known exactly, or None if there is no telling.

        It lies at `offset` in the memory of `launch`, unless the test has computed or copied it.
        """
        if launch:
            return launch.inexact(actual, offset) if self._has_exact_inputs(launch) else None
        if self._are_exact:
            return np.zeros(actual.shape, np.bool_)
        copy = np.ascontiguousarray(actual)
        content = copy.tobytes()
        originals = [(each, start) for each in self._kept for start, held in each.output_bytes() if held == content]
        return self.inexact(copy, *originals[0]) if len(originals) == 1 else None

    def _has_exact_inputs(self, launch: SimulatedLaunch) -> bool:
        """Only one launch is repeated at a time, so the error of an earlier one cannot be followed through it."""
        readers = [launch]
        for earlier in reversed(self._kept):
            if earlier.number < launch.number and any(reader.reads(earlier) for reader in readers):
                if not earlier.is_exact:
                    return False
                readers.append(earlier)
        return True


def not_known_exactly(detail: str) -> Failure:
    """For an exact comparison whose every wrong element is one that the ISA leaves open."""
    return _unjudged("the ISA gives the elements that differ only to some accuracy", detail)


def may_not_be_known_exactly(detail: str) -> Failure:
    """For a check of values that cannot be traced to the elements of one launch."""
    return _unjudged("the checked values may depend on results that the ISA defines only approximately", detail)


def _unjudged(why: str, detail: str) -> Failure:
    return Failure(Kind.ERROR, f"{_CANNOT_JUDGE}: {why}\nfix: {_FIX}\n{detail}")
