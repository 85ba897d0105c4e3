"""JUnit XML with every case. It is red exactly when the verdict is."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from html import escape

from lanewise.model import plain
from lanewise.reports.content import Report
from lanewise.reports.rows import Row, Tone
from lanewise.results.records import Execution, Status

_LONGEST_DETAIL = 20_000
# JUnit has no word for a failure that is tolerated. Like pytest's xfail, it counts as skipped.
_ELEMENTS = {Tone.BAD: "failure", Tone.TOLERATED: "skipped", Tone.IDLE: "skipped"}


def render(report: Report) -> Iterator[str]:
    """The XML document, piece by piece."""
    yield '<?xml version="1.0" encoding="utf-8"?>\n'
    yield f'<testsuites name="{_attribute(f"Lanewise: {report.subject}")}" {_counts(report.rows, report.reasons)}>\n'
    if report.reasons:
        # Otherwise a run that was cut short would look as green as its cases.
        yield f'<testsuite name="lanewise" {_counts([], report.reasons)}>\n'
        for number, reason in enumerate(report.reasons, start=1):
            error = f'<error message="{_attribute(reason)}"/>'
            yield f'<testcase classname="lanewise" name="{report.verdict} ({number})">{error}</testcase>\n'
        yield "</testsuite>\n"
    for (suite, place), rows in report.cells.items():
        yield f'<testsuite name="{_attribute(f"{suite} on {place}")}" {_counts(rows, [])}>\n'
        # CI follows a case by its class and name, so only the device has a say in them.
        ceiling = report.ceilings.get(place)
        classname = _attribute(f"{place} ({ceiling})" if ceiling else place)
        yield from (_testcase(row, classname, ceiling or Execution.NATIVE) for row in rows)
        yield "</testsuite>\n"
    yield "</testsuites>\n"


def _counts(rows: list[Row], errors: list[str]) -> str:
    counts = Counter(_ELEMENTS.get(row.outcome.tone) for row in rows)
    tests = len(rows) + len(errors)
    return f'tests="{tests}" failures="{counts["failure"]}" errors="{len(errors)}" skipped="{counts["skipped"]}"'


def _testcase(row: Row, classname: str, implied: Execution) -> str:
    case = row.new
    opening = f'<testcase classname="{classname}" name="{_attribute(row.id)}" time="{case.seconds if case else 0:.4f}"'
    if not (element := _ELEMENTS.get(row.outcome.tone)):
        if case and case.execution is not implied and case.status is Status.PASS:
            how = case.execution or "no kernel"
            properties = f'<properties><property name="execution" value="{how}"/></properties>'
            return f"{opening}>{properties}<system-out>pass ({how})</system-out></testcase>\n"
        return f"{opening}/>\n"
    message = _message(row.outcome.label, row.headline)
    kind = f' type="{case.kind if case and case.kind else row.outcome.label}"' if element == "failure" else ""
    if not (case and case.kind):
        return f'{opening}><{element}{kind} message="{message}"/></testcase>\n'
    detail = plain.block(case.detail or "", _LONGEST_DETAIL)
    body = "\n".join([detail, *(plain.line(f"{name}: {value}") for name, value in row.facts)]).strip()
    return f'{opening}><{element}{kind} message="{message}">{escape(body, quote=False)}</{element}></testcase>\n'


@lru_cache(1024)  # thousands of skips have the same reason
def _message(label: str, headline: str) -> str:
    return _attribute(f"{label}: {headline}", 500)


def _attribute(text: str, longest: int | None = None) -> str:
    return escape(plain.line(text, longest))
