"""A run's coverage, as text and as JSON. The Markdown and HTML reports have a section of their own."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from lanewise.model import plain
from lanewise.results.coverage import Coverage, Ending, FamilyCoverage, State, coverage_of
from lanewise.results.reader import Run
from lanewise.results.summary import table


def coverage_of_run(run: Run) -> list[Coverage]:
    """Also for a target on which the run has no case."""
    return coverage_of(run.cases, (device["target"] for device in run.devices))


def as_json(coverages: Iterable[Coverage]) -> str:
    """A target whose coverage is unknown has no families."""
    targets = {one.target: {each.family.name: _entry(each) for each in one.families} for one in coverages}
    return json.dumps(targets, indent=2) + "\n"


def _entry(each: FamilyCoverage) -> dict[str, Any]:
    counts = {ending: each.counts[ending] for ending in Ending}
    place = {"section": each.family.section, "apart": each.family.apart}
    return {"state": each.state, "cases": each.counts.total(), "execution": each.execution, **counts, **place}


def as_text(coverages: Iterable[Coverage]) -> Iterator[str]:
    """For each target a table of its families, and then the totals."""
    for coverage in coverages:
        if coverage.families:
            rows = [
                (title, each.family.name, each.label, each.counts_in_words)
                for title, members in coverage.sections.items()
                for each in members
            ]
            yield from table([("section", "family", "state", "cases"), *rows], text_columns=4)
            yield ""
        yield plain.line(f"coverage of {coverage.target}: {coverage.headline}")
        yield from coverage.notes
        if coverage.suspects:
            yield f"Failed (most likely cause first): {', '.join(each.family.name for each in coverage.suspects)}"
        yield ""


def by_label(families: Iterable[FamilyCoverage]) -> list[tuple[str, list[FamilyCoverage]]]:
    """Those that share a state and an execution, in the order of the states."""
    alike = defaultdict(list)
    for each in sorted(families, key=lambda each: list(State).index(each.state)):
        alike[each.label].append(each)
    return list(alike.items())
