"""Gathers cases by their likely cause, so that one bug reads as one entry."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lanewise.model.errors import Kind
from lanewise.reports.rows import Outcome, Row, Tone

_Subject = tuple[str, str]  # a test, and where it ran

_QUIET = (Tone.GOOD, Tone.IDLE)
_TOLD_BY_MESSAGE = (Kind.COMPILE, Kind.LAUNCH, Kind.ERROR)
# The earliest step that cures a failure says the most about it.
_CURES = {
    "fresh_process": "passes in a fresh process",
    "built_alone": "passes when built alone",
    "optimiser_off": "passes with the optimiser off",
}
_DIAGNOSTIC = re.compile(r"\b(?:error|fatal)\b[^:\n]{0,20}:[^\n]*", re.IGNORECASE)
_BETWEEN_PARAMETERS = re.compile(r"-(?=\w+=)")
_PARTICULARS = re.compile(r"\b\w*[0-9a-f]{8}\w*|\b\d+\b")  # hashes, addresses, line numbers


@dataclass(frozen=True)
class Group:
    """Cases with the same outcome, place and likely cause."""

    outcome: Outcome
    place: str
    cause: str
    rows: list[Row]


def group_by_cause(rows: Sequence[Row]) -> list[Group]:
    """Those that call for a reader's attention, gravest and largest first."""
    gathered: dict[tuple[Outcome, str, str, str], list[Row]] = defaultdict(list)
    for row in rows:
        if row.outcome.tone not in _QUIET:
            gathered[row.outcome, row.place, *_signature(row)].append(row)
    everywhere = _constant_parameters(rows, {_subject(row) for members in gathered.values() for row in members})
    groups = []
    for (outcome, place, symptom, remark), members in gathered.items():
        shared = ", ".join(_telling_parameters(members, everywhere))
        cause = "; ".join(filter(None, [symptom, shared and f"all with {shared}", remark]))
        groups.append(Group(outcome, place, cause, members))
    return sorted(groups, key=lambda group: (group.outcome.rank, -len(group.rows), group.cause))


def _signature(row: Row) -> tuple[str, str]:
    case = row.new
    if not case or not case.kind:
        return (_test(row), row.note) if row.outcome.tone is Tone.BETTER else (row.note, "")
    cure = next((words for step, words in _CURES.items() if (case.triage or {}).get(step) == "passes"), "")
    ours = "the test itself may be at fault" * (case.kind is Kind.ERROR)
    remark = "; ".join(filter(None, [case.stage and f"in the {case.stage}", cure, ours, row.note]))
    if case.waiver:
        return f"{case.kind}: {case.waiver.get('reason') or case.waiver.get('ticket')}", remark
    if case.likely_cause:
        return f"{case.kind}, like a known issue: {case.likely_cause}", remark
    if case.kind in _TOLD_BY_MESSAGE:
        detail = case.detail or ""
        found = _DIAGNOSTIC.search(detail) if case.kind is Kind.COMPILE else None
        message = found[0] if found else detail.partition("\n")[0]
        return f"{case.kind}: {_PARTICULARS.sub('#', message[:200])}", remark
    return f"{case.kind} in {_test(row)}", remark


def _telling_parameters(members: Sequence[Row], everywhere: dict[_Subject, set[str]]) -> list[str]:
    """Those that every member has, and other cases of the same tests have not."""
    if len(members) == 1:
        return []
    shared = _parameters(members[0])
    for row in members:
        if not (shared := shared & _parameters(row)):
            return []
    return sorted(shared - set.intersection(*(everywhere[test] for test in set(map(_subject, members)))))


def _constant_parameters(rows: Iterable[Row], tests: set[_Subject]) -> dict[_Subject, set[str]]:
    """Among the cases that ran: a skipped size is no evidence that the size matters."""
    constant: dict[_Subject, set[str]] = {}
    for row in rows if tests else ():
        if (test := _subject(row)) not in tests or row.outcome.tone is Tone.IDLE:
            continue
        if test not in constant:
            constant[test] = _parameters(row)
        elif constant[test]:
            constant[test] &= _parameters(row)
    return constant


def _subject(row: Row) -> _Subject:
    return _test(row), row.place


def _test(row: Row) -> str:
    return row.id.partition("[")[0]


def _parameters(row: Row) -> set[str]:
    return set(_BETWEEN_PARAMETERS.split(row.id.partition("[")[2].removesuffix("]"))) - {""}
