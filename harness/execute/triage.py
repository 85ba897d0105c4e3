"""Runs a case again with one thing changed: to find races, and to learn which stage is to blame for a failure."""

from collections import Counter
from collections.abc import Callable

from lanewise.build.chain import Chain
from lanewise.build.compilers import CompilerHung
from lanewise.execute.run import Attempt, Rerun
from lanewise.execute.session import DeviceSession
from lanewise.execute.thread_order import Order
from lanewise.model.errors import Failure, Kind
from lanewise.results.records import Case, Status
from lanewise.results.steps import (
    ASSEMBLER_OFF,
    BUILT_ALONE,
    FRESH_PROCESS,
    NOT_TRIED,
    OPTIMISER_OFF,
    outcome,
    stage_to_blame,
    untried,
)

_LEAST_PER_TEST = 5
_PER_KNOWN_ISSUE = 2
_CONFIRMATIONS = 5
_RESTARTS_FOR_KNOWN = 2  # on a GPU, where each takes as long as hundreds of cases
_IS_FLAKY = "it is flaky, so one rerun would prove nothing"
_LATER = "run `lanewise replay --toolchain` to try this step"
_CHEAP_TO_REPEAT = (Kind.MISMATCH, Kind.DRIFT, Kind.UNWRITTEN)  # the others cost a process, or a deadline
# A shipped waiver describes a bug that always shows, so a flaky case is something else.
_FLAKY = {"status": Status.FLAKY, "waiver": None, "stage": None}

# Runs the case with its kernel in a module of its own, and these options last. It says "passes", "fails" or why not.
Rebuild = Callable[[str, tuple[str, ...]], str]


def rebuilt_steps(chain: Chain, rebuild: Rebuild, *, alone: bool) -> dict[str, str]:
    """The outcome of each step that builds anew. A kernel that has failed `alone` already is not tried so again."""
    steps = {BUILT_ALONE: "fails", OPTIMISER_OFF: f"{NOT_TRIED}this back end has no such option"}
    for step, options in _options_by_step(chain).items():
        if step == ASSEMBLER_OFF and steps[OPTIMISER_OFF] == "fails":
            steps[step] = f"{NOT_TRIED}it fails with every optimiser off"
        elif step == ASSEMBLER_OFF and options == chain.optimiser_off:  # it is the only stage
            steps[step] = steps[OPTIMISER_OFF]
        elif options or not alone:
            steps[step] = rebuild(step, options)
    return steps


def repeated(first: Attempt, rerun: Rerun, most: int) -> Attempt:
    """The attempt that speaks for up to `most` runs. They end when they disagree, since that settles it."""
    shown, passes, runs = first, int(first.result.status is Status.PASS), 1
    while runs < most and _may_change(shown.result, passes):
        again, runs = rerun(), runs + 1
        passes += again.result.status is Status.PASS
        if shown.result.status is Status.PASS and again.result.kind:
            shown = again
    if passes and _is_open(shown.result):
        note = f"it passed {passes} of {runs} runs on the same inputs"
        shown.amend(f"flaky: {note}", detail=f"{shown.result.detail}\n{note}", **_FLAKY)
    return shown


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
    """Of a run's failures, as far as an Allowance's `refusal` lets it."""

    def __init__(self, refusal: Callable[[Case], str | None]) -> None:
        self._refusal = refusal
        self._restarts_for_known = 0
        self._timed_out: set[tuple[str, bool]] = set()

    def examine(self, attempt: Attempt, rerun: Rerun) -> bool:
        """Amends the result. Returns whether it was triaged."""
        case, device = attempt.result, attempt.device
        # Kind.ERROR is the test's own fault, or its kernel's, and no compiler's.
        if not (_is_open(case) and case.kind is not Kind.ERROR and device and device._last_call):
            return False
        if case.kind is Kind.LAUNCH and isinstance(device._last_call.built.module, Failure):  # so is a wrong name
            return False
        if refusal := self._refusal(case):
            attempt.amend(triage=untried(refusal))
            return False
        if attempt.case.order is Order.OPPOSITE:
            attempt.amend(triage=untried("it depends on the order of the threads, so the compiler is not at fault"))
            return True
        chain = device._session.chain_of(device._last_call.built.source.dialect)
        steps = self._steps(case, device._session, chain, rerun, alone=not device._batched)
        if chain and not _repeats(case, chain, steps, rerun):
            steps = untried(_IS_FLAKY) | {FRESH_PROCESS: "passes"}
        outcomes = "; ".join(f"{step.replace('_', ' ')}: {word}" for step, word in steps.items())
        attempt.amend(f"triage: {outcomes}", triage=steps, **(_FLAKY if steps[FRESH_PROCESS] == "passes" else {}))
        if stage := attempt.result.stage or stage_to_blame(steps):  # a known issue has more evidence
            attempt.amend(f"stage: {stage}", stage=stage)
        return True

    def _steps(
        self, case: Case, session: DeviceSession, chain: Chain | None, rerun: Rerun, *, alone: bool
    ) -> dict[str, str]:
        def take(step: str, alone_with: tuple[str, ...] | None) -> str:
            # Once a step has cost a deadline, it is not risked again on failures of that sort.
            if (risk := (step, case.kind is Kind.TIMEOUT)) in self._timed_out:
                return f"{NOT_TRIED}this step has timed out once already"
            again = rerun(alone_with)
            if again.result.kind is Kind.TIMEOUT or isinstance(again.error, CompilerHung):
                self._timed_out.add(risk)
            return outcome(case.kind, again.result)

        if case.status is Status.FLAKY:
            return untried(_IS_FLAKY)
        if case.kind is Kind.COMPILE and case.seconds >= session.setup.build_seconds:
            return untried("its compiler hung")
        if case.kind is Kind.COMPILE:
            steps = {FRESH_PROCESS: f"{NOT_TRIED}there is no binary to launch"}
        elif case.waiver and session.capabilities.gpu and self._restarts_for_known == _RESTARTS_FOR_KNOWN:
            steps = {FRESH_PROCESS: f"{NOT_TRIED}it is a known issue"}
        else:
            self._restarts_for_known += bool(case.waiver and session.capabilities.gpu)
            session.restart_driver()
            steps = {FRESH_PROCESS: take(FRESH_PROCESS, None)}
        if steps[FRESH_PROCESS] == "passes":
            return untried(_IS_FLAKY) | steps
        if not chain:
            return untried("the test gives a binary, which no compiler here has built") | steps
        if session.setup.pack:
            return untried(f"a pack has no compiler; {_LATER}") | steps
        if case.kind is Kind.TIMEOUT:
            return untried(f"each step could time out too; {_LATER}") | steps
        return steps | rebuilt_steps(chain, take, alone=alone)


def _repeats(case: Case, chain: Chain, steps: dict[str, str], rerun: Rerun) -> bool:
    """Whether the failure and its cures all repeat. A race that passes once must not blame the optimiser."""
    cures = [options for step, options in _options_by_step(chain).items() if steps.get(step) == "passes"]
    times = 0 if case.kind is Kind.COMPILE or not cures else _CONFIRMATIONS if case.kind in _CHEAP_TO_REPEAT else 1
    return all(rerun().result.kind and not any(rerun(each).result.kind for each in cures) for _ in range(times))


def _options_by_step(chain: Chain) -> dict[str, tuple[str, ...]]:
    levels = {OPTIMISER_OFF: chain.optimiser_off, ASSEMBLER_OFF: chain.assembler_off}
    return {BUILT_ALONE: ()} | {step: options for step, options in levels.items() if options}


def _is_open(case: Case) -> bool:
    """Whether it failed, and its user has not accepted that. A shipped waiver still needs a reproducer."""
    return case.kind is not None and not case.waived_by("user")


def _may_change(case: Case, passes: int) -> bool:
    return case.status is Status.PASS or (not passes and _is_open(case) and case.kind in _CHEAP_TO_REPEAT)
