"""What became of one case between two runs. Pure functions."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from lanewise.gate.growth import counterparts, growth
from lanewise.model.errors import Kind
from lanewise.results.records import STRENGTH, Case, Execution, MachineCode, Status


class Change(StrEnum):
    """The ways in which a case's new result can relate to its old one."""

    NEW_FAILURE = "new failure"
    DRIFT = "drift"
    CHANGED_KIND = "changed kind"
    GROWN_FAILURE = "grown failure"
    NEW_FLAKE = "new flake"
    LOST_COVERAGE = "lost coverage"
    NOT_JUDGED = "not judged"  # an error on a simulator, which is neither the compiler's fault nor a pass
    WAIVED = "waived"
    STILL_FAILING = "still failing"
    NOT_RETESTED = "not retested"  # it failed, and now there is no telling
    FIXED = "fixed"
    GAINED_COVERAGE = "gained coverage"
    UNCHANGED = "unchanged"


BLOCKING = frozenset(
    {
        Change.NEW_FAILURE,
        Change.DRIFT,
        Change.CHANGED_KIND,
        Change.GROWN_FAILURE,
        Change.NEW_FLAKE,
        Change.LOST_COVERAGE,
        Change.NOT_JUDGED,
    }
)
FAILING = frozenset({Status.FAIL, Status.FLAKY, Status.KNOWN})

_OF_VALUES = (Kind.MISMATCH, Kind.DRIFT, Kind.UNWRITTEN)  # whose messages are the same from run to run
_WORST_FIRST = (Status.FAIL, Status.FLAKY, Status.KNOWN, Status.SKIP, Status.PASS)

Varies = Callable[[Case, Case], bool]  # whether an old and a new failure are a known issue whose wrong values vary


class Finding(NamedTuple):
    """A case's old and new results, and how they differ."""

    change: Change
    old: Case | None
    new: Case | None
    note: str = ""

    @property
    def case(self) -> Case:
        case = self.new or self.old
        assert case
        return case


def judge_all(old: Sequence[Case], new: Sequence[Case], varies: Varies = lambda old, new: False) -> Finding:
    """For one id and target, which has a result from each device of that target."""
    if len(old) == len(new) == 1 and _is_plainly_unchanged(old[0], new[0]):  # as nearly all of perhaps 500,000 are
        return Finding(Change.UNCHANGED, old[0], new[0])
    finding = _by_outcome(old, new)
    if finding.change is Change.CHANGED_KIND and len(new) == 1 and finding.old and varies(finding.old, finding.case):
        return finding._replace(change=Change.STILL_FAILING)
    if finding.change in BLOCKING or not any(case.kind for case in new):
        return finding
    return min(_grown(old, new, varies), key=lambda grown: grown.case.device, default=finding)


def _is_plainly_unchanged(old: Case, new: Case) -> bool:
    alike = old.status is new.status and old.execution is new.execution and old.machine_code == new.machine_code
    return alike and new.status not in FAILING and not (old.kind or new.kind)


def _grown(old: Sequence[Case], new: Sequence[Case], varies: Varies) -> Iterator[Finding]:
    for case in new:
        if case.status not in FAILING or _has_users_waiver(case) or not (before := counterparts(old, case)):
            continue
        if all(growth(each, case) and not varies(each, case) for each in before):
            worst = max(before, key=lambda each: (each.wrong or 0, each.device))
            xfail = "; it is marked xfail, but only a waiver can accept a failure that has grown" * waived_by_user(case)
            yield Finding(Change.GROWN_FAILURE, worst, case, f"{growth(worst, case)}{xfail}")


def _by_outcome(old: Sequence[Case], new: Sequence[Case]) -> Finding:
    before = _worst(old)
    if len(new) > 1:
        # One card's old failure must not hide what is new on another.
        seen = {_outcome(case) for case in old}
        news = [case for case in new if _outcome(case) not in seen and judge(before, case).change in BLOCKING]
        new = news or new
    return judge(before, _worst(new))


def judge(old: Case | None, new: Case | None) -> Finding:
    """Classify the change from one result to another. None stands for a case that the run lacks."""
    ran = old if old and old.status is not Status.SKIP and not _unjudged(old) else None
    if new and _unjudged(new) and not _has_users_waiver(new):
        change, note = Change.NOT_JUDGED, "an error on the simulator says nothing about the compiler"
    elif new and new.status in FAILING:
        change, note = _failure(ran, new)
    elif ran and (loss := _loss(ran, new)):
        change, note = Change.LOST_COVERAGE if ran.status is Status.PASS else Change.NOT_RETESTED, loss
    elif ran and ran.status in FAILING:
        change, note = Change.FIXED, "it was flaky, so one pass does not prove a fix" * (ran.status is Status.FLAKY)
    elif new and new.status is Status.PASS and (not ran or STRENGTH[new.execution] > STRENGTH[ran.execution]):
        change, note = Change.GAINED_COVERAGE, ""
    else:
        change, note = Change.UNCHANGED, ""
    return Finding(change, old, new, note)


def waived_by_user(case: Case) -> bool:
    """Whether the failure was accepted by the user's own waiver or xfail, and not by a shipped known issue."""
    return case.status is Status.KNOWN and case.waived_by("user")


def _unjudged(case: Case) -> bool:
    return case.on_simulator and case.kind is Kind.ERROR


def _has_users_waiver(case: Case) -> bool:
    """An xfail names no kind and no compiler, so it vouches only for what happened before."""
    return waived_by_user(case) and "kind" in (case.waiver or {})


def _failure(old: Case | None, new: Case) -> tuple[Change, str]:
    failed = old if old and old.status in FAILING else None
    if _has_users_waiver(new) or (waived_by_user(new) and (not old or old.kind is new.kind)):
        return Change.WAIVED, ""
    if failed and failed.kind is not new.kind:
        return Change.CHANGED_KIND, f"was {failed.kind}"
    if new.status is Status.FLAKY and not (failed and failed.status is Status.FLAKY):
        return Change.NEW_FLAKE, "it used to fail every time" if failed else ""
    if failed and failed.status is Status.FLAKY and new.status is not Status.FLAKY:
        return Change.NEW_FAILURE, "it was only flaky"
    if failed:
        return Change.STILL_FAILING, _since(failed, new)
    change = Change.DRIFT if new.kind is Kind.DRIFT else Change.NEW_FAILURE
    if waived_by_user(new):
        return change, "it is marked xfail, but it passed before; add a waiver to accept it"
    if new.status is Status.KNOWN:
        return change, "a known bug; add your own waiver to accept it"
    return change, "" if old else "it did not run before"


def _since(old: Case, new: Case) -> str:
    if waived_by_user(old) and new.status is not Status.KNOWN:
        return "its waiver no longer applies"
    return "its message has changed" * (new.kind in _OF_VALUES and old.detail != new.detail)


def _loss(old: Case, new: Case | None) -> str | None:
    """How `new`, which did not fail, shows less than `old` did."""
    if new is None:
        return "now absent"
    if new.status is Status.SKIP:
        return f"now skipped: {new.reason}"
    if STRENGTH[new.execution] < STRENGTH[old.execution]:
        return f"was {old.execution}, now {new.execution or 'launches nothing'}"
    if new.execution is Execution.COMPILED and _found(old) and not _found(new):
        return "its instruction is no longer found in the machine code"
    return None


def _found(case: Case) -> bool:
    return case.machine_code_tag == MachineCode.FOUND


def _outcome(case: Case) -> tuple[object, ...]:
    return case.status, case.kind, case.execution, waived_by_user(case)


def _worst(cases: Sequence[Case]) -> Case | None:
    if len(cases) == 1:
        return cases[0]
    return min(cases, key=_badness, default=None)


def _badness(case: Case) -> tuple[object, ...]:
    # The kind settles ties, so that the order of a file's lines never matters.
    return _WORST_FIRST.index(case.status), waived_by_user(case), STRENGTH[case.execution], case.kind or ""
