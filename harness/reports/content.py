"""What a report says of a run or of a diff, whatever its format."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lanewise.gate import diff_runs
from lanewise.gate.costs import LARGEST, CostChange
from lanewise.gate.diff import Diff, Verdict
from lanewise.gate.diff_cases import BLOCKING, Change, Finding
from lanewise.model.errors import ExitCode
from lanewise.reports.causes import Group, group_by_cause
from lanewise.reports.coverage import coverage_of_run
from lanewise.reports.private import homes_of, private_row
from lanewise.reports.rows import Outcome, Row, Tone, outcome_of
from lanewise.results.caveats import caveats
from lanewise.results.coverage import Coverage
from lanewise.results.reader import Run
from lanewise.results.records import Execution, Status

_TONES = {Change.FIXED: Tone.BETTER, Change.GAINED_COVERAGE: Tone.BETTER} | dict.fromkeys(BLOCKING, Tone.BAD)
_OUTCOMES = {change: Outcome(change.value, _TONES.get(change, Tone.TOLERATED)) for change in Change}


@dataclass(frozen=True)
class Report:
    """The verdict, reasons, tables and rows that every format draws from."""

    verdict: str
    accepted: bool
    subject: str
    reasons: list[str]  # for a bad verdict, besides the cases
    warnings: list[str]
    evidence: list[str]  # how the cases ran
    environment: list[Sequence[str]]  # a table, with its heading
    columns: list[str]  # a title for each run's results
    rows: list[Row]
    ceilings: dict[str, Execution]  # by place, where its device can give no native result
    costs: Sequence[Sequence[str]] = ()  # of a diff: a table of changes, with its heading
    coverage: Sequence[Coverage] = ()  # by target, for a single run
    folder: str = ""  # of the run, or of NEW: where the paths of replay folders start

    @property
    def is_diff(self) -> bool:
        return len(self.columns) == 2

    @cached_property
    def groups(self) -> list[Group]:
        return group_by_cause(self.rows)

    @cached_property
    def cells(self) -> dict[tuple[str, str], list[Row]]:
        """By suite and place."""
        cells = defaultdict(list)
        for row in self.rows:
            cells[row.suite, row.place].append(row)
        return dict(sorted(cells.items()))

    @cached_property
    def totals(self) -> list[tuple[Outcome, int]]:
        return tally(self.rows)

    @property
    def headline(self) -> str:
        return f"{self.verdict}: {counted(self.totals) or next(iter(self.reasons), 'no cases')}"


def tally(rows: Iterable[Row]) -> list[tuple[Outcome, int]]:
    """How many rows have each outcome, the gravest first."""
    counts = Counter(row.outcome for row in rows)
    return sorted(counts.items(), key=lambda item: (item[0].rank, item[0].label))


def counted(totals: Iterable[tuple[Outcome, int]]) -> str:
    """The totals as one line of text, each count before its outcome."""
    return ", ".join(f"{count:,} {outcome.label}" for outcome, count in totals)


def report_run(run: Run) -> Report:
    """The verdict and rows of a single run."""
    targets = Counter(device["target"] for device in run.devices)
    # The target says the most, until two devices share one.
    places = {each["name"]: f"{each['target']} ({each['name']})" for each in run.devices if targets[each["target"]] > 1}
    rows = [Row(case.id, places.get(case.device, case.target), outcome_of(case), case) for case in run.cases]
    reasons = [f"the run {objection}" for objection in diff_runs.objections(run)]
    if why := diff_runs.unfinished(run):
        verdict, reasons = "INCOMPLETE", [f"the run is incomplete: {why}"]
    elif run.exit_code == ExitCode.FAILED or any(row.outcome.tone is Tone.BAD for row in rows):
        verdict = "FAILED"
    else:
        verdict = "NOT RUN" if reasons else "ACCEPTED"
    facts = diff_runs.environment(run) | diff_runs.scope(run) | {"started": str(run.header.get("started", ""))}
    report = Report(
        verdict=verdict,
        accepted=verdict == "ACCEPTED",
        subject=f"{_compilers(run)} on {_devices(run)}",
        reasons=reasons,
        warnings=[],
        evidence=[_executions("Cases", run), *run_caveats(run)],
        environment=[("Environment", "Value"), *(fact for fact in facts.items() if fact[1])],
        columns=[_compilers(run)],
        rows=rows,
        ceilings=_ceilings(run, places),
        coverage=coverage_of_run(run),
        folder=str(run.path.parent),
    )
    return _private(report, run)


def report_diff(diff: Diff) -> Report:
    """The verdict and rows of a comparison between two runs."""
    old, new = diff.old, diff.new
    report = Report(
        verdict=diff.verdict.upper().replace("_", " "),
        accepted=diff.verdict is Verdict.ACCEPTED,
        subject=f"{_compilers(old)} to {_compilers(new)} on {_devices(new)}",
        reasons=diff.reasons,
        warnings=diff.warnings,
        evidence=[_executions("OLD", old), _executions("NEW", new), *run_caveats(new)],
        environment=[("Changed", "OLD", "NEW"), *diff_runs.environment_changes(old, new)],
        columns=[f"OLD: {_compilers(old)}", f"NEW: {_compilers(new)}"],
        rows=list(map(_row, diff.findings)),
        ceilings=_ceilings(old, {}) | _ceilings(new, {}),
        costs=_cost_table(diff.costs.changes),
        folder=str(new.path.parent),
    )
    return _private(report, old, new)


def _private(report: Report, *runs: Run) -> Report:
    """Last of all, so that no verdict rests on a shortened path."""
    homes = homes_of(*runs)
    texts = ("subject", "reasons", "warnings", "evidence", "environment", "columns", "costs", "folder")
    for number, row in enumerate(report.rows):  # in place, so that there are never two of each
        report.rows[number] = private_row(row, homes)
    return replace(report, **{name: homes.hide_within(getattr(report, name)) for name in texts})


def _ceilings(run: Run, places: dict[str, str]) -> dict[str, Execution]:
    ceilings = {places.get(device["name"], device["target"]): _ceiling(run, device) for device in run.devices}
    return {place: ceiling for place, ceiling in ceilings.items() if ceiling}


def _ceiling(run: Run, device: dict[str, Any]) -> Execution | None:
    if run.is_build or device.get("dry_run"):
        return Execution.COMPILED
    return Execution.EMULATED if device.get("emulated") else Execution.SIMULATED if device.get("simulated") else None


def _cost_table(changes: Sequence[CostChange]) -> list[Sequence[str]]:
    """A long list of one cost must not crowd out the others."""
    shown = Counter[str]()
    rows: list[Sequence[str]] = []
    for case_id, target, cost, old, new, over_budget in changes:
        shown[cost] += 1
        if shown[cost] <= LARGEST:
            change = f"{round(new - old, 3):+,}{', over budget' * over_budget}"
            rows.append((cost, f"{old:,}", f"{new:,}", change, target or "", case_id or "the whole run"))
    return [("Cost", "OLD", "NEW", "Change", "Target", "Case"), *rows] if rows else []


def _row(finding: Finding) -> Row:
    change, old, new, note = finding
    outcome = outcome_of(new) if change is Change.UNCHANGED else _OUTCOMES[change]
    case = finding.case
    return Row(case.id, case.target, outcome, new, old, note)


def _compilers(run: Run) -> str:
    return ", ".join(sorted(set(map(str, run.compilers.values())))) or "no known compiler"


def _devices(run: Run) -> str:
    launched = run.header.get("command") != "build"
    named = (
        f"{device['target']} ({device.get('model', device['name']) if launched else 'compiled only'})"
        for device in run.devices
    )
    return ", ".join(dict.fromkeys(named)) or "no device"


def _executions(name: str, run: Run) -> str:
    counts = Counter(case.execution for case in run.cases if case.status is not Status.SKIP)
    ran = ", ".join(f"{counts[execution]:,} {execution}" for execution in Execution.shown(simulated=run.simulated))
    others = sum(case.not_applicable for case in run.cases)
    apart = f", {others:,} not applicable (other vendors' cases)" * bool(others)
    return f"{name}: {ran}, {len(run.cases) - counts.total() - others:,} skipped{apart}."


def run_caveats(run: Run) -> Iterator[str]:
    """What its results cannot show."""
    ran = (case for case in run.cases if case.status is not Status.SKIP)
    for built_by, count in sorted(Counter(case.built_by for case in ran if case.stages is not None).items()):
        yield f"Not built by the device's compiler alone: {count:,} with {built_by}."
    if run.header.get("command") == "build":
        yield "No kernel was launched: these results say only that the kernels compile."
    else:
        yield from caveats(run.devices)
