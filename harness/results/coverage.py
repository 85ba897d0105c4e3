"""What a run shows of each instruction family of its targets. docs/suites.md gives the rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from lanewise.isa.families import Family, InstructionSet
from lanewise.isa.targets import arch_of, instruction_set
from lanewise.model.errors import Kind
from lanewise.results.built_in_families import built_in_families
from lanewise.results.records import Case, Execution, Status

_GAPS_NAMED = 4
_NO_TABLE = "Lanewise has no table of its instructions"
_NO_INSTRUCTION_SET = "it is a CPU device, with no GPU's instruction set"
_NO_RECORD = (
    "no case records its instructions; this happens with a compiler that has no disassembler or is inside a driver, "
    "prebuilt binaries, kernels that do not compile, or results of an earlier Lanewise"
)


class State(StrEnum):
    """Of one family on one target."""

    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not_run"
    NO_CASE = "no_case"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Ending(StrEnum):
    """What a case says of the families that it holds."""

    PASS = "pass"
    FAIL = "fail"
    KNOWN = "known"
    ERROR = "error"  # a fault of the test, the machine or the simulator, which says nothing of any instruction


@dataclass(frozen=True)
class FamilyCoverage:
    """One family, and the run's cases that hold it."""

    family: Family
    state: State
    counts: Counter[Ending]
    execution: Execution | None  # the strongest among the cases that decide its state

    @property
    def label(self) -> str:
        return self.state.words + f" ({self.execution})" * bool(self.execution)

    @property
    def counts_in_words(self) -> str:
        return ", ".join(f"{self.counts[ending]:,} {ending}" for ending in Ending if self.counts[ending])


@dataclass(frozen=True)
class Coverage:
    """Of one target. It has no families if `unknown` says why."""

    target: str
    isa: InstructionSet | None
    families: tuple[FamilyCoverage, ...] = ()
    unknown: str | None = None
    unread: int = 0  # cases that built a kernel, but do not record its instructions
    unread_failures: int = 0

    @cached_property
    def counted(self) -> list[FamilyCoverage]:
        """Without those for textures, surfaces and graphics."""
        return [each for each in self.families if not each.family.apart]

    @cached_property
    def sections(self) -> dict[str, list[FamilyCoverage]]:
        sections = defaultdict(list)
        for each in self.families:
            sections[each.family.section].append(each)
        return dict(sections)

    @property
    def suspects(self) -> list[FamilyCoverage]:
        """The failed families, by the share of their cases that fail. One that is in every kernel comes last."""
        failed = (each for each in self.families if each.state is State.FAILED)
        return sorted(failed, key=lambda each: each.counts[Ending.PASS] / each.counts.total())

    @property
    def gaps(self) -> list[str]:
        """Whole sections that have no case: those that the table calls notable, and then the largest."""
        empty = [
            title
            for title, members in self.sections.items()
            if all(each.state is State.NO_CASE and not each.family.apart for each in members)
        ]
        notable = [title for title in (self.isa.notable if self.isa else ()) if title in empty]
        return list(dict.fromkeys([*notable, *sorted(empty, key=lambda title: -len(self.sections[title]))]))

    @property
    def headline(self) -> str:
        """One line, without the target."""
        if not self.isa or self.unknown:
            return f"unknown: {self.unknown}"
        states, total = Counter(each.state for each in self.counted), len(self.counted)
        ran = Counter(each.execution for each in self.counted if each.state is State.PASSED)
        how = ", ".join(f"{ran[each]} " * (len(ran) > 1) + each for each in reversed(Execution) if ran[each])
        passed = f"{states[State.PASSED]} of {total} families of {self.isa.document} passed" + f" ({how})" * bool(how)
        rest = (f"{states[state]} {state.words}" for state in State if states[state] and state is not State.PASSED)
        gaps = f", including all of: {'; '.join(self.gaps[:_GAPS_NAMED])}" * bool(self.gaps)
        return ", ".join([passed, *rest]) + gaps

    @property
    def notes(self) -> list[str]:
        """What a reader of the table must also know."""
        notes = []
        if apart := [each for each in self.families if each.family.apart]:
            passed = sum(each.state is State.PASSED for each in apart)
            titles = " and ".join(dict.fromkeys(each.family.section for each in apart))
            notes.append(f"Counted apart: {len(apart)} {titles} families, of which {passed} passed.")
        if self.unread:
            notes.append(self.unread_note)
        if self.suspects:
            notes.append(
                "A failed case counts as a failure of every family in its kernel, even if only one is at fault."
            )
        return notes

    @property
    def unread_note(self) -> str:
        return (
            "Cases that are in no family, because their instructions are unknown: "
            f"{self.unread:,}, of which {self.unread_failures:,} failed."
        )


class _TargetTally:
    def __init__(self) -> None:
        self.holders: dict[tuple[Ending, Execution], Counter[str]] = defaultdict(Counter)
        self.unread: Counter[Ending] = Counter()


class CoverageTally:
    """Counts the cases by family, and keeps none."""

    def __init__(self, targets: Iterable[str] = ()) -> None:
        self._targets = defaultdict(_TargetTally, {target: _TargetTally() for target in targets})

    def add(self, case: Case) -> None:
        tally = self._targets[case.target]
        if case.status is Status.SKIP or not case.execution:
            return
        if case.covers:
            tally.holders[_ending(case), case.execution].update(case.covers)
        else:
            tally.unread[_ending(case)] += 1

    def coverages(self) -> list[Coverage]:
        return [_coverage(target, tally) for target, tally in sorted(self._targets.items())]


def coverage_of(cases: Iterable[Case], targets: Iterable[str] = ()) -> list[Coverage]:
    """For each target of `cases`, and each of `targets`."""
    tally = CoverageTally(targets)
    for case in cases:
        tally.add(case)
    return tally.coverages()


def _ending(case: Case) -> Ending:
    if case.status is Status.PASS:
        return Ending.PASS
    return Ending.ERROR if case.kind is Kind.ERROR else Ending.KNOWN if case.status is Status.KNOWN else Ending.FAIL


def _coverage(target: str, tally: _TargetTally) -> Coverage:
    arch = arch_of(target)
    isa, built_in = instruction_set(arch), built_in_families().get(arch)
    if not isa or built_in is None:
        on_cpu = target.startswith("host/") or arch == "cpu"
        return Coverage(target, None, unknown=_NO_INSTRUCTION_SET if on_cpu else _NO_TABLE)
    if tally.unread and not tally.holders:
        return Coverage(target, isa, unknown=_NO_RECORD)
    families = tuple(_family(family, tally, has_cases=family.name in built_in) for family in isa.families)
    return Coverage(target, isa, families, None, tally.unread.total(), tally.unread.total() - tally.unread[Ending.PASS])


def _family(family: Family, tally: _TargetTally, *, has_cases: bool) -> FamilyCoverage:
    if family.aborts:  # it is in a kernel only as an assertion that must not fail, so no case tests it
        return FamilyCoverage(family, State.NO_CASE, Counter(), None)
    held = {key: count for key, holders in tally.holders.items() if (count := holders[family.name])}
    counts: Counter[Ending] = Counter()
    for (ending, _), count in held.items():
        counts[ending] += count
    # A known issue is no pass, but it does not undo one either, as it does not undo the run's verdict.
    for ending, state in ((Ending.FAIL, State.FAILED), (Ending.PASS, State.PASSED), (Ending.KNOWN, State.FAILED)):
        if counts[ending]:
            strongest = next(execution for execution in reversed(Execution) if (ending, execution) in held)
            return FamilyCoverage(family, state, counts, strongest)
    return FamilyCoverage(family, State.NOT_RUN if has_cases or counts else State.NO_CASE, counts, None)
