"""Runs a case again: to find races, and to learn what changes a failure."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from lanewise.execute.device import Device
from lanewise.execute.triage import options_by_step, rebuilt_steps
from lanewise.model.errors import Kind, MachineFault, require_other_cause
from lanewise.plugin.attempt import Attempt
from lanewise.plugin.settings import RunOptions
from lanewise.process.service import BUILD_SECONDS
from lanewise.replay.folder import NotRecorded, write_replay
from lanewise.results.records import Case, Status
from lanewise.results.steps import (
    FRESH_PROCESS,
    NOT_TRIED,
    STEPS,
    outcome_of_failure,
    stage_to_blame,
)

_LEAST_PER_TEST = 5
_PER_KNOWN_ISSUE = 2
_CONFIRMATIONS = 5
_IS_FLAKY = "it is flaky, so one rerun would prove nothing"
_CHEAP_TO_REPEAT = (Kind.MISMATCH, Kind.DRIFT, Kind.UNWRITTEN)  # the others cost a process, or a deadline


class Rerun(Protocol):
    def __call__(self, alone_with: tuple[str, ...] | None = None) -> Attempt:
        """The whole test again, with new fixtures. Given options, each kernel is rebuilt by itself, with those."""


class Allowance:
    """Which failures get triage. When thousands fail, one cause must not use it all up."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._taken: Counter[object] = Counter()

    def refusal(self, case: Case) -> str | None:
        """Why `case` gets none; or else None, and it is counted."""
        limits: dict[object, tuple[int, str]]
        if case.waiver:
            limits = {(case.device, case.waiver.get("reason")): (_PER_KNOWN_ISSUE, "cases of this known issue")}
        else:
            per_test = max(_LEAST_PER_TEST, self._most // 4), "failures of this test"
            limits = {None: (self._most, "failures"), (case.device, case.id.partition("[")[0]): per_test}
        for key, (most, what) in limits.items():
            if self._taken[key] >= most:
                return f"{most} {what} were triaged already"
        self._taken.update(limits.keys())
        return None


class Triage:
    def __init__(self, settings: RunOptions, refusal: Callable[[Case], str | None], outbox: Path | None) -> None:
        """`refusal` is an Allowance's. Replay folders go to any `outbox`, on their way to the results."""
        self._settings = settings
        self._refusal = refusal
        self._outbox = outbox
        self._timed_out: set[tuple[str, bool]] = set()

    def settle(self, first: Attempt, rerun: Rerun) -> Attempt:
        """The attempt that speaks for the case, with its result amended."""
        attempt = self._repeat(first, rerun)
        case, device = attempt.result, attempt.device
        # Kind.ERROR is the test's own fault, or its kernel's, and no compiler's.
        if not (self._settings.triage and _is_open(case) and case.kind is not Kind.ERROR):
            return attempt
        if not (device and device._last_call):
            return attempt
        if refusal := self._refusal(case):
            attempt.amend(replace(case, triage=dict.fromkeys(STEPS, NOT_TRIED + refusal)))
            return attempt
        steps = self._steps(case, device, rerun)
        if _cured(steps) and not self._holds(case, device, steps, rerun):
            steps = dict.fromkeys(STEPS, NOT_TRIED + _IS_FLAKY) | {FRESH_PROCESS: "passes"}
        case = replace(_flaky(case) if steps[FRESH_PROCESS] == "passes" else case, triage=steps)
        case = replace(case, stage=stage_to_blame(steps) or case.stage)
        notes = ["triage: " + "; ".join(f"{step.replace('_', ' ')}: {outcome}" for step, outcome in steps.items())]
        notes += [f"stage: {case.stage}"] * bool(case.stage)
        if out := self._settings.out:
            try:
                case = replace(case, replay=write_replay(self._outbox or out, case, device, attempt.error))
                notes.append(f"replay: {out / str(case.replay)}")
            except MachineFault:
                raise
            except Exception as why:  # the case has failed either way, and the rest of the run must not be lost
                require_other_cause(why, "cannot write a replay folder")
                notes.append(f"no replay folder: {why if isinstance(why, NotRecorded) else repr(why)}")
                case = replace(case, detail=f"{case.detail}\n{notes[-1]}")
        attempt.amend(case, *notes)
        return attempt

    def _repeat(self, first: Attempt, rerun: Rerun) -> Attempt:
        """Until the runs disagree, since that settles it."""
        shown, passes, runs = first, int(first.result.status is Status.PASS), 1
        while runs < self._settings.repeat and _may_change(shown.result, passes):
            again, runs = rerun(), runs + 1
            passes += again.result.status is Status.PASS
            if shown.result.status is Status.PASS and again.result.kind:
                shown = again
        if passes and _is_open(case := shown.result):
            note = f"it passed {passes} of {runs} runs on the same inputs"
            shown.amend(replace(_flaky(case), detail=f"{case.detail}\n{note}"), f"flaky: {note}")
        return shown

    def _steps(self, case: Case, device: Device, rerun: Rerun) -> dict[str, str]:
        def rest(why: str) -> dict[str, str]:
            return dict.fromkeys(STEPS, NOT_TRIED + why) | steps

        steps: dict[str, str] = {}
        connection = device._connection
        if case.status is Status.FLAKY:
            return rest(_IS_FLAKY)
        if case.kind is Kind.COMPILE and case.seconds >= BUILD_SECONDS:
            return rest("its compiler hung")
        if case.kind is Kind.COMPILE:
            steps[FRESH_PROCESS] = f"{NOT_TRIED}there is no binary to launch"
        else:
            connection.restart_driver()
            steps[FRESH_PROCESS] = self._step(FRESH_PROCESS, case, rerun, None)
        if steps[FRESH_PROCESS] == "passes":
            return rest(_IS_FLAKY)
        if self._settings.prebuilt:
            return rest("a pack has no compiler; `lanewise replay --toolchain` completes this")
        if case.kind is Kind.TIMEOUT:
            return rest("each step could cost a whole deadline; `lanewise replay --toolchain` completes this")
        return steps | rebuilt_steps(
            connection.chain, lambda step, options: self._step(step, case, rerun, options), alone=not device._batched
        )

    def _holds(self, case: Case, device: Device, steps: dict[str, str], rerun: Rerun) -> bool:
        """Whether the failure and its cures all repeat. A race that passes once must not blame the optimiser."""
        if case.kind is Kind.COMPILE:
            return True
        options = options_by_step(device._connection.chain)
        return all(
            rerun().result.kind and not any(rerun(options[step]).result.kind for step in _cured(steps))
            for _ in range(_CONFIRMATIONS if case.kind in _CHEAP_TO_REPEAT else 1)
        )

    def _step(self, step: str, case: Case, rerun: Rerun, alone_with: tuple[str, ...] | None) -> str:
        # Once a step has cost a deadline, it is not risked again on failures of that sort.
        risk = step, case.kind is Kind.TIMEOUT
        if risk in self._timed_out:
            return f"{NOT_TRIED}this step has timed out once already"
        again = rerun(alone_with).result
        if again.kind is Kind.TIMEOUT or again.seconds >= BUILD_SECONDS:
            self._timed_out.add(risk)
        if again.kind:
            return outcome_of_failure(case.kind, again.kind, again.detail or "")
        return "passes" if again.status is Status.PASS else f"{NOT_TRIED}it skipped"


def _cured(steps: dict[str, str]) -> list[str]:
    return [step for step, outcome in steps.items() if step != FRESH_PROCESS and outcome == "passes"]


def _is_open(case: Case) -> bool:
    """Whether it failed, and its user has not accepted that. A shipped waiver still needs a reproducer."""
    return case.kind is not None and (case.waiver or {}).get("origin") != "user"


def _may_change(case: Case, passes: int) -> bool:
    return case.status is Status.PASS or (not passes and _is_open(case) and case.kind in _CHEAP_TO_REPEAT)


def _flaky(case: Case) -> Case:
    """A shipped waiver describes a bug that always shows, so this is something else."""
    return replace(case, status=Status.FLAKY, waiver=None, stage=None)
