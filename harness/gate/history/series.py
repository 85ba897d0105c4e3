"""Reads a series of runs one at a time, and keeps a few bytes of each result."""

import os
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice, pairwise, repeat
from operator import attrgetter
from pathlib import Path

from lanewise.gate import chips, diff_runs
from lanewise.gate.history.setups import Setup
from lanewise.gate.history.states import State, state_of
from lanewise.model.artifact import COSTS, Cost
from lanewise.model.errors import UsageError
from lanewise.results.brief import BriefCase, read_brief
from lanewise.results.file import NAME
from lanewise.results.reader import Run, read_header

UNKNOWN = -1  # a cost that a result lacks
_LONGEST_MESSAGE = 300


class Track:
    """One case's results in one place. Runs go by their number in the series."""

    __slots__ = ("_cost", "_last", "cost_runs", "costs", "message", "reason", "rerun", "runs", "states")

    def __init__(self) -> None:
        self.runs = array("i")
        self.states: list[State] = []
        self.cost_runs = array("i")  # those in which its cost changed
        self.costs = array("q")  # for each of those, all of COSTS
        self._cost: Cost | None = None
        self._last = -1
        self.message = self.rerun = ""  # of its latest failure
        self.reason = ""  # why it last had no verdict

    def add(self, number: int, case: BriefCase) -> None:
        state = state_of(case)
        if self._last == number:  # a test that ran twice; a failure must not be lost
            if not state.bad:
                return
            del self.runs[-1], self.states[-1]
        self._last = number
        self.runs.append(number)
        self.states.append(state)
        if case.kind:
            said = (case.detail or "").partition("\n")[0][:_LONGEST_MESSAGE]
            if state.judged:
                self.message, self.rerun = said, case.rerun or ""
            else:
                self.reason = said
        elif case.reason:
            self.reason = case.reason
        if (cost := case.cost) != self._cost:
            self._cost = cost
            self.cost_runs.append(number)
            self.costs.extend(map((cost or {}).get, COSTS, repeat(UNKNOWN)))

    def cost_in(self, number: int) -> Sequence[int]:
        """All of COSTS in that run, or none if it had no cost so far."""
        end = bisect_right(self.cost_runs, number) * len(COSTS)
        return self.costs[max(0, end - len(COSTS)) : end]


@dataclass
class Place:
    """A target, or one device of it. Results are compared only within a place."""

    name: str
    setups: dict[int, Setup] = field(default_factory=dict)  # by run, for those that have results here
    tracks: defaultdict[str, Track] = field(default_factory=lambda: defaultdict(Track))  # by id
    counts: dict[int, Counter[str]] = field(default_factory=dict)  # of each status, by run
    costed: set[int] = field(default_factory=set)  # the runs in which some case has a cost


@dataclass
class Entry:
    """One run of the series."""

    name: str
    run: Run  # without its cases. The header is empty if it could not be read
    problem: str | None = None  # why it is not whole. Only a whole run shows that a case is absent
    selection: str = ""

    @property
    def started(self) -> str | None:
        return started if isinstance(started := self.run.header.get("started"), str) else None


@dataclass
class Series:
    """All that a history is made from."""

    entries: list[Entry]
    places: list[Place]

    def warnings(self) -> Iterator[str]:
        """What weakens the history."""
        yield from (f"{entry.name} {entry.problem}" for entry in self.entries if entry.problem)
        yield from islice(filter(None, map(self._out_of_order, self.places)), 1)
        last_whole = max((number for number, entry in enumerate(self.entries) if not entry.problem), default=0)
        for place in self.places:
            # Where targets take turns, each is missing from some runs.
            longest_wait = max((other - one for one, other in pairwise(place.setups)), default=1)
            if last_whole - (last := max(place.setups)) >= longest_wait:
                yield f"{place.name} has no results after {self.entries[last].name}"

    def _out_of_order(self, place: Place) -> str | None:
        entries = (self.entries[number] for number in place.setups)
        for (earlier, one), (later, other) in pairwise((each.started, each.name) for each in entries if each.started):
            if earlier > later:
                return f"{one} started after {other}, but is listed before it; runs are used in the order given"
        return None


def read_series(paths: Sequence[Path]) -> Series:
    """The runs in these folders or files, oldest first. One that is damaged is left out, and its entry says why."""
    entries = [_entry(name, path) for name, path in zip(_names(paths), paths, strict=True)]
    headers = [entry.run for entry in entries]
    for entry in entries:  # older results do not name an Intel GPU's chip
        named = (chips.with_chips_of(entry.run, other) for other in reversed(headers))
        entry.run = next((run for run in named if run is not entry.run), entry.run)
    shared = {device for entry in entries for device in _sharing_a_target(entry.run)}
    places: dict[str, Place] = {}
    for number, entry in enumerate(entries):
        if cases := _read_cases(entry):
            _add(number, entry.run, cases, places, shared)
    if not places:
        raise UsageError(f"no run has any results: {entries[0].name} {entries[0].problem}")
    return Series(entries, list(places.values()))


def _names(paths: Sequence[Path]) -> list[str]:
    """Each run's folder, with as many of the folders above it as tell all the runs apart."""
    folders = [path.parent if path.name == NAME else path for path in paths]
    seen: dict[Path, Path] = {}
    for path, folder in zip(paths, folders, strict=True):
        if not os.path.lexists(path):
            raise UsageError(f"cannot read {path}: there is no such file or folder")
        if (real := Path(os.path.realpath(folder))) in seen:
            raise UsageError(f"{seen[real]} and {path} are the same run; list each run once")
        seen[real] = path
    parts = [Path(os.path.abspath(folder)).parts for folder in folders]  # noqa: PTH100 (a link keeps its own name)
    deepest = max(map(len, parts))
    depth = next((n for n in range(1, deepest) if len({each[-n:] for each in parts}) == len(parts)), deepest)
    return [str(Path(*each[-depth:])) for each in parts]


def _entry(name: str, path: Path) -> Entry:
    try:
        run = read_header(path)
    except UsageError as error:
        return Entry(name, Run(path, {}, []), f"is left out: {error}")
    scope = diff_runs.scope(run)
    return Entry(name, run, selection=repr(sorted(each for each in scope.items() if each[0].startswith("selection"))))


def _read_cases(entry: Entry) -> list[BriefCase]:
    if entry.problem:
        return []
    try:
        entry.run, cases = read_brief(entry.run)
    except UsageError as error:
        entry.problem = f"is left out: {error}"
        return []
    if why := diff_runs.unfinished(entry.run):
        entry.problem = f"is incomplete: {why}"
    elif not cases:
        entry.problem = "has no results"
    return cases


def _sharing_a_target(run: Run) -> Iterator[tuple[str, str]]:
    counts = Counter(device["target"] for device in run.devices)
    return ((device["target"], device["name"]) for device in run.devices if counts[device["target"]] > 1)


def _add(number: int, run: Run, cases: list[BriefCase], places: dict[str, Place], shared: set[tuple[str, str]]) -> None:
    by_device = defaultdict[str, list[BriefCase]](list)
    for name, alike in groupby(cases, attrgetter("device")):
        by_device[name] += alike
    described = {device["name"]: device for device in run.devices}
    command = run.header.get("command", "run")
    for name, own in by_device.items():
        device = described.get(name, {"name": name, "target": own[0].target})
        # A build or a dry run passes what a real run fails, and one card or route may fail what another passes.
        apart = [name] * ((device["target"], name) in shared) + [str(command)] * (command != "run")
        apart += ["dry run"] * bool(device.get("dry_run"))
        title = device["target"] + f" ({', '.join(apart)})" * bool(apart)
        place = places.setdefault(title, Place(title))
        place.setups[number] = Setup.of(run, device)
        place.counts[number] = Counter(map(attrgetter("status"), own))
        if any(map(attrgetter("cost"), own)):
            place.costed.add(number)
        for case in own:
            place.tracks[case.id].add(number, case)
