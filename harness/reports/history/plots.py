"""The geometry of the page's drawings. Each run of a target is a column, and all columns are equally wide."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from lanewise.gate.history.states import ABSENT, State
from lanewise.gate.history.trends import Story
from lanewise.reports.rows import Tone
from lanewise.results.records import Status

WIDTH, HEIGHT = 330, 90
_TONES = {Status.PASS: Tone.GOOD, Status.SKIP: Tone.IDLE, Status.KNOWN: Tone.TOLERATED}


def columns(runs: Iterable[int]) -> dict[int, int]:
    """The column of each of these runs."""
    return {run: column for column, run in enumerate(runs)}


@dataclass(frozen=True)
class Plot:
    """Values by run, over an axis that starts at 0."""

    values: Mapping[int, float]
    columns: Mapping[int, int]

    @property
    def top(self) -> float:
        """The least round number that no value exceeds."""
        most = max(self.values.values()) or 1
        power = 10.0 ** math.floor(math.log10(most))
        return next(top for factor in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if (top := factor * power) >= most * (1 - 1e-9))

    def x(self, run: int) -> float:
        return round((self.columns[run] + 0.5) * WIDTH / len(self.columns), 1)

    def points(self) -> Iterator[tuple[int, float, float]]:
        """The run, x and y of the first and the last value, and of each that differs from the one before."""
        top, last, before = self.top, max(self.values), None
        for run, value in self.values.items():
            if value != before or run == last:
                yield run, self.x(run), round(HEIGHT * (1 - value / top), 1)
            before = value

    def path(self) -> str:
        """In steps, since a value holds until a run shows another."""
        (_, x, y), *rest = self.points()
        return f"M{x} {y}" + "".join(f"H{x}V{y}" for _, x, y in rest)


def strip(story: Story, column_of: Mapping[int, int]) -> dict[str, str]:
    """For each class of result, a path along the runs that had it. A column is one unit wide."""
    bars = defaultdict[str, list[list[int]]](list)
    for run, state in zip(story.runs, story.states, strict=True):
        own, column = bars[_class_of(state)], column_of[run]
        if own and own[-1][1] == column:
            own[-1][1] += 1
        else:
            own.append([column, column + 1])
    return {name: "".join(f"M{start} 0H{end}V1H{start}z" for start, end in own) for name, own in bars.items()}


def _class_of(state: State) -> str:
    return "absent" if state is ABSENT else _TONES.get(state.status, Tone.BAD)
