"""One web page that needs nothing else. The cases travel as data, and its script draws only those in view."""

import heapq
import json
from collections.abc import Hashable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2

from lanewise.model import plain
from lanewise.reports.content import Report, tally
from lanewise.reports.coverage import by_label
from lanewise.reports.rows import Row, Tone, result_of

_CAUSES = 50
_DETAILED = 2000
_LONGEST_DETAIL = 20_000


class _Numbering(dict[Hashable, int]):
    """Gives each distinct value the next number, so that the page holds it once."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


def render(report: Report) -> Iterator[str]:
    """The HTML document, piece by piece."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plain": plain.line, "thousands": "{:,}".format, "by_label": by_label}
    return environment.get_template("page.html.j2").generate(
        report=report,
        suites=sorted({suite for suite, _ in report.cells}),
        places=sorted({place for _, place in report.cells}),
        matrix={cell: tally(rows) for cell, rows in report.cells.items()},
        causes=report.groups[:_CAUSES],
        data=_data(report),
    )


def _data(report: Report) -> Iterator[str]:
    """JSON, in pieces. page.js.j2 names a row's fields."""
    texts, outcomes = _Numbering(), _Numbering()
    detailed = _detailed(report)
    grouped = ((number, row) for number, group in enumerate(report.groups) for row in group.rows)
    ranks = sorted({outcome.rank for outcome, _ in report.totals if outcome.tone in (Tone.GOOD, Tone.IDLE)})
    alike = [{outcome for outcome, _ in report.totals if outcome.rank == rank} for rank in ranks]
    quiet = ((-1, row) for ranked in alike for row in report.rows if row.outcome in ranked)
    yield '{"rows":['
    batch: list[list[Any]] = []
    for cause, row in chain(grouped, quiet):
        test, bracket, parameters = row.id.partition("[")
        results = [outcomes[row.outcome], outcomes[result_of(row.old)], outcomes[result_of(row.new)]]
        fields: list[Any] = [texts[test], plain.line(bracket + parameters), texts[row.place], cause]
        fields += [texts[row.headline], *results]
        if len(batch) == 10_000:
            yield _json(batch)[1:-1] + ","
            batch = []
        if cause >= 0 and _has_message(row):
            fields.append(_details(row) if id(row) in detailed else {})
        batch.append(fields)
    yield _json(batch)[1:]
    yield f',"texts":{_json([plain.line(str(text), 500) for text in texts])},"outcomes":{_json(list(outcomes))}}}'


def _detailed(report: Report) -> set[int]:
    """Whose messages the page holds. The groups take turns, so that a large one leaves room for the rest."""
    turns = (turn for group in report.groups for turn in enumerate(filter(_has_message, group.rows)))
    return {id(row) for _, row in heapq.nsmallest(_DETAILED, turns, key=lambda turn: turn[0])}


def _has_message(row: Row) -> bool:
    return any(case and case.kind for case in (row.old, row.new))


def _details(row: Row) -> dict[str, Any]:
    sides = {"old": row.old, "new": row.new}
    messages = {side: plain.block(case.detail, _LONGEST_DETAIL) for side, case in sides.items() if case and case.detail}
    return messages | {"facts": [list(map(plain.line, fact)) for fact in row.facts]}


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")  # nothing may close the script element
