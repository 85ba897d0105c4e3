"""From a program that failed to a finding: confirmed, reduced, and named for its duplicates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lanewise.build.batches import BATCH_COST
from lanewise.build.options import DeviceOptions
from lanewise.commands.fuzzing.trial import Trial, attempt
from lanewise.execute.compare import wrong_values
from lanewise.execute.discovery import connect
from lanewise.execute.session import DeviceSession
from lanewise.execute.triage import rebuilt_steps
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.program import Program
from lanewise.kernels.fuzz.reduce import PLAIN, reduced
from lanewise.kernels.fuzz.text import as_text
from lanewise.model.errors import Kind, Unavailable
from lanewise.replay.folder import NotRecorded, write_replay
from lanewise.results.folder import FINDINGS
from lanewise.results.records import Case, Status
from lanewise.results.steps import (
    BUILT_ALONE,
    FRESH_PROCESS,
    NOT_TRIED,
    OPTIMISER_OFF,
    STEPS,
    outcome_of_failure,
    stage_to_blame,
)

ON_THE_HOST = "host_ubsan"
UBSAN = ("-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error")
_WRONG_VALUES = (Kind.MISMATCH, Kind.UNWRITTEN)


@dataclass(frozen=True)
class Finding:
    case: Case
    group: str | None = None  # once it is reduced: the same for programs that need the same operations
    text: str = ""  # of the reduced program
    statements: int = 0

    def outcome(self, step: str) -> str | None:
        return (self.case.triage or {}).get(step)


class Investigation:
    def __init__(self, connection: DeviceSession, out: Path, trial: Trial, case: Case, dialect: str, seed: str) -> None:
        self._connection, self._out, self._trial, self._dialect, self._seed = connection, out, trial, dialect, seed
        self._case, self._kind = case, case.kind

    def record(self) -> Case:
        """Write the failure's replay folder as it is, so that nothing is lost should the rest be cut short."""
        return self._recorded(self._case, self._trial, "")

    def conclude(self, shortest: Mapping[str, int], *, has_compiler: bool) -> Finding:
        """`shortest` has the statements of each group so far. The program's batch must still be planned."""
        kernel = self._trial.kernel
        if not has_compiler or self._kind is Kind.TIMEOUT:
            why = "each step could cost a deadline" if has_compiler else "a pack has no compiler"
            return self._unreduced(why, {FRESH_PROCESS: self._afresh(kernel)})
        if (alone := self._outcome(kernel, ())) != "fails":
            steps = {FRESH_PROCESS: self._afresh(kernel), BUILT_ALONE: alone}
            return self._unreduced("it does not fail by itself", steps)
        return self._settled(reduced(kernel.program, self._first_failing), shortest)

    def _settled(self, program: Program, shortest: Mapping[str, int]) -> Finding:
        kernel = ProgramKernel(program, self._dialect)
        trial = attempt(self._connection, kernel, self._seed)
        if not (trial.failure and self._alike(trial)):
            return self._unreduced("its reduced form does not fail by itself", {BUILT_ALONE: "fails"})
        steps = {FRESH_PROCESS: f"{NOT_TRIED}it is a duplicate"}
        steps |= rebuilt_steps(self._connection.chain, lambda _, options: self._outcome(kernel, options), alone=True)
        group = _group_name(program, trial.failure.kind, steps[OPTIMISER_OFF])
        statements = len(program.statements)
        if statements < shortest.get(group, math.inf):  # so it will stand for its group
            if (fresh := self._afresh(kernel)) == "passes":
                return self._unreduced("it is flaky", {FRESH_PROCESS: fresh})
            steps |= {FRESH_PROCESS: fresh, ON_THE_HOST: self._on_the_host(program)}
        case = replace(self._case, kind=trial.failure.kind, detail=trial.failure.detail, triage=steps)
        case = replace(case, stage=stage_to_blame(steps), **wrong_values(trial.failure))
        case = self._recorded(showing(case, program, "reduced to"), trial, FINDINGS)
        return Finding(case, group, as_text(program), statements)

    def _unreduced(self, why: str, steps: dict[str, str]) -> Finding:
        steps = dict.fromkeys(STEPS, NOT_TRIED + why) | steps
        status = Status.FLAKY if steps[FRESH_PROCESS] == "passes" else Status.FAIL
        return Finding(self._recorded(replace(self._case, status=status, triage=steps), self._trial, ""))

    def _recorded(self, case: Case, trial: Trial, under: str) -> Case:
        assert trial.device
        try:
            return replace(
                case, replay=str(Path(under, write_replay(self._out / under, case, trial.device, trial.failure)))
            )
        except NotRecorded as why:
            return replace(case, detail=f"{case.detail}\nno replay folder: {why}")

    def _first_failing(self, programs: Sequence[Program]) -> Program | None:
        # Batches are small, since the first candidate may be enough, and one that does not compile spoils its own.
        cost = BATCH_COST if self._kind is Kind.COMPILE else BATCH_COST // 4
        kernels = [ProgramKernel(program, self._dialect, cost=cost) for program in programs]
        builder = self._connection.builder
        builder.prepare(kernels)
        try:
            failing = (each for each in kernels if self._alike(attempt(self._connection, each, self._seed)))
            return next((kernel.program for kernel in failing), None)
        finally:
            builder.forget(kernels)

    def _alike(self, trial: Trial) -> bool:
        kind = trial.failure and trial.failure.kind
        return kind is self._kind or (kind in _WRONG_VALUES and self._kind in _WRONG_VALUES)

    def _outcome(
        self, kernel: ProgramKernel, alone_with: tuple[str, ...] | None, on: DeviceSession | None = None
    ) -> str:
        trial = attempt(on or self._connection, kernel, self._seed, alone_with)
        if trial.failure:
            return outcome_of_failure(self._kind, trial.failure.kind, trial.failure.detail)
        return NOT_TRIED + trial.skipped if trial.skipped else "passes"

    def _afresh(self, kernel: ProgramKernel) -> str:
        self._connection.restart_driver()
        return self._outcome(kernel, None)

    def _on_the_host(self, program: Program) -> str:
        """The same statements under UBSan, in the nearest dialect and sub-group size that a host device has."""
        size = 64 if program.size == 64 else 32
        if any(each.operation.atom and each.operation.atom.lanes != size for each in program.statements):
            return f"{NOT_TRIED}no host device has its matrix instruction"
        try:
            host = connect(f"host:{size}", DeviceOptions())
        except Unavailable as problem:
            return NOT_TRIED + problem.cause
        dialect = self._dialect if self._dialect in host.capabilities.dialects else None
        try:
            return self._outcome(ProgramKernel(replace(program, size=size), dialect), UBSAN, host)
        finally:
            host.close()


def showing(case: Case, program: Program, heading: str) -> Case:
    lines = "".join(f"\n  {line}" for line in as_text(program).splitlines())
    return replace(case, detail=f"{case.detail}\n{heading}:{lines}")


def _group_name(program: Program, kind: Kind, optimiser_off: str) -> str:
    """Types, order and repeats apart, the operations that the reducer could not do without."""
    families = {statement.operation.family for statement in program.statements}
    words = sorted(families - set(PLAIN) or families)
    return "_".join([*words, *[kind] * (kind not in _WRONG_VALUES), *["unoptimised"] * (optimiser_off == "fails")])
