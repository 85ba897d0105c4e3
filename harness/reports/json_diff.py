"""A diff for scripts. docs/results.md has the format."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from lanewise.gate.diff import Diff
from lanewise.gate.diff_cases import BLOCKING, Change
from lanewise.reports.content import Report
from lanewise.reports.private import homes_of
from lanewise.reports.rows import NOT_APPLICABLE, Row
from lanewise.results.file import format_for
from lanewise.results.records import Status

_LISTS = {
    "regressions": BLOCKING,
    "fixes": {Change.FIXED},
    "still_failing": {Change.STILL_FAILING},
    "waived": {Change.WAIVED},
    "not_retested": {Change.NOT_RETESTED},
}


def render(diff: Diff, report: Report) -> Iterator[str]:
    """An entry to a line, so that a long list is never held whole."""
    opening = {
        "format": format_for(simulated=diff.old.simulated or diff.new.simulated),
        "verdict": diff.verdict,
        "reasons": report.reasons,
        "warnings": report.warnings,
        "evidence": report.evidence,
        "environment": [dict(zip(("what", "old", "new"), row, strict=True)) for row in report.environment[1:]],
        "counts": _counts(report),
        "budget": diff.costs.budget,
    }
    yield json.dumps(opening, indent=2).removesuffix("\n}")
    homes = homes_of(diff.old, diff.new)
    yield from _list(
        "costs", (change._asdict() | {"id": homes.hide_within(change.id)} for change in diff.costs.changes)
    )
    for name, changes in _LISTS.items():
        groups = [group for group in report.groups if group.outcome.label in changes]
        yield from _list(name, (_entry(row, group.cause) for group in groups for row in group.rows))
    yield "\n}\n"


def _list(name: str, entries: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield f',\n  "{name}": ['
    count = 0
    for count, entry in enumerate(entries, start=1):
        yield f"{',' * (count > 1)}\n    {json.dumps(entry)}"
    yield "\n  ]" if count else "]"


def _counts(report: Report) -> dict[str, int]:
    """To a script, another vendor's case is a skip like any other."""
    counts: Counter[str] = Counter()
    for outcome, count in report.totals:
        counts[Status.SKIP if outcome == NOT_APPLICABLE else outcome.label] += count
    return counts


def _entry(row: Row, cause: str) -> dict[str, Any]:
    sides = {"old": row.old and row.old.to_json(), "new": row.new and row.new.to_json()}
    return {"id": row.id, "target": row.place, "change": row.outcome.label, "cause": cause, **sides}
