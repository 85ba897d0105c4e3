"""How each case changed over a series. Pure functions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, lru_cache
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import PurePosixPath

from lanewise.gate.history.series import UNKNOWN, Place, Series, Track
from lanewise.gate.history.setups import Setup
from lanewise.gate.history.states import ABSENT, Stages, State
from lanewise.results.records import STRENGTH, Status

_SETTLED = 5  # failures in a row, after which a case that used to come and go has plainly gone bad

Seen = tuple[int, State]  # a run's number, and the case's state in it
_SetupId = Callable[[int, Stages | None, bool], int]


class Trend(StrEnum):
    """In the order of a reader's interest."""

    REGRESSED = "regressed"
    NEVER_PASSED = "never passed"
    CHANGED_FAILURE = "changed failure"
    LOST_COVERAGE = "lost coverage"
    FLAKY = "flaky"
    INTERMITTENT = "intermittent"
    FIXED = "fixed"
    RESTORED_COVERAGE = "restored coverage"
    GAINED_COVERAGE = "gained coverage"


@dataclass(frozen=True)
class Story:
    """What became of a case. Cases that changed together have equal stories."""

    trend: Trend
    runs: tuple[int, ...]  # those that say something about it
    states: tuple[State, ...]  # in each of those
    first_bad: int | None  # of its latest stretch of failures; of all its failures if they come and go
    last_good: int | None  # before that
    turn: tuple[int, int] | None  # the runs before and after the change that gives the trend its name
    changed: tuple[str, ...]  # what differed between those two
    note: str

    def state_in(self, number: int) -> State:
        return self.states[self.runs.index(number)]

    def spans(self) -> Iterator[tuple[int, int, State]]:
        """The first and the last run of each stretch with one label."""
        for _, alike in groupby(zip(self.runs, self.states, strict=True), lambda seen: seen[1].label):
            stretch = list(alike)
            yield stretch[0][0], stretch[-1][0], stretch[0][1]


@dataclass(frozen=True)
class Group:
    """The cases of a place that have one story."""

    place: Place
    story: Story
    ids: list[str]

    def built_with(self, number: int) -> str:
        """The compiler of these cases in that run."""
        return self.place.setups[number].through(self.story.state_in(number).stages).built_with

    def reason(self, case_id: str) -> str:
        """Why the case has no verdict in its last run, where that is so and known."""
        tracks, last = self.place.tracks, self.story.runs[-1]
        if (state := self.story.states[-1]) is not ABSENT:
            return "" if state.judged else tracks[case_id].reason
        path = PurePosixPath(case_id.partition("::")[0])  # a module or folder has a line only if it skips as a whole
        holders = (holder for holder in map(str, (path, *path.parents)) if holder in tracks)
        return next(
            (f"all of {each} skips: {tracks[each].reason}" for each in holders if last in tracks[each].runs), ""
        )


def groups_of(series: Series) -> list[Group]:
    """Every case that changed: the gravest trend first, and within it the latest change."""
    groups = []
    for place in series.places:
        stories, setup_id = defaultdict[Story, list[str]](list), _setup_ids(place)
        for case_id, track, seen in _unsteady(series, place):
            stories[_Case(place, track, seen, setup_id).story()].append(case_id)
        groups += [Group(place, story, sorted(ids)) for story, ids in stories.items()]

    def order(group: Group) -> tuple[object, ...]:
        story = group.story
        return list(Trend).index(story.trend), -(story.turn or (0, 0))[1], -len(group.ids), group.ids[0]

    return sorted(groups, key=order)


def always_failing(series: Series, groups: Sequence[Group]) -> int:
    """How many cases failed in the same way throughout, and so are in no group."""
    failing = sum(track.states[-1].bad for place in series.places for track in place.tracks.values())
    return failing - sum(group.place.tracks[each].states[-1].bad for group in groups for each in group.ids)


def _unsteady(series: Series, place: Place) -> Iterator[tuple[str, Track, list[Seen]]]:
    """A case is absent from a whole run that lacks it, if it is in another with the same selection."""
    whole = defaultdict[str, set[int]](set)
    selections = [entry.selection for entry in series.entries]
    for number in place.setups:
        if not series.entries[number].problem:
            whole[selections[number]].add(number)

    @lru_cache(256)
    def absences(runs: tuple[int, ...]) -> list[Seen]:
        expected = set[int]().union(*(whole[each] for each in {selections[number] for number in runs}))
        return [(number, ABSENT) for number in expected.difference(runs)]

    for case_id, track in place.tracks.items():
        states = set(track.states)
        if any(state.judged for state in states):
            absent = absences(tuple(track.runs))
            if absent or len({state.label for state in states}) > 1 or track.states[0].status is Status.FLAKY:
                yield case_id, track, sorted([*zip(track.runs, track.states, strict=True), *absent], key=itemgetter(0))


class _Case:
    """One that did not have the same result throughout."""

    def __init__(self, place: Place, track: Track, seen: list[Seen], setup_id: _SetupId) -> None:
        self._place, self._track, self._seen, self._setup_id = place, track, seen, setup_id
        self._judged = [each for each in seen if each[1].judged]
        stretches = [(bad, list(alike)) for bad, alike in groupby(self._judged, lambda each: each[1].bad)]
        self._failures = [stretch for bad, stretch in stretches if bad]
        self._passes = [each for each in self._judged if not each[1].bad]

    def story(self) -> Story:
        wavering, note = self._wavering()
        if wavering and self._seen[-1][1].judged and not self._settled():
            note = f"it failed in {sum(map(len, self._failures))} of {len(self._judged)} runs, and {note}"
            return self._story(wavering, self._failures[0][0], None, note)
        latest = self._failures[-1] if self._failures else []
        trend, onset = self._trend(), next(iter(_without_flakes(latest) or latest), None)
        notes = [f"it was {wavering} before" if wavering else "it had failed before" * (len(self._failures) > 1)]
        good = self._good_before(onset)
        if trend is not Trend.REGRESSED or not good or not onset:
            return self._story(trend, onset, self._last_turn(trend), notes[0])
        old = self._setup(good).toolchain
        if old != self._setup(onset).toolchain and old in (
            self._setup(each).toolchain for each in _without_flakes(latest)
        ):
            notes.append("it has since failed with the last good run's compiler too")
        return self._story(trend, onset, (good, onset), "; ".join(filter(None, notes)))

    def _trend(self) -> Trend:
        now = self._seen[-1][1]
        if not now.judged:
            return Trend.LOST_COVERAGE
        if now.bad:
            if self._passes:
                return Trend.REGRESSED
            if not self._seen[0][1].judged:
                return Trend.NEVER_PASSED
            kinds = {state.label for _, state in self._judged}
            return Trend.CHANGED_FAILURE if len(kinds) > 1 else Trend.RESTORED_COVERAGE
        strengths = [STRENGTH[state.execution] if state.judged else -1 for _, state in self._seen]
        if strengths[-1] < max(strengths):
            return Trend.LOST_COVERAGE
        if self._failures:
            return Trend.FIXED
        return Trend.GAINED_COVERAGE if strengths == sorted(strengths) else Trend.RESTORED_COVERAGE

    def _wavering(self) -> tuple[Trend | None, str]:
        """Whether its failures come and go, and the evidence."""
        if any(state.status is Status.FLAKY for _, state in self._judged):
            return Trend.FLAKY, "it both passed and failed within a run"
        if not (self._failures and self._passes):
            return None, ""
        if self._flips(any_seed=True, any_code=True) > 1:
            if self._flips(any_seed=False, any_code=False) > 1:
                return Trend.FLAKY, "its result changes with the same compiler and seed"
            if self._flips(any_seed=False, any_code=True) > 1:
                return Trend.INTERMITTENT, "its result changes with its machine code, under the same compiler and seed"
            return Trend.INTERMITTENT, "its result changes with the seed, under the same compiler"
        if len(self._failures) > 1 + self._judged[-1][1].bad:
            return Trend.INTERMITTENT, "its result never changed twice under the same conditions"
        return None, ""

    def _flips(self, *, any_seed: bool, any_code: bool) -> int:
        """The most times that it went between pass and failure under one setup."""
        latest: dict[int, Seen] = {}
        flips = Counter[int]()
        for each in self._judged:
            setup = self._setup_id(each[0], each[1].stages, any_seed)
            before = latest.get(setup, each)
            latest[setup] = each
            if before[1].bad != each[1].bad and (any_code or not self._other_code(before[0], each[0])):
                flips[setup] += 1
        return max(flips.values(), default=0)

    def _settled(self) -> bool:
        """Whether its latest failures are more than the wavering before them, which must not hide a regression."""
        *earlier, last = self._failures
        if not (hard := _without_flakes(last)) or hard[-1] != self._judged[-1]:
            return False
        passed = [each for each in self._judged if not each[1].bad or each[1].status is Status.FLAKY]
        is_new = self._setup(hard[0]).toolchain not in {self._setup(each).toolchain for each in passed}
        return len(hard) > max([len(last) - len(hard), *map(len, earlier)]) and (is_new or len(hard) >= _SETTLED)

    def _good_before(self, onset: Seen | None) -> Seen | None:
        return next((each for each in reversed(self._passes) if onset and each[0] < onset[0]), None)

    def _last_turn(self, trend: Trend) -> tuple[Seen, Seen]:
        seen = self._judged if trend in (Trend.FIXED, Trend.CHANGED_FAILURE) else self._seen
        turns = [(one, other) for one, other in pairwise(seen) if one[1].label != other[1].label]
        # Where it was mended, lost or first run, rather than a later change of detail.
        if trend is Trend.FIXED:
            return [turn for turn in turns if turn[0][1].bad][-1]
        if trend is Trend.LOST_COVERAGE:
            return [turn for turn in turns if turn[0][1].judged][-1]
        return next(turn for turn in turns if turn[1][1].judged) if trend is Trend.NEVER_PASSED else turns[-1]

    def _story(self, trend: Trend, onset: Seen | None, turn: tuple[Seen, Seen] | None, note: str) -> Story:
        runs, states = zip(*self._seen, strict=True)
        good = self._good_before(onset)
        between = (turn[0][0], turn[1][0]) if turn else None
        changed = tuple(self._changes(*turn)) if turn else ()
        return Story(
            trend, runs, states, onset[0] if onset else None, good[0] if good else None, between, changed, note
        )

    def _changes(self, before: Seen, after: Seen) -> Iterator[str]:
        was, now = self._setup(before), self._setup(after)
        if not (before[1].judged and after[1].judged):  # only a case that ran names its own stages
            was, now = self._place.setups[before[0]], self._place.setups[after[0]]
        yield from was.changes_to(now)
        if was.toolchain == now.toolchain and self._other_code(before[0], after[0]):
            yield "the case's machine code, under the same compiler"

    def _setup(self, seen: Seen) -> Setup:
        return self._place.setups[seen[0]].through(seen[1].stages)

    def _other_code(self, one: int, other: int) -> bool:
        """Another cost shows other machine code: an edited kernel, or a compiler that is not deterministic."""
        if not all(number in self._track.runs for number in (one, other)):
            return False
        costs = zip(self._track.cost_in(one), self._track.cost_in(other), strict=False)
        return any(was != now and UNKNOWN not in (was, now) for was, now in costs)


def _without_flakes(failures: Sequence[Seen]) -> list[Seen]:
    return [each for each in failures if each[1].status is not Status.FLAKY]


def _setup_ids(place: Place) -> _SetupId:
    """Gives equal setups one number, since comparing them anew for each case would take most of the time."""
    ids: dict[Setup, int] = {}

    @cache
    def setup_id(number: int, stages: Stages | None, any_seed: bool) -> int:
        setup = place.setups[number].through(stages)
        return ids.setdefault(replace(setup, seed="") if any_seed else setup, len(ids))

    return setup_id
