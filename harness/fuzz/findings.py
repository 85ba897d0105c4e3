"""From a program that failed to a finding: confirmed, reduced, grouped with its duplicates, and written down."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lanewise.build.batches import BATCH_COST
from lanewise.errors import Kind, Unavailable
from lanewise.fuzz.regression import regression_test
from lanewise.fuzz.trial import Trial, attempt
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.program import Program
from lanewise.kernels.fuzz.reduce import PLAIN, reduced
from lanewise.kernels.fuzz.text import as_text
from lanewise.replay.folder import NotRecorded, write_replay
from lanewise.results.records import Case, Status
from lanewise.results.steps import BUILT_ALONE, FRESH_PROCESS, NOT_TRIED, OPTIMISER_OFF, STEPS, outcome_of_failure
from lanewise.runtime.connection import Connection
from lanewise.runtime.discovery import connect
from lanewise.runtime.setup import Setup

FINDINGS = "findings"
ON_THE_HOST = "host_ubsan"
UBSAN = ("-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error")
_WRONG_VALUES = (Kind.MISMATCH, Kind.UNWRITTEN)


@dataclass
class Group:
    """Failures whose reduced programs need the same operations."""

    test: str  # relative to the results
    program: Program
    first: Case
    count: int = 1

    @property
    def verdict(self) -> str:
        """A disagreement is Lanewise's own fault until something shows otherwise."""
        steps = self.first.triage or {}
        if steps.get(ON_THE_HOST) == "fails":
            return "a fault of Lanewise, perhaps: it fails on the host device too"
        if steps[OPTIMISER_OFF] == "passes":
            return "a compiler bug: right with the optimiser off"
        return "not settled: replay it with another release"


class Findings:
    def __init__(self, connection: Connection, out: Path, *, most: int, has_compiler: bool) -> None:
        self.groups: dict[str, Group] = {}
        self.latest: Case  # all that is known of the failure in hand, should the work on it be cut short
        self._connection = connection
        self._out = out
        self._allowance = self._most = most
        self._has_compiler = has_compiler

    def investigate(self, case: Case, trial: Trial, dialect: str, seed: str) -> None:
        """Leaves the result in `latest`. The program's batch must still be planned."""
        self._dialect, self._seed, self._kind = dialect, seed, case.kind
        self.latest = _showing(case, trial.kernel.program, "the program")
        if case.kind is Kind.ERROR:  # no compiler's doing
            return None
        if not self._allowance:
            return self._stop(f"{self._most} failures were triaged already")
        self._allowance -= 1
        self._record(trial)
        if not self._has_compiler or case.kind is Kind.TIMEOUT:
            why = "each step could cost a deadline" if self._has_compiler else "a pack has no compiler"
            return self._stop(why, {FRESH_PROCESS: self._afresh(trial.kernel)}, trial)
        if (alone := self._outcome(trial.kernel, ())) != "fails":
            steps = {FRESH_PROCESS: self._afresh(trial.kernel), BUILT_ALONE: alone}
            return self._stop("it does not fail by itself", steps, trial)
        self._settle(case, reduced(trial.kernel.program, self._first_failing), trial)
        return None

    def _settle(self, case: Case, program: Program, original: Trial) -> None:
        kernel = ProgramKernel(program, self._dialect)
        trial = attempt(self._connection, kernel, self._seed)
        if not (trial.failure and self._alike(trial)):
            return self._stop("its reduced form does not fail by itself", {BUILT_ALONE: "fails"}, original)
        off = self._connection.backend.optimiser_off
        steps = {
            BUILT_ALONE: "fails",
            OPTIMISER_OFF: self._outcome(kernel, off) if off else f"{NOT_TRIED}no such option",
        }
        name = _group_name(program, trial.failure.kind, steps[OPTIMISER_OFF])
        test = f"{FINDINGS}/test_{name}.py"
        smaller = _showing(replace(case, kind=trial.failure.kind, detail=trial.failure.detail), program, "reduced to")
        if group := self.groups.get(name):
            steps = {FRESH_PROCESS: f"{NOT_TRIED}it duplicates {group.first.id}"} | steps
            group.count += 1
        elif (fresh := self._afresh(kernel)) == "passes":
            return self._stop("it is flaky", {FRESH_PROCESS: fresh}, original)
        else:
            steps = {FRESH_PROCESS: fresh} | steps | {ON_THE_HOST: self._on_the_host(program)}
        self.latest = replace(smaller, triage=steps, finding=test, replay=self.latest.replay)
        self._record(trial)
        if not group or len(program.statements) < len(group.program.statements):
            self.groups.setdefault(name, Group(test, program, self.latest)).program = program
            (self._out / FINDINGS).mkdir(exist_ok=True)
            text = regression_test(name, program, self._seed, self.latest, self._connection.capabilities)
            (self._out / test).write_text(text, encoding="utf-8")
        return None

    def _stop(self, why: str, steps: dict[str, str] | None = None, trial: Trial | None = None) -> None:
        steps = dict.fromkeys(STEPS, NOT_TRIED + why) | (steps or {})
        status = Status.FLAKY if steps[FRESH_PROCESS] == "passes" else self.latest.status
        self.latest = replace(self.latest, status=status, triage=steps)
        if trial:
            self._record(trial)

    def _record(self, trial: Trial) -> None:
        assert trial.device
        if earlier := self.latest.replay:
            self.latest = replace(self.latest, replay=None)
            shutil.rmtree(self._out / earlier, ignore_errors=True)
        try:
            self.latest = replace(self.latest, replay=write_replay(self._out, self.latest, trial.device, trial.failure))
        except NotRecorded as why:
            self.latest = replace(self.latest, detail=f"{self.latest.detail}\nno replay folder: {why}")

    def _first_failing(self, programs: Sequence[Program]) -> Program | None:
        # Small batches, since the first candidate may be the only one that is needed.
        kernels = [ProgramKernel(program, self._dialect, cost=BATCH_COST // 2) for program in programs]
        builder = self._connection.builder
        builder.plan([kernels], {kernel.name for kernel in kernels})
        try:
            failing = (each for each in kernels if self._alike(attempt(self._connection, each, self._seed)))
            return next((kernel.program for kernel in failing), None)
        finally:
            builder.forget(kernels)

    def _alike(self, trial: Trial) -> bool:
        kind = trial.failure and trial.failure.kind
        return kind is self._kind or (kind in _WRONG_VALUES and self._kind in _WRONG_VALUES)

    def _outcome(self, kernel: ProgramKernel, alone_with: tuple[str, ...] | None, on: Connection | None = None) -> str:
        trial = attempt(on or self._connection, kernel, self._seed, alone_with)
        if trial.failure:
            return outcome_of_failure(self._kind, trial.failure.kind, trial.failure.detail)
        return NOT_TRIED + trial.skipped if trial.skipped else "passes"

    def _afresh(self, kernel: ProgramKernel) -> str:
        self._connection.distrust()
        return self._outcome(kernel, None)

    def _on_the_host(self, program: Program) -> str:
        """The same statements under UBSan, at the nearest sub-group size that a host device has."""
        size = 64 if program.size == 64 else 32
        if any(each.operation.atom and each.operation.atom.lanes != size for each in program.statements):
            return f"{NOT_TRIED}no host device has its matrix instruction"
        try:
            host = connect(f"host:{size}", Setup())
        except Unavailable as problem:
            return NOT_TRIED + problem.cause
        try:
            return self._outcome(ProgramKernel(replace(program, size=size)), UBSAN, host)
        finally:
            host.close()


def _showing(case: Case, program: Program, heading: str) -> Case:
    lines = "".join(f"\n  {line}" for line in as_text(program).splitlines())
    return replace(case, detail=f"{case.detail}\n{heading}:{lines}")


def _group_name(program: Program, kind: Kind, optimiser_off: str) -> str:
    """Types, order and repeats apart, the operations that the reducer could not do without."""
    families = {statement.operation.family for statement in program.statements}
    words = sorted(families - set(PLAIN) or families)
    return "_".join([*words, *[kind] * (kind not in _WRONG_VALUES), *["unoptimised"] * (optimiser_off == "fails")])
