"""For a CI job's summary. Every list is capped, since GitHub drops a summary of over 1 MiB."""

import re
from collections.abc import Iterable, Iterator, Sequence

from lanewise.model import plain
from lanewise.reports.causes import Group
from lanewise.reports.content import Report, counted, tally
from lanewise.reports.coverage import by_label
from lanewise.reports.rows import Tone
from lanewise.results.coverage import Coverage, FamilyCoverage

_GROUPS = 25
_CASES = 10
_TARGETS = 20
_LINES = 60
_LONGEST_LINE = 300
_LONGEST_DETAIL = 6000
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#@!]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w+-])|(?<=www)\.")


def render(report: Report) -> Iterator[str]:
    """The Markdown document, block by block."""
    return (f"{block}\n\n" for block in _blocks(report) if block)


def _blocks(report: Report) -> Iterator[str]:
    yield f"## {_text(report.headline)}"
    yield f"Tested: {_text(report.subject)}"
    yield _list(f"**{_text(reason)}**" for reason in report.reasons if reason not in report.headline)
    if report.is_diff:
        yield _table(report.environment) or "Nothing changed in the environment."
    yield _list(map(_text, [*report.evidence, *(f"Warning: {warning}" for warning in report.warnings)]))
    cells = [(suite, place, counted(tally(rows))) for (suite, place), rows in report.cells.items()]
    yield _table([("Suite", "Target", "Cases"), *cells])
    for group in report.groups[:_GROUPS]:
        yield from _group(group)
    if rest := report.groups[_GROUPS:]:
        yield f"And {counted(tally(row for group in rest for row in group.rows))}: see the HTML or JUnit report."
    if report.costs:
        yield from ("### The largest changes of cost", _table(report.costs))
    if report.coverage:
        yield "### Coverage"
    for coverage in report.coverage[:_TARGETS]:
        yield from _coverage(coverage)
    if more := len(report.coverage[_TARGETS:]):
        yield f"And {more:,} more targets: see the HTML report."
    if not report.is_diff:
        yield from _folded("Environment", _table(report.environment))


def _group(group: Group) -> Iterator[str]:
    yield f"### {len(group.rows):,} {group.outcome.label} on {_text(group.place)}"
    yield _code(group.cause)
    yield _list((_code(row.id) for row in group.rows[:_CASES]), len(group.rows))
    first = group.rows[0]
    if group.outcome.tone is Tone.BAD and first.new and first.new.detail:
        facts = (plain.line(f"{name}: {value}", 1000) for name, value in first.facts)
        text = "\n".join([plain.block(first.new.detail, _LONGEST_DETAIL), *facts])
        fence = _fence(text, 3)
        yield from _folded("The first of these", f"{fence}text\n{text}\n{fence}")


def _coverage(coverage: Coverage) -> Iterator[str]:
    yield f"**{_text(coverage.target)}**: {_text(coverage.headline)}"
    yield _list(map(_text, coverage.notes))
    if coverage.suspects:
        rows = [(each.family.name, each.label, each.counts_in_words) for each in coverage.suspects]
        yield _table([("Failed family (most likely cause first)", "State", "Cases"), *rows])
    if coverage.families:
        lines = ["| Section | State | Families, with their cases |", "|---|---|---|"]
        for title, members in coverage.sections.items():
            lines += (f"| {title} | {label} | {', '.join(map(_family, alike))} |" for label, alike in by_label(members))
        yield from _folded("Every family", "\n".join(lines))


def _family(each: FamilyCoverage) -> str:
    return _code(each.family.name) + f" ({each.counts_in_words})" * bool(each.counts)


def _folded(title: str, body: str) -> Iterator[str]:
    yield from (f"<details><summary>{title}</summary>", body, "</details>")


def _list(items: Iterable[str], total: int = 0) -> str:
    listed = list(items)
    shown = listed[:_LINES]
    rest = (total or len(listed)) - len(shown)
    return "\n".join(f"- {item}" for item in shown + [f"and {rest:,} more"] * bool(rest))


def _table(rows: Sequence[Sequence[str]]) -> str:
    heading, *body = (f"| {' | '.join(map(_text, row))} |" for row in rows[: _LINES + 1])
    rest = len(rows) - 1 - len(body)
    lines = [heading, "|---" * len(rows[0]) + "|", *body, *[f"| and {rest:,} more |"] * bool(rest)]
    return "\n".join(lines) if body else ""


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain.line(text, _LONGEST_LINE))


def _code(text: str) -> str:
    text = plain.line(text, _LONGEST_LINE)
    fence, space = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{space}{text}{space}{fence}"


def _fence(text: str, least: int) -> str:
    """More backticks than `text` has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
