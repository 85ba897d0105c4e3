"""The verdict on a compiler drop, from a run before it and a run with it. docs/reports.md has the rules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from functools import cached_property

from lanewise.errors import ExitCode, Kind
from lanewise.gate import diff_runs
from lanewise.gate.diff_cases import BLOCKING, FAILING, Change, Finding, judge_all, waived_by_user
from lanewise.results.reader import Run
from lanewise.results.records import Case, Status
from lanewise.results.waivers import Waiver, idle_waivers, waived


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    BLOCKED = "blocked"
    NOT_COMPARABLE = "not_comparable"


EXIT_CODES = {
    Verdict.ACCEPTED: ExitCode.ACCEPTED,
    Verdict.BLOCKED: ExitCode.FAILED,
    Verdict.NOT_COMPARABLE: ExitCode.NOT_COMPARABLE,
}


@dataclass(frozen=True)
class Diff:
    old: Run
    new: Run
    comparable: bool
    reasons: list[str]  # against NEW, besides its cases
    findings: list[Finding] = field(default_factory=list)  # one for each id and target
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def regressions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.change in BLOCKING]

    @property
    def verdict(self) -> Verdict:
        if not self.comparable:
            return Verdict.NOT_COMPARABLE
        return Verdict.BLOCKED if self.reasons or self.regressions else Verdict.ACCEPTED


def compare(old: Run, new: Run, waivers: Sequence[Waiver], today: date) -> Diff:
    if obstacles := diff_runs.obstacles(old, new):
        return Diff(old, new, comparable=False, reasons=obstacles)
    judged = [_as_waived_today(case, new, waivers, today) if case.status in FAILING else case for case in new.cases]
    findings = list(_findings(old.cases, judged))
    warnings = [
        *diff_runs.warnings(old, new),
        *_thinner(findings),
        *_beyond_the_verdict(findings),
        *idle_waivers(waivers, judged, today),
    ]
    reasons = [f"NEW {objection}" for objection in diff_runs.objections(new)]
    return Diff(old, new, comparable=True, reasons=reasons, findings=findings, warnings=warnings)


def _as_waived_today(case: Case, run: Run, waivers: Sequence[Waiver], today: date) -> Case:
    """Waivers come and expire after a run, and accepting a failure should not take another one."""
    bare = replace(case, status=Status.FAIL, waiver=None) if case.status is Status.KNOWN else case
    if (covered := waived(bare, run.compilers.get(case.device), waivers, today)) is not bare:
        return covered
    expires = (case.waiver or {}).get("expires")
    return bare if waived_by_user(case) and expires and expires < today.isoformat() else case


def _findings(old: Iterable[Case], new: Iterable[Case]) -> Iterator[Finding]:
    before, after = _by_target_and_id(old), _by_target_and_id(new)
    for target in after | before:
        for case_id in after[target] | before[target]:
            yield judge_all(before[target].get(case_id, ()), after[target].get(case_id, ()))


def _by_target_and_id(cases: Iterable[Case]) -> dict[str, dict[str, tuple[Case, ...]]]:
    found: dict[str, dict[str, tuple[Case, ...]]] = defaultdict(dict)
    for case in cases:
        by_id = found[case.target]
        by_id[case.id] = (*by_id.get(case.id, ()), case)
    return found


def _thinner(findings: Iterable[Finding]) -> Iterator[str]:
    thinner = [
        new.id
        for change, old, new, _ in findings
        if change is Change.UNCHANGED and old and new and (new.compared or 0) < (old.compared or 0)
    ]
    if thinner:
        yield f"{len(thinner)} of the passes compared fewer elements than before, such as {thinner[0]}"


def _beyond_the_verdict(findings: Iterable[Finding]) -> Iterator[str]:
    """Old failures do not block, but they can hide new ones."""
    still = [(old, new) for change, old, new, _ in findings if change is Change.STILL_FAILING and old and new]
    if erring := [new.id for _, new in still if new.kind is Kind.ERROR]:
        yield f"{len(erring)} cases end in an error in both runs, and so test neither compiler, such as {erring[0]}"
    if worse := [new.id for old, new in still if _wrong_elements(new) > _wrong_elements(old)]:
        yield f"{len(worse)} cases that still fail have more wrong elements than before, such as {worse[0]}"


def _wrong_elements(case: Case) -> int:
    counted = re.match(r"(\d+) of \d+ compared", case.detail or "")
    return int(counted[1]) if counted else 0
