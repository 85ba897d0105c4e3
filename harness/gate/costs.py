"""How costs have changed between two runs, and whether they keep to a budget. Pure functions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lanewise.model.artifact import COMPILE_SECONDS, COSTS, Cost
from lanewise.results.budget import Budget
from lanewise.results.reader import Run
from lanewise.results.records import Case

LARGEST = 10  # of each cost's changes that keep to the budget


class CostChange(NamedTuple):
    """One cost of one case; or with no `id`, of the whole run."""

    id: str | None
    target: str | None
    cost: str
    old: float
    new: float
    over_budget: bool


@dataclass(frozen=True)
class Costs:
    """What a diff says of them."""

    changes: list[CostChange] = field(default_factory=list)  # all that are over budget, and the largest others
    budget: dict[str, str] = field(default_factory=dict)  # by cost: "met", "exceeded" or "unchecked"
    reasons: list[str] = field(default_factory=list)  # against NEW
    warnings: list[str] = field(default_factory=list)


def compare_costs(old: Run, new: Run, budget: Budget) -> Costs:
    """Cases are paired by id and target. A case that either run did not build has no cost to compare."""
    found, checked, unchecked = defaultdict(list), Counter[str](), Counter[str]()
    known = Counter[frozenset[str]]()  # cases, by the costs that both runs have; a run may have 500,000
    for (case_id, target), before, after in _pairs(old.cases, new.cases):
        known[both := frozenset(before).intersection(after)] += 1
        for cost in both.intersection(COSTS) if before != after else ():
            if before[cost] != after[cost]:
                over = cost in budget and not budget[cost].allows(before[cost], after[cost])
                found[cost].append(CostChange(case_id, target, cost, before[cost], after[cost], over))
    for both, count in known.items():
        for cost in COSTS:
            (checked if cost in both else unchecked)[cost] += count
    if not (no_time := _why_no_time(old, new)):
        was, now = (round(run.compile_time.total, 3) for run in (old, new) if run.compile_time)
        over = COMPILE_SECONDS in budget and not budget[COMPILE_SECONDS].allows(was, now)
        found[COMPILE_SECONDS].append(CostChange(None, None, COMPILE_SECONDS, was, now, over))
        checked[COMPILE_SECONDS] += 1

    costs = Costs()
    for cost in (*COSTS, COMPILE_SECONDS):
        changes = sorted(found[cost], key=_gravest_first)
        exceeding = sum(change.over_budget for change in changes)
        costs.changes.extend(changes[: max(exceeding, LARGEST)])
        if cost not in budget:
            continue
        costs.budget[cost] = "exceeded" if exceeding else "unchecked" if unchecked[cost] or not checked[cost] else "met"
        if exceeding:
            costs.reasons.append(f"exceeds the budget of {budget[cost]} for {cost}{_example(changes[0], exceeding)}")
        if unchecked[cost] or not checked[cost]:
            why = no_time if cost == COMPILE_SECONDS else _lacking(unchecked[cost], checked[cost])
            costs.warnings.append(f"the budget for {cost} is unchecked: {why}")
    costs.changes.sort(key=lambda change: not change.over_budget)
    return costs


def _pairs(old: Iterable[Case], new: Iterable[Case]) -> Iterator[tuple[tuple[str, str], Cost, Cost]]:
    before = _by_case(old)
    for key, after in _by_case(new).items():
        if case := before.get(key):
            yield (key, case.cost or {}, after.cost or {}) if _got_as_far(case, after) else (key, {}, {})


def _got_as_far(old: Case, new: Case) -> bool:
    """A test ends at its first failure, and its cost then lacks the kernels that it would have launched later."""
    return old.kind is new.kind and (old.kind is None or old.compared == new.compared)


def _by_case(cases: Iterable[Case]) -> dict[tuple[str, str], Case]:
    """The devices of one target share their modules, so one speaks for all: one on which it passed, if there is any."""
    found: dict[tuple[str, str], Case] = {}
    for case in filter(lambda case: case.execution, cases):
        if (key := (case.id, case.target)) not in found or found[key].kind:
            found[key] = case
    return found


def _why_no_time(old: Run, new: Run) -> str | None:
    for name, run in (("OLD", old), ("NEW", new)):
        if not run.compile_time:
            return f"{name} records no compile time"
        if not run.compile_time.cold:
            return (
                f"{name} took {run.compile_time.reused} modules from the cache; rerun it with an empty LANEWISE_CACHE"
            )
    return None


def _gravest_first(change: CostChange) -> tuple[object, ...]:
    return not change.over_budget, -abs(change.new - change.old), change.id, change.target


def _example(worst: CostChange, count: int) -> str:
    where = f" in {count} case{'s' * (count > 1)}, by the most in {worst.id} on {worst.target}" if worst.id else ""
    return f"{where}: from {worst.old} to {worst.new}"


def _lacking(unchecked: int, checked: int) -> str:
    total = unchecked + checked
    return (
        f"{unchecked} of {total} cases lack that cost in OLD or NEW, or fail in only one"
        if total
        else "no case was built in both runs"
    )
