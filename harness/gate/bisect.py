"""The matrix of case by release, and where each case went bad and was fixed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from lanewise.gate.same_compiler import same_everywhere, untested_toolchain
from lanewise.model import plain
from lanewise.model.errors import ExitCode, Kind
from lanewise.results.caveats import caveats
from lanewise.results.reader import Run
from lanewise.results.records import Case, Status
from lanewise.results.summary import table

_NAMED = 10  # of the cases that share a history
_PASS, _SKIP, _NO_RESULT = "pass", "skip", "-"
_NO_EVIDENCE = (_SKIP, _NO_RESULT, Kind.ERROR)


@dataclass(frozen=True)
class Column:
    """One release of a bisection, and its run."""

    given: str
    run: Run | None  # None if it did not finish
    exit_code: int
    is_assembler: bool = False  # whether the release is one of --assembler

    @property
    def label(self) -> str:
        compilers = self.run.compilers.values() if self.run else ()
        versions = {(each.last_stage if self.is_assembler else each).version for each in compilers}
        return versions.pop() if len(versions) == 1 else self.given


def history(cells: Sequence[str], labels: Sequence[str]) -> str:
    """A release that skipped the case, or could not run it, is evidence neither way."""
    events = []
    before: tuple[bool, str] | None = None
    gap = just_changed = False
    for cell, label in zip(cells, labels, strict=True):
        if cell in _NO_EVIDENCE:
            gap = True
            continue
        bad = cell != _PASS
        just_changed = before is None or before[0] != bad
        if before is None and bad:
            events.append(f"already bad in {label}")
        elif before and before[0] != bad:
            when = f"after {before[1]}, by {label}" if gap else f"in {label}"
            events.append(f"{'went bad' if bad else 'fixed'} {when}")
        before, gap = (bad, label), False
    if before and before[0] and not just_changed:
        events.append(f"still bad in {before[1]}")
    return "; ".join(events) or "no release gave a wrong result, but not all could run it"


def lines(columns: Sequence[Column]) -> Iterator[str]:
    """For a terminal: control characters are spelt out."""
    return map(plain.line, _lines(columns))


def _lines(columns: Sequence[Column]) -> Iterator[str]:
    labels = [column.label for column in columns]
    if len(set(labels)) < len(labels):
        labels = [f"{number}:{label}" for number, label in enumerate(labels, 1)]
    rows = _rows(columns)
    histories: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, cells in rows.items():
        if set(cells) - {_PASS, _SKIP, _NO_RESULT}:
            histories[tuple(cells)].append(name)
    for shared, names in histories.items():
        body = [[*shared, name] for name in names[:_NAMED]]
        yield history(shared, labels)
        yield from (f"  {line}" for line in table([[*labels, "case"], *body], text_columns=len(labels) + 1))
        if len(names) > _NAMED:
            yield f"  and {len(names) - _NAMED} more with the same history"
        yield ""
    erring = sum(len(names) for shared, names in histories.items() if set(shared) <= {_PASS, *_NO_EVIDENCE})
    yield f"{sum(map(len, histories.values())) - erring} of {len(rows)} cases fail under some release"
    if erring:
        yield f"{erring} end in an error, which says nothing about any release"
    devices = [device for column in columns if column.run for device in column.run.devices]
    if any(device.get("simulated") or device.get("dry_run") for device in devices):
        yield from caveats(devices)
    yield from (f"warning: {warning}" for warning in _warnings(columns))
    yield from (f"NOT COMPARABLE: {why}" for why in _untested_toolchains(columns))


def exit_code(columns: Sequence[Column]) -> int:
    """How `lanewise bisect` exits, given the runs of all its releases."""
    if any(not column.run and column.exit_code != ExitCode.MISSING for column in columns):
        return ExitCode.INCOMPLETE
    if any(case.kind for column in columns if column.run for case in column.run.cases):
        return ExitCode.FAILED
    if any(_untested_toolchains(columns)):  # a pass says nothing of the release that was not loaded
        return ExitCode.NOT_COMPARABLE
    return next((column.exit_code for column in columns if column.exit_code), ExitCode.ACCEPTED)


def _untested_toolchains(columns: Sequence[Column]) -> Iterator[str]:
    runs = [column.run for column in columns if column.run]
    return filter(None, (untested_toolchain(one, other) for one, other in combinations(runs, 2)))


def _rows(columns: Sequence[Column]) -> dict[str, list[str]]:
    runs = {number: column.run for number, column in enumerate(columns) if column.run}
    several = len({device["name"] for run in runs.values() for device in run.devices}) > 1
    rows: dict[str, list[str]] = defaultdict(lambda: [_NO_RESULT] * len(columns))
    for number, run in runs.items():
        for case in run.cases:
            rows[f"{case.id} on {case.device}" if several else case.id][number] = _cell(case)
    return dict(sorted(rows.items()))


def _cell(case: Case) -> str:
    """A known issue shows as what it is: this is how its range is found."""
    return str(case.kind if case.kind and case.status is not Status.FLAKY else case.status)


def _warnings(columns: Sequence[Column]) -> Iterator[str]:
    for number, column in enumerate(columns):
        if not column.run:
            yield f"{column.given} did not finish (exit code {column.exit_code}), so it has no results"
        elif twins := [each for each in columns[:number] if each.run and same_everywhere(each.run, column.run)]:
            yield f"{twins[0].given} and {column.given} are the same compiler"
