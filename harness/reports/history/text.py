"""For a terminal."""

from collections.abc import Iterator, Sized
from itertools import groupby

from lanewise.model import plain
from lanewise.reports.history.content import History, counted

_GROUPS = 50  # of each trend
_CASES = 10  # of each group
_COSTS = 5  # cases for each cost
_COMPILERS = 10  # the latest of each place


def render(history: History) -> Iterator[str]:
    """The history's lines, with control characters spelt out and long lines cut."""
    return (plain.line(line, 1000) + "\n" for line in _lines(history))


def _lines(history: History) -> Iterator[str]:
    yield f"{history.subject}: {history.summary}"
    yield from filter(None, [history.aside])
    yield from (f"warning: {warning}" for warning in history.warnings)
    for section in (_compilers, _cases, _costs):
        yield from section(history)


def _compilers(history: History) -> Iterator[str]:
    for place in history.series.places:
        stretches = list(history.compilers(place))
        yield ""
        yield f"compilers of {place.name}:"
        if earlier := stretches[:-_COMPILERS]:
            yield f"  {history.between(earlier[0].first, earlier[-1].last)}: {counted(len(earlier), 'other')}"
        for first, last, compiler in stretches[-_COMPILERS:]:
            yield f"  {history.between(first, last)}: {history.hide(compiler)}"


def _cases(history: History) -> Iterator[str]:
    for trend, alike in groupby(history.groups, lambda group: group.story.trend):
        groups = list(alike)
        yield ""
        yield f"{trend} ({history.totals[trend]:,}):"
        for group in groups[:_GROUPS]:
            yield f"  {len(group.ids):,} on {group.place.name}: {history.course(group)}"
            yield from (f"      {history.hide(case_id)}" for case_id in group.ids[:_CASES])
            yield from _more(group.ids[_CASES:], "      ", "case")
            yield from (f"    {label}: {history.hide(text)}" for label, text in history.facts(group))
            if rerun := history.rerun(group, group.ids[0]):
                yield f"    rerun: {rerun}"
        yield from _more(groups[_GROUPS:], "  ", "group")


def _costs(history: History) -> Iterator[str]:
    yield ""
    if not history.costs:
        yield "No run records its kernels' costs."
    elif not any(cost.changed for cost in history.costs):
        yield "No kernel's cost changed."
    for cost in history.costs:
        if cost.changed:
            changed = f"{len(cost.changed):,} of {counted(cost.cases, 'case')} changed"
            yield f"{cost.name} on {cost.place.name}: {changed}; in all, {history.movement(cost.totals)}"
        for case in cost.changed[:_COSTS]:
            yield f"  {history.hide(case.id)}"
            yield f"    {history.movement(case.by_run)}; the largest step is in {history.names[case.largest_step]}"
        yield from _more(cost.changed[_COSTS:], "  ", "case")
    for seconds in history.compile_seconds:
        yield f"compile_seconds of cold runs on {history.compiled(seconds)}: {history.movement(seconds)}"


def _more(rest: Sized, indent: str, noun: str) -> Iterator[str]:
    if rest:
        yield f"{indent}and {counted(len(rest), f'more {noun}')}; --format json lists them all"
