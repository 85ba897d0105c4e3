"""How costs moved over a series. Pure functions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lanewise.gate.history.series import UNKNOWN, Place, Series
from lanewise.model.arguments import Array
from lanewise.model.artifact import COSTS


@dataclass(frozen=True)
class CaseCost:
    """One cost of one case, which took more than one value."""

    id: str
    runs: Array  # the first that knows it, and those in which it changed
    values: Array
    last_run: int

    @property
    def by_run(self) -> dict[int, int]:
        """Its values, up to the last run that knows it."""
        return dict(zip(self.runs.tolist(), self.values.tolist(), strict=True)) | {self.last_run: int(self.values[-1])}

    @property
    def largest_step(self) -> int:
        """The run in which it moved most."""
        return int(self.runs[1 + np.abs(np.diff(self.values)).argmax()])

    @property
    def rank(self) -> tuple[int, int, str]:
        """The largest change from first to last comes first, and then the widest swing in between."""
        return -abs(int(self.values[-1] - self.values[0])), -int(np.ptp(self.values)), self.id


@dataclass(frozen=True)
class PlaceCost:
    """One cost in one place."""

    place: Place
    name: str
    cases: int  # that have it
    totals: dict[int, int]  # by run
    changed: list[CaseCost]


def costs_of(series: Series) -> Iterator[PlaceCost]:
    """A total moves only when a case's cost does: a run that lacks the case counts its nearest earlier value.

    So an interrupted run is no dip, and a new case, which counts at its first value from the start, is no rise.
    """
    for place in series.places:
        for column, name in enumerate(COSTS):
            steps, cases, changed = np.zeros(len(series.entries), np.int64), 0, []
            for case_id, track in place.tracks.items():
                if not track.costs:
                    continue
                runs, values = np.array(track.cost_runs), np.array(track.costs[column :: len(COSTS)])
                if not (known := values != UNKNOWN).any():
                    continue
                runs, values = runs[known], values[known]
                moved = np.flatnonzero(values[1:] != values[:-1]) + 1
                cases += 1
                steps[0] += values[0]
                if moved.size:
                    np.add.at(steps, runs[moved], values[moved] - values[moved - 1])
                    last = track.runs[-1] if known[-1] else _last_known(track.runs, track.cost_runs, known)
                    changed.append(CaseCost(case_id, runs[[0, *moved]], values[[0, *moved]], last))
            if cases:
                totals = steps.cumsum().tolist()
                by_run = {number: totals[number] for number in sorted(place.costed)}
                yield PlaceCost(place, name, cases, by_run, sorted(changed, key=lambda each: each.rank))


def _last_known(runs: Sequence[int], cost_runs: Sequence[int], known: Array) -> int:
    """The run before the one in which a cost last became unknown."""
    lost = cost_runs[int(np.flatnonzero(known)[-1]) + 1]
    return runs[max(0, runs.index(lost) - 1)]


def compile_seconds(series: Series) -> list[dict[int, float]]:
    """By run, for each set of runs that built the same cases. Only a whole, cold run has timed all its kernels."""
    alike = defaultdict[object, dict[int, float]](dict)
    for number, entry in enumerate(series.entries):
        if (timed := entry.run.compile_time) and timed.cold and not entry.problem:
            places = tuple(place.name for place in series.places if number in place.setups)
            alike[entry.selection, places][number] = timed.total
    return list(alike.values())
