"""For a terminal."""

from collections.abc import Iterator

from lanewise.model import plain
from lanewise.reports.content import Report
from lanewise.reports.rows import Tone
from lanewise.results.summary import table

_GROUPS = 20  # of each outcome
_CASES = 5  # of each group


def render(report: Report) -> Iterator[str]:
    """The report's lines, with control characters spelt out and long lines cut."""
    return (plain.line(line, 500) + "\n" for line in _lines(report))


def _lines(report: Report) -> Iterator[str]:
    yield report.headline
    yield report.subject
    yield from (f"  {reason}" for reason in report.reasons if reason not in report.headline)
    yield ""
    if len(report.environment) > 1:
        yield from table(report.environment, text_columns=len(report.environment[0]))
    else:
        yield "Nothing changed in the environment."
    yield ""
    yield from report.evidence
    yield from (f"warning: {warning}" for warning in report.warnings)
    if report.costs:
        yield ""
        yield from table(report.costs, text_columns=len(report.costs[0]))
    for outcome, total in report.totals:
        if groups := [group for group in report.groups if group.outcome == outcome]:
            yield ""
            yield f"{outcome.label} ({total:,}):"
        for group in groups[:_GROUPS]:
            yield f"  {len(group.rows):,} on {group.place}: {group.cause}"
            yield from (f"      {row.id}" for row in group.rows[:_CASES])
            if len(group.rows) > _CASES:
                yield f"      and {len(group.rows) - _CASES:,} more"
            first = group.rows[0]
            if outcome.tone is Tone.BAD and first.new and first.new.kind:
                yield f"    first: {first.headline}"
                yield from (f"    {name}: {value}" for name, value in first.facts)
        if rest := groups[_GROUPS:]:
            yield f"  and {sum(len(group.rows) for group in rest):,} more, in {len(rest):,} groups"
