"""For a terminal."""

from collections.abc import Iterator
from pathlib import PurePath

from lanewise.model import plain
from lanewise.reports.content import Report
from lanewise.reports.rows import Row, Tone
from lanewise.results.summary import table

_GROUPS = 20  # of each outcome
_CASES = 5  # of each group


def render(report: Report) -> Iterator[str]:
    """The report's lines, with control characters spelt out and long lines cut."""
    return (plain.line(line, 500) + "\n" for line in _lines(report))


def _lines(report: Report) -> Iterator[str]:
    yield report.headline
    yield _subject(report)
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
                yield f"    first: {first._replace(note='').headline}"  # the group's title has the note
                yield from (f"    {name}: {value}" for name, value in _facts(first, report.folder))
        if rest := groups[_GROUPS:]:
            yield f"  and {sum(len(group.rows) for group in rest):,} more, in {len(rest):,} groups"


def _subject(report: Report) -> str:
    """A diff of options, or of two builds of one release, is not from that release "to" itself."""
    old, new = (report.columns[side].partition(": ")[2] for side in (0, -1))
    same = report.is_diff and old == new
    return report.subject.replace(f"{old} to {new}", f"two runs of {new}", 1) if same else report.subject


def _facts(row: Row, folder: str) -> Iterator[tuple[str, str]]:
    """A known issue does not waive a regression, so it is not called a waiver. A path works where it is printed."""
    known_issue = bool(row.new and row.new.waived_by("shipped"))
    for name, value in row.facts:
        if name == "replay folder":
            yield name, str(PurePath(folder, value))
        elif known_issue and name == "waiver":
            yield "known issue", value
        elif not (known_issue and name == "waiver from"):
            yield name, value
