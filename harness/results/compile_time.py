"""A run's compile time, added up from the modules that its cases used."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec


class Build(NamedTuple):
    """A module that a case used."""

    name: str
    seconds: dict[str, float]  # by stage
    age: float  # in seconds. Unlike a time of day, it means the same on another machine.


class CompileTime(msgspec.Struct, frozen=True):
    """As the last line of the results has it."""

    seconds: dict[str, float]  # by stage, for the modules that the run built
    built: int
    reused: int  # from earlier runs
    cold: bool

    @property
    def total(self) -> float:
        return sum(self.seconds.values())


class CompileTally:
    """Counts each module once, however many cases and workers use it."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._seen: set[str] = set()
        self._seconds = defaultdict[str, float](float)
        self._built = self._reused = 0

    def add(self, builds: Iterable[Build]) -> None:
        for name, seconds, age in builds:
            if name not in self._seen:
                self._seen.add(name)
                if age > time.monotonic() - self._started:
                    self._reused += 1
                else:
                    self.include(CompileTime(seconds, 1, 0, cold=True))

    def include(self, part: CompileTime) -> None:
        """Such as a shard's."""
        for stage, seconds in part.seconds.items():
            self._seconds[stage] += seconds
        self._built += part.built
        self._reused += part.reused

    def result(self) -> CompileTime | None:
        """None if nothing went through a compiler, as in a run from a pack."""
        seconds = {stage: round(each, 3) for stage, each in self._seconds.items()}
        used = self._built + self._reused
        return CompileTime(seconds, self._built, self._reused, cold=not self._reused) if used else None
