"""A failure of the fuzzer, with the results of its triage."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from lanewise.commands.fuzzing.evidence import Evidence
from lanewise.commands.fuzzing.schedule import DEFAULT
from lanewise.kernels.fuzz.program import Program
from lanewise.kernels.fuzz.text import as_text
from lanewise.results.records import Case
from lanewise.results.steps import OPTIMISER_OFF

ON_THE_HOST = "host_ubsan"
AT_LEVEL = "at_level_"  # before a level's name: a step for programs that are wrong at O0


@dataclass(frozen=True)
class Finding:
    """A failure, with what triage has learnt of it."""

    case: Case
    group: str | None = None  # once its cause is known: the same for programs that share it
    text: str = ""  # of the reduced program, unless it is a duplicate that was not reduced
    statements: int = 0
    level: str = DEFAULT
    pattern: str | None = None  # by which to spot its duplicates
    known: str | None = None  # the bug of this compiler whose pattern it holds
    resembles: str | None = None  # or else, that of another release or target
    evidence: Evidence = field(default_factory=Evidence)

    def outcome(self, step: str) -> str | None:
        """Of a step of triage, if it has that step."""
        return (self.case.triage or {}).get(step)

    @property
    def right_at(self) -> str | None:
        """For a program that is wrong at O0, a level that gets it right."""
        return right_at(self.case.triage or {})

    @property
    def is_suspect(self) -> bool:
        """Whether Lanewise itself may be wrong, because the program also fails on a host device."""
        return self.outcome(ON_THE_HOST) == "fails"

    @property
    def verdict(self) -> str:
        """A disagreement is Lanewise's own fault until something shows otherwise."""
        where = f" in the {self.case.stage}" * bool(self.case.stage) + " (simulated)" * self.case.on_simulator
        if self.is_suspect:
            return "perhaps a fault of Lanewise, since it fails on the host device too"
        if self.right_at:
            return f"a compiler bug{where}: wrong at O0, but right at the level {self.right_at}"
        if self.outcome(OPTIMISER_OFF) == "passes":
            return f"a compiler bug{where}: right with the optimiser off"
        why = ", since it is wrong with the optimiser off too" * (self.outcome(OPTIMISER_OFF) == "fails")
        return f"not settled{why}: replay it with another release"


def showing(case: Case, program: Program, heading: str) -> Case:
    """With the program's text after its detail."""
    lines = "".join(f"\n  {line}" for line in as_text(program).splitlines())
    return replace(case, detail=f"{case.detail}\n{heading}:{lines}")


def right_at(steps: Mapping[str, str]) -> str | None:
    """The first optimisation level at which these steps of triage passed."""
    passed = (step for step in steps if step.startswith(AT_LEVEL) and steps[step] == "passes")
    return next((step.removeprefix(AT_LEVEL) for step in passed), None)
