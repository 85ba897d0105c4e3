"""From a program that failed to a finding: confirmed, reduced, and named for its duplicates."""

import math
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lanewise.build.batches import BATCH_COST
from lanewise.build.options import DeviceOptions
from lanewise.commands.fuzzing.causes import cause_of, pattern_of
from lanewise.commands.fuzzing.duplicates import Duplicates
from lanewise.commands.fuzzing.evidence import Evidence
from lanewise.commands.fuzzing.findings import AT_LEVEL, ON_THE_HOST, Finding, right_at, showing
from lanewise.commands.fuzzing.schedule import DEFAULT, levels_of
from lanewise.commands.fuzzing.shared_launch import SharedLaunch, prepared
from lanewise.commands.fuzzing.trial import FuzzKernel, Trial, attempt
from lanewise.execute.compare import wrong_values
from lanewise.execute.discovery import connect
from lanewise.execute.session import DeviceSession
from lanewise.execute.triage import rebuilt_steps
from lanewise.kernels.fuzz.batch import Member, MergedKernel
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.known import first_in, known_bugs
from lanewise.kernels.fuzz.program import Program
from lanewise.kernels.fuzz.reduce import reduced
from lanewise.kernels.fuzz.text import as_text
from lanewise.model.errors import Kind, Unavailable
from lanewise.model.stages import PTX
from lanewise.replay.folder import with_replay
from lanewise.results.folder import FINDINGS
from lanewise.results.records import Case, Status
from lanewise.results.steps import (
    ASSEMBLER,
    ASSEMBLER_OFF,
    BUILT_ALONE,
    FRESH_PROCESS,
    NOT_TRIED,
    OPTIMISER_OFF,
    outcome,
    stage_to_blame,
    untried,
)

UBSAN = ("-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error")
_WRONG_VALUES = (Kind.MISMATCH, Kind.UNWRITTEN)
_SCREENED = 16  # candidates in one launch, which are smaller than programs
_A_DUPLICATE = "it is a duplicate"


class Investigation:
    """Of one failure, on the device where it happened."""

    def __init__(
        self,
        connection: DeviceSession,
        out: Path,
        trial: Trial,
        case: Case,
        dialect: str,
        seed: str,
        *,
        level: str = DEFAULT,
    ) -> None:
        self._connection, self._out, self._trial, self._dialect, self._seed = connection, out, trial, dialect, seed
        self._case, self._kind, self._level = case, case.kind, level
        # None for a failure that only a merged kernel shows.
        self._program = trial.kernel.program if isinstance(trial.kernel, ProgramKernel) else None
        self._unexplained: Program | None = None

    def as_duplicate(self, duplicates: Duplicates) -> Finding | None:
        """Where a group explains only a part of the failure, the rest of the program is the one to be reduced."""
        if not self._program or self._kind is Kind.TIMEOUT:
            return None
        suspicions = duplicates.suspicions(self._program)
        kernels = {part: self._kernel(part) for each in suspicions for part in (each.alone, each.rest) if part}
        with prepared(self._connection, list(kernels.values())):
            for each in suspicions:
                if not self._alike(self._attempt(kernels[each.alone])):
                    continue
                if each.rest and ((rest := self._attempt(kernels[each.rest])).failure or rest.skipped):
                    self._unexplained = each.rest if self._alike(rest) else None
                    return None
                case = replace(self._case, triage=untried(_A_DUPLICATE))
                return Finding(showing(case, each.alone, "reduced to"), each.group, level=self._level)
        return None

    def record(self) -> Case:
        """Write the failure's replay folder as it is, so that nothing is lost should the rest be cut short."""
        return self._recorded(self._case, self._trial, "")

    def conclude(self, shortest: Mapping[str, int], *, has_compiler: bool) -> Finding:
        """`shortest` has the statements of each group so far. The program's batch must still be planned."""
        kernel = self._trial.kernel
        if not has_compiler or self._kind is Kind.TIMEOUT:
            why = "each step could wait for a timeout" if has_compiler else "a pack has no compiler"
            return self._unreduced(why, {FRESH_PROCESS: self._afresh(kernel)})
        alone = self._outcome(kernel, ()) if self._program else "passes"
        if alone != "fails" or not self._program:
            steps = {FRESH_PROCESS: self._afresh(kernel), BUILT_ALONE: alone}
            return self._unreduced("it does not fail by itself", steps)
        return self._settled(reduced(self._unexplained or self._program, self._first_failing), shortest)

    def _settled(self, program: Program, shortest: Mapping[str, int]) -> Finding:
        kernel = self._kernel(program)
        trial = self._attempt(kernel)
        if not (trial.failure and self._alike(trial)):
            return self._unreduced("its reduced form does not fail by itself", {BUILT_ALONE: "fails"})
        kind, steps = trial.failure.kind, {FRESH_PROCESS: NOT_TRIED + _A_DUPLICATE} | self._at_other_levels(program)
        known, resembles = self._known_as(program, kind, steps)
        words = [*[f"known_{known}"] * bool(known), cause_of(program), *[kind] * (kind not in _WRONG_VALUES)]
        group = "_".join([*words, *["unoptimised"] * (steps[OPTIMISER_OFF] == "fails")])
        statements = len(program.statements)
        if statements < shortest.get(group, math.inf):  # so it will stand for its group
            if (fresh := self._confirmed(kernel, trial, steps)) == "passes":
                return self._unreduced("it is flaky", {FRESH_PROCESS: fresh})
            steps |= {FRESH_PROCESS: fresh, ON_THE_HOST: self._on_the_host(program)}
        # NVIDIA's levels are those of ptxas alone.
        stage = ASSEMBLER if right_at(steps) and ASSEMBLER_OFF in steps else stage_to_blame(steps)
        case = replace(self._case, kind=kind, detail=trial.failure.detail, triage=steps)
        case = replace(case, stage=stage, **wrong_values(trial.failure))
        case = self._recorded(showing(case, program, "reduced to"), trial, FINDINGS)
        evidence = Evidence.of(kernel, self._seed, trial)
        text, pattern = as_text(program), pattern_of(program)
        return Finding(case, group, text, statements, self._level, pattern, known, resembles, evidence)

    def _at_other_levels(self, program: Program) -> dict[str, str]:
        """With each optimiser off; and where that does not help, at the other levels until one does."""
        plain, on = ProgramKernel(program, self._dialect), self._connection
        steps = rebuilt_steps(on.chain, lambda _, options: self._outcome(plain, options), alone=True)
        if "fails" in (steps[OPTIMISER_OFF], steps.get(ASSEMBLER_OFF)):
            for level in levels_of(on.capabilities):
                if level not in (self._level, "O0") and not right_at(steps):
                    steps[AT_LEVEL + level] = self._outcome(plain.at(level), None)
        return steps

    def _known_as(self, program: Program, kind: Kind, steps: Mapping[str, str]) -> tuple[str | None, str | None]:
        """A bug of the optimiser does not explain a program that is wrong without it."""
        level = "O0" if steps[OPTIMISER_OFF] == "fails" else self._level
        own = [bug for bug in known_bugs() if bug.afflicts(self._connection.capabilities)]
        if bug := first_in(own, program, level, kind):
            return bug.name, None
        kin = [bug for bug in known_bugs() if bug.is_about(self._connection.capabilities.backend)]
        return None, (bug.name if (bug := first_in(kin, program, level, kind)) else None)

    def _confirmed(self, kernel: ProgramKernel, trial: Trial, steps: Mapping[str, str]) -> str:
        """A new process takes as long as a thousand PTX programs, so those get one only where there is a doubt."""
        if self._dialect == PTX and steps[OPTIMISER_OFF] == "passes":
            again = self._attempt(kernel)
            if (wrong := wrong_values(again.failure)) and wrong == wrong_values(trial.failure):
                return f"{NOT_TRIED}it gives the same wrong values before and after a run that is right"
        return self._afresh(kernel)

    def _unreduced(self, why: str, steps: dict[str, str]) -> Finding:
        steps = untried(why) | steps
        status = Status.FLAKY if steps[FRESH_PROCESS] == "passes" else Status.FAIL
        return Finding(self._recorded(replace(self._case, status=status, triage=steps), self._trial, ""))

    def _recorded(self, case: Case, trial: Trial, under: str) -> Case:
        case = with_replay(self._out / under, trial.attempt, case)
        return replace(case, replay=case.replay and str(Path(under, case.replay)))

    def _first_failing(self, programs: Sequence[Program]) -> Program | None:
        merges = self._dialect == PTX and self._kind in _WRONG_VALUES
        with closing(self._screened(programs) if merges else self._built_ahead(programs)) as kernels:
            return next((kernel.program for kernel in kernels if self._alike(self._attempt(kernel))), None)

    def _built_ahead(self, programs: Sequence[Program]) -> Generator[ProgramKernel, None, None]:
        # Batches are small, since the first candidate may be enough, and one that does not compile spoils its own.
        cost = BATCH_COST if self._kind is Kind.COMPILE else BATCH_COST // 4
        kernels = [self._kernel(program, cost) for program in programs]
        with prepared(self._connection, kernels):
            yield from kernels

    def _screened(self, programs: Sequence[Program]) -> Generator[ProgramKernel, None, None]:
        """Only those that a shared launch does not show to be right."""
        for start in range(0, len(programs), _SCREENED):
            members = [Member(self._kernel(program), self._seed) for program in programs[start : start + _SCREENED]]
            launch = SharedLaunch.of(self._connection, MergedKernel(members).at(self._level))
            yield from (members[place].kernel for place in launch.suspects)

    def _kernel(self, program: Program, cost: int = 2) -> ProgramKernel:
        return ProgramKernel(program, self._dialect, cost=cost).at(self._level)

    def _attempt(self, kernel: ProgramKernel) -> Trial:
        return attempt(self._connection, kernel, self._seed)

    def _alike(self, trial: Trial) -> bool:
        kind = trial.failure and trial.failure.kind
        return kind is self._kind or (kind in _WRONG_VALUES and self._kind in _WRONG_VALUES)

    def _outcome(self, kernel: FuzzKernel, alone_with: tuple[str, ...] | None, on: DeviceSession | None = None) -> str:
        return outcome(self._kind, attempt(on or self._connection, kernel, self._seed, alone_with).attempt.result)

    def _afresh(self, kernel: FuzzKernel) -> str:
        self._connection.restart_driver()
        return self._outcome(kernel, None)

    def _on_the_host(self, program: Program) -> str:
        """The same statements under UBSan, in the nearest dialect and sub-group size that a host device has."""
        size = 64 if program.size == 64 else 32
        if self._dialect == PTX:
            return f"{NOT_TRIED}host devices cannot run PTX"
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
