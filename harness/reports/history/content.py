"""What every format of a history says."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from lanewise.gate.history.costs import compile_seconds, costs_of
from lanewise.gate.history.series import Place, Series
from lanewise.gate.history.trends import Group, Trend, always_failing, groups_of
from lanewise.model import plain
from lanewise.reports.private import homes_of

_STRETCHES = 6  # that a story spells out


class Stretch(NamedTuple):
    """The runs of a place that had one compiler, one after the other."""

    first: int
    last: int
    compiler: str


class History:
    """The findings on a series, and the words for them."""

    def __init__(self, series: Series) -> None:
        self.series = series
        self._homes = homes_of(*(entry.run for entry in series.entries if entry.run.header))
        self.hide = self._homes.hide
        self.names = [self.hide(entry.name) for entry in series.entries]
        self.warnings = list(map(self.hide, series.warnings()))
        self.groups = groups_of(series)
        self.always_failing = always_failing(series, self.groups)
        self.costs = list(costs_of(series))
        self.compile_seconds = compile_seconds(series)
        self.totals = Counter[Trend]()
        for group in self.groups:
            self.totals[group.story.trend] += len(group.ids)

    def shown(self, text: str) -> str:
        """A text from the results, as a person may see it."""
        return plain.line(self.hide(text), 500)

    def between(self, first: int, last: int) -> str:
        return self.names[first] + f" to {self.names[last]}" * (last != first)

    @property
    def subject(self) -> str:
        return f"{counted(len(self.names), 'run')}, {self.between(0, len(self.names) - 1)}"

    @property
    def summary(self) -> str:
        return ", ".join(f"{count:,} {trend}" for trend, count in self.totals.items()) or "no result changed"

    @property
    def aside(self) -> str:
        """What a list of changes does not show."""
        return f"Not listed: {counted(self.always_failing, 'case')} that failed in the same way in every run." * bool(
            self.always_failing
        )

    def compilers(self, place: Place) -> Iterator[Stretch]:
        """A compiler whose files or settings changed, but not its name, is told apart from the one before."""
        before = None
        for _, alike in groupby(place.setups, lambda number: place.setups[number].toolchain):
            numbers = list(alike)
            name = place.setups[numbers[0]].built_with
            yield Stretch(numbers[0], numbers[-1], name + " (other files or settings)" * (name == before))
            before = name

    def course(self, group: Group) -> str:
        """As `pass, then mismatch from 12-04`."""
        (_, _, first), *rest = group.story.spans()
        later = [f"{state.label} from {self.names[number]}" for number, _, state in rest]
        if len(later) > _STRETCHES:
            later[:-2] = [f"{len(later) - 2} changes"]
        return ", then ".join([first.label, *later])

    def facts(self, group: Group) -> Iterator[tuple[str, str]]:
        """Labelled lines on a group. Its first case speaks for it."""
        story, track = group.story, group.place.tracks[group.ids[0]]
        if story.first_bad is not None:
            unbounded = "; it may have begun earlier" * (story.last_good is None)
            yield "first bad", f"{self.names[story.first_bad]}, with {group.built_with(story.first_bad)}{unbounded}"
        if story.last_good is not None:
            yield "last good", f"{self.names[story.last_good]}, with {group.built_with(story.last_good)}"
        if story.turn:
            changed = "; ".join(story.changed) or "nothing that the results record"
            yield "changed", f"{changed} (from {self.between(*story.turn)})"
        said = {"note": story.note, "reason": group.reason(group.ids[0]), "latest failure": track.message}
        yield from (each for each in said.items() if each[1])

    def rerun(self, group: Group, case_id: str) -> str:
        """The command that repeats a case's latest failure."""
        return self._homes.hide_in_command(group.place.tracks[case_id].rerun)

    def movement(self, values: Mapping[int, float]) -> str:
        """As `0 to 8`, with any peak or trough in between. `values` are by run."""
        ends = values[min(values)], values[max(values)]
        words = " to ".join(map(number_in_words, ends))
        for word, extreme in (("peak", max), ("low", min)):
            if values[run := extreme(values, key=values.__getitem__)] not in ends:
                words += f", with a {word} of {number_in_words(values[run])} in {self.names[run]}"
        return words

    def compiled(self, seconds: dict[int, float]) -> str:
        """What a set of runs with comparable compile times built."""
        number = next(iter(seconds))
        tier = self.series.entries[number].run.header.get("selection", {}).get("tier")
        places = ", ".join(place.name for place in self.series.places if number in place.setups)
        return places + f", {tier} tier" * bool(tier)


def counted(count: int, noun: str) -> str:
    """As `1 run` or `1,200 runs`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number_in_words(value: float) -> str:
    """As `1,200` or `1.25`."""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"
