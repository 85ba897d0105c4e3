"""A case as every report shows it."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple

from lanewise.gate.diff_cases import Change
from lanewise.model.errors import Kind
from lanewise.results.records import Case, Execution, Status


class Tone(StrEnum):
    """In the order of a reader's interest."""

    BAD = "bad"  # decides the verdict
    TOLERATED = "tolerated"
    BETTER = "better"
    GOOD = "good"
    IDLE = "idle"


class Outcome(NamedTuple):
    """The word that a report shows for a case, and how grave it is."""

    label: str
    tone: Tone

    @property
    def rank(self) -> tuple[int, bool]:
        """The gravest first: wrong results come before missing ones, and skips before other vendors' cases."""
        later = Change.LOST_COVERAGE, Change.NOT_JUDGED, NOT_APPLICABLE.label
        return list(Tone).index(self.tone), self.label in later


class Row(NamedTuple):
    """One case in one place, with its result and, in a diff, the earlier one."""

    id: str
    place: str  # the target, or in a run the device
    outcome: Outcome
    new: Case | None
    old: Case | None = None
    note: str = ""

    @property
    def suite(self) -> str:
        return self.id.partition("::")[0].partition("/")[0]

    @property
    def headline(self) -> str:
        """One line on what happened."""
        case = self.new
        said = case and (case.headline or (case.reason or "").partition("\n")[0])
        if case and case.kind:
            said = f"{case.kind}: {said}"
        elif self.note:
            return self.note
        return f"{said} ({self.note})" if self.note else said or ""

    @property
    def facts(self) -> list[tuple[str, str]]:
        """What else is known, and how to see it again."""
        if not (case := self.new):
            return []
        waiver = case.waiver or {}
        facts = {
            "waiver": case.waiver_reason,
            "waiver from": waiver.get("origin"),
            "waiver expires": waiver.get("expires"),
            "likely cause": case.likely_cause,
            "stage": case.stage,
            "imitated": ", ".join(case.imitated or ()),
            "machine code": case.machine_code,
            **{step.replace("_", " "): result for step, result in (case.triage or {}).items()},
            "replay folder": case.replay,
            "rerun": case.rerun,
        }
        return [(name, value) for name, value in facts.items() if value]


_TONES = {
    Status.FAIL: Tone.BAD,
    Status.FLAKY: Tone.BAD,
    Status.KNOWN: Tone.TOLERATED,
    Status.PASS: Tone.GOOD,
    Status.SKIP: Tone.IDLE,
}
NOT_APPLICABLE = Outcome("not applicable", Tone.IDLE)
_ABSENT = Outcome("absent", Tone.IDLE)


def outcome_of(case: Case | None) -> Outcome:
    """By its status. A pass always says how it ran."""
    if case and case.not_applicable:
        return NOT_APPLICABLE
    return _outcome(case.status, case.execution, None) if case else _ABSENT


def result_of(case: Case | None) -> Outcome:
    """The same, with a failure's kind."""
    return _outcome(case.status, case.execution, case.kind) if case and case.kind else outcome_of(case)


@cache
def _outcome(status: Status, execution: Execution | None, kind: Kind | None) -> Outcome:
    if status is Status.PASS:
        return Outcome(f"pass ({execution or 'no kernel'})", Tone.GOOD)
    how = ", ".join(filter(None, (kind, execution))) if kind else ""
    return Outcome(f"{status} ({how})" if how else str(status), _TONES[status])
