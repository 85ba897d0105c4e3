"""The verdict on a compiler drop, from a run before it and a run with it. docs/gating.md has the rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from functools import cached_property, partial
from pathlib import PurePosixPath

from lanewise.gate import chips, diff_runs
from lanewise.gate.costs import Costs, compare_costs
from lanewise.gate.diff_cases import BLOCKING, FAILING, Change, Finding, Varies, judge_all, waived_by_user
from lanewise.model.binaries import BINARIES
from lanewise.model.errors import ExitCode, Kind
from lanewise.model.stages import PTX
from lanewise.model.triton import TRITON
from lanewise.results.budget import Budget
from lanewise.results.reader import Run
from lanewise.results.records import Case, Status
from lanewise.results.toolchain import NamedToolchain
from lanewise.results.waivers import Waiver, idle_waivers, varying_issue, waived

_BINARY = "binary"  # a cubin or an hsaco, which results do not tell apart


class Verdict(StrEnum):
    """Whether the drop may go ahead, or the runs cannot tell."""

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
    """Two runs, what became of each case between them, and what speaks against the newer."""

    old: Run
    new: Run
    comparable: bool
    reasons: list[str]  # against NEW, besides its cases
    findings: list[Finding] = field(default_factory=list)  # one for each id and target
    warnings: list[str] = field(default_factory=list)
    costs: Costs = field(default_factory=Costs)

    @cached_property
    def regressions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.change in BLOCKING]

    @property
    def verdict(self) -> Verdict:
        if not self.comparable:
            return Verdict.NOT_COMPARABLE
        return Verdict.BLOCKED if self.reasons or self.regressions else Verdict.ACCEPTED


def compare(old: Run, new: Run, waivers: Sequence[Waiver], today: date, budget: Budget | None = None) -> Diff:
    """Judge `new` against `old`, under the waivers that are in force `today`."""
    old, new = chips.with_chips_of(old, new), chips.with_chips_of(new, old)
    if obstacles := [*diff_runs.obstacles(old, new), *chips.obstacles(old, new)]:
        return Diff(old, new, comparable=False, reasons=obstacles)
    judged = [_as_waived_today(case, new, waivers, today) if case.status in FAILING else case for case in new.cases]
    findings = list(_findings(old.cases, judged, partial(_varies, old, new)))
    if left_out := _left_out(old, new):
        findings = [_unless_left_out(finding, left_out) for finding in findings]
    costs = compare_costs(old, new, budget or {})
    warnings = [
        *costs.warnings,
        *diff_runs.warnings(old, new),
        *_thinner(findings),
        *_beyond_the_verdict(findings),
        *idle_waivers(waivers, judged, today),
    ]
    reasons = [f"NEW {objection}" for objection in (*diff_runs.objections(new), *costs.reasons)]
    return Diff(old, new, comparable=True, reasons=reasons, findings=findings, warnings=warnings, costs=costs)


def _as_waived_today(case: Case, run: Run, waivers: Sequence[Waiver], today: date) -> Case:
    """Waivers come and expire after a run, and accepting a failure should not take another one."""
    bare = replace(case, status=Status.FAIL, waiver=None) if case.status is Status.KNOWN else case
    if (covered := waived(bare, run.compilers.get(case.device), waivers, today)) is not bare:
        return covered
    expires = (case.waiver or {}).get("expires")
    return bare if waived_by_user(case) and expires and expires < today.isoformat() else case


def _varies(old: Run, new: Run, before: Case, after: Case) -> bool:
    """Either run may show which known issue it is: a new drop lies beyond the releases that the issue lists."""
    sides = [(case, run.compilers.get(case.device)) for case, run in ((before, old), (after, new))]
    issues = filter(None, (varying_issue(case, compiler) for case, compiler in sides if compiler))
    return any(before.kind in issue.kinds and after.kind in issue.kinds for issue in issues)


def _left_out(old: Run, new: Run) -> set[tuple[str, str]]:
    """Each target and dialect whose kernels OLD could run and NEW could not.

    A run with --toolchain or --assembler skips the Triton kernels, PTX and binaries that this compiler does not build.
    """
    if not (NamedToolchain.of(new.header).name or new.header.get("options", {}).get("assembler")):
        return set()
    was, now = (
        {
            (device["target"], _BINARY if dialect in BINARIES else dialect)
            for device in run.devices
            for dialect in device.get("guest_dialects", ())
        }
        for run in (old, new)
    )
    return was - now


def _unless_left_out(finding: Finding, left_out: set[tuple[str, str]]) -> Finding:
    change, old, new, _ = finding
    if change is Change.LOST_COVERAGE and new and new.status is Status.SKIP and old and old.stages is not None:
        dialect = TRITON if old.is_triton else PTX if old.is_users_ptx else _BINARY
        if (old.target, dialect) in left_out:
            return finding._replace(change=Change.NOT_RETESTED, note="it is not built by the compiler that NEW tests")
    return finding


def _findings(old: Iterable[Case], new: Iterable[Case], varies: Varies) -> Iterator[Finding]:
    before, after = _by_target_and_id(old), _by_target_and_id(new)
    for target in after | before:
        for case_id in after[target] | before[target]:
            finding = judge_all(before[target].get(case_id, ()), after[target].get(case_id, ()), varies)
            if finding.note and not finding.new and (module := _dropped_module(case_id, after[target])):
                finding = finding._replace(note=f"now skipped with all of {module.id}: {module.reason}")
            yield finding


def _dropped_module(case_id: str, results: Mapping[str, Sequence[Case]]) -> Case | None:
    """The result of the module or folder that holds a case, which it has only if it skipped as a whole."""
    path = PurePosixPath(case_id.partition("::")[0])
    found = (case for holder in (path, *path.parents) for case in results.get(str(holder), ()))
    return next((case for case in found if case.status is Status.SKIP), None)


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
        yield f"{len(thinner)} passing cases compared fewer elements than before, such as {thinner[0]}"


def _beyond_the_verdict(findings: Iterable[Finding]) -> Iterator[str]:
    """Old failures do not block, but they can hide new ones."""
    still = [finding.case for finding in findings if finding.change is Change.STILL_FAILING]
    if erring := [case.id for case in still if case.kind is Kind.ERROR]:
        yield f"{len(erring)} cases end in an error in both runs and test neither compiler, such as {erring[0]}"
