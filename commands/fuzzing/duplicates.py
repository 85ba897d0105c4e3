"""Tells, far more cheaply than by reducing it, that a failure has the cause of a group that is already found."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lanewise.kernels.fuzz.known_pattern import Flow, Pattern
from lanewise.kernels.fuzz.program import Program
from lanewise.kernels.fuzz.reduce import cut_out, sliced
from lanewise.kernels.fuzz.validate import faults

_MOST_SUSPICIONS = 6


@dataclass(frozen=True)
class Suspicion:
    """The group explains a failure if its statements fail by themselves, and the rest of the program does not."""

    group: str
    alone: Program
    rest: Program | None  # None if nothing is left


class Duplicates:
    """The patterns of the groups so far."""

    def __init__(self) -> None:
        self._patterns: list[tuple[str, Pattern]] = []

    def learn(self, patterns: Iterable[tuple[str, str]]) -> None:
        """Each is a group's name, and a pattern's text."""
        self._patterns += [(group, Pattern(text)) for group, text in patterns]
        self._patterns.sort(key=lambda each: len(each[1]))

    def suspicions(self, program: Program) -> list[Suspicion]:
        """The few that are worth a trial, with the shortest first."""
        return list(itertools.islice(self._suspicions(program), _MOST_SUSPICIONS))

    def _suspicions(self, program: Program) -> Iterator[Suspicion]:
        flow, seen = Flow(program), set()
        for group, pattern in self._patterns:
            for match in itertools.islice(pattern.matches(flow), _MOST_SUSPICIONS // 2):
                if (names := frozenset(each.name for each in match.values())) not in seen:
                    seen.add(names)
                    alone, rest = _alone(flow, names), cut_out(program, names)
                    if not any(faults(alone)) and not (rest.body and any(faults(rest))):
                        yield Suspicion(group, alone, rest if rest.body else None)


def _alone(flow: Flow, names: frozenset[str]) -> Program:
    """With the constants that they use, but with nothing else in their blocks, where another bug could be."""
    kept, waiting = set(names), list(names)
    while waiting:
        constants = flow.folded.intersection(flow.feeders[waiting.pop()]) - kept
        kept |= constants
        waiting += constants
    part = sliced(flow.program, kept)
    return cut_out(part, [each.name for each in part.statements if each.name not in kept])
