"""A diff for scripts. docs/reports.md has the format."""

import json
from collections.abc import Iterator
from typing import Any

from lanewise.gate.diff import Diff
from lanewise.gate.diff_cases import BLOCKING, Change
from lanewise.reports.content import Report
from lanewise.reports.rows import Row
from lanewise.results.file import format_for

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
        "counts": {outcome.label: count for outcome, count in report.totals},
    }
    yield json.dumps(opening, indent=2).removesuffix("\n}")
    for name, changes in _LISTS.items():
        yield f',\n  "{name}": ['
        groups = [group for group in report.groups if group.outcome.label in changes]
        entries = (_entry(row, group.cause) for group in groups for row in group.rows)
        for index, entry in enumerate(entries):
            yield f"{',' * bool(index)}\n    {json.dumps(entry)}"
        yield "\n  ]" if groups else "]"
    yield "\n}\n"


def _entry(row: Row, cause: str) -> dict[str, Any]:
    sides = {"old": row.old and row.old.to_json(), "new": row.new and row.new.to_json()}
    return {"id": row.id, "target": row.place, "change": row.outcome.label, "cause": cause, **sides}
