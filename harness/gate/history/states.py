"""A case's result in one run, reduced to what a history tells apart."""

from dataclasses import dataclass
from functools import cache, cached_property

from lanewise.model.capabilities import ON_SIMULATOR
from lanewise.model.errors import Kind
from lanewise.results.brief import BriefCase
from lanewise.results.records import NOT_PACKED, Execution, Status

Stages = tuple[tuple[str, str], ...]  # each one's name and version in words, and its hash


@dataclass(frozen=True, eq=False)
class State:
    """There is one object for each value, since a year of runs has millions of results."""

    label: str
    status: Status  # `skip` for all that says nothing about the compiler
    execution: Execution | None = None
    stages: Stages | None = None  # where the device's own compiler did not build the case

    @cached_property
    def judged(self) -> bool:
        return self.status is not Status.SKIP

    @cached_property
    def bad(self) -> bool:
        return self.judged and self.status is not Status.PASS


SKIP, ABSENT, NOT_JUDGED = (State(label, Status.SKIP) for label in ("skip", "absent", "not judged"))


def state_of(case: BriefCase) -> State:
    """The state that a result stands for."""
    if not case.kind and case.stages is None:  # as nearly all are
        return _state(case.status, None, case.execution, None, None)
    if case.kind is Kind.ERROR and (
        case.unpacked or NOT_PACKED in (case.detail or "") or case.target.endswith(ON_SIMULATOR)
    ):
        return NOT_JUDGED
    stages = None if case.stages is None else tuple(map(_stage, case.stages))
    return _state(case.status, case.kind, case.execution, case.waiver.get("origin") if case.waiver else None, stages)


def _stage(stage: dict[str, str]) -> tuple[str, str]:
    return f"{stage.get('name')} {stage.get('version', '')}".strip(), stage.get("sha256", "")


@cache
def _state(
    status: Status, kind: Kind | None, execution: Execution | None, waiver: str | None, stages: Stages | None
) -> State:
    if status is Status.SKIP:
        return SKIP
    if status is Status.PASS:
        label = "pass" if execution is Execution.NATIVE else f"pass ({execution or 'no kernel'})"
    else:
        prefix = {Status.FLAKY: "flaky ", Status.KNOWN: "waived " if waiver == "user" else "known "}.get(status, "")
        label = prefix + (f"{kind} failure" if kind in (Kind.COMPILE, Kind.LAUNCH) else kind or "failure")
    return State(label, status, execution, stages)
