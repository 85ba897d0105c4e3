"""Findings with their duplicates. Each group is written as a test that can be dropped into the regress suite."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from lanewise.commands.fuzzing.findings import Finding
from lanewise.commands.fuzzing.regression_text import regression_test
from lanewise.kernels.fuzz.known import Bug, known_bugs
from lanewise.model.capabilities import Capabilities
from lanewise.results.disk import writing
from lanewise.results.folder import FINDINGS, INDEX
from lanewise.results.records import Case

_SHOWN_WHOLE = 30  # new groups; the others get a line
_REDUCED_FIRST = 2  # failures of a group, before any is taken for its duplicate


@dataclass
class _Group:
    name: str
    shown: Finding  # its shortest, unless one casts doubt on Lanewise itself
    levels: Counter[str] = field(default_factory=Counter)  # of its failures
    reduced: int = 0
    patterns: dict[str, bool] = field(default_factory=dict)  # whether each has been handed out
    no_test: str | None = None  # why

    @property
    def count(self) -> int:
        return self.levels.total()


class Groups:
    """It keeps one finding of each group, and counts of the rest."""

    def __init__(self, out: Path, device: Capabilities) -> None:
        self._out, self._device = out, device
        self._groups: dict[str, _Group] = {}
        self.patterns: list[tuple[str, str]] = []  # each with its group's name first. It only grows.
        self._known_handed_out: set[str] = set()
        self.new = 0  # how many groups are no known bug's
        self.ungrouped = 0  # failures

    def __len__(self) -> int:
        return len(self._groups)

    @property
    def shortest(self) -> dict[str, int]:
        """By group, how many statements a finding has to beat."""
        return {name: group.shown.statements for name, group in self._groups.items()}

    def file(self, finding: Finding, seed: str) -> Case:
        """Returns its result, which names its group's test if it has a group."""
        if not (name := finding.group):
            self.ungrouped += 1
            return finding.case
        self.new += name not in self._groups and not finding.known
        group = self._groups.setdefault(name, _Group(name, finding))
        group.levels[finding.level] += 1
        if finding.text:
            self._add_reduced(group, finding, seed)
        case = replace(finding.case, likely_cause=_summary_of(group.shown.known))
        if group.no_test:
            return replace(case, detail=f"{case.detail}\n{group.no_test}")
        return replace(case, finding=_test_of(name))

    def lines(self) -> Iterator[str]:
        """What is new comes first, and each known bug has a line. An empty line ends each section."""
        new = [group for group in self._in_order() if not group.shown.known]
        for group in new[:_SHOWN_WHOLE]:
            yield from (*self._whole(group), "")
        if more := new[_SHOWN_WHOLE:]:
            yield f"{len(more)} more new findings, by number of programs:"
            yield from (*(f"  {group.count:>6}  {self._out / _test_of(group.name)}" for group in more), "")
        known: Counter[str] = Counter()
        for group in self._groups.values():
            known.update({group.shown.known: group.count} if group.shown.known else {})
        if known:
            yield "known bugs, by number of programs:"
            yield from (*(f"  {count:>6}  {name}: {_summary_of(name)}" for name, count in known.most_common()), "")

    def write_index(self) -> None:
        """Every group, for a script to read. Raises CannotWrite."""
        if self._groups:
            index = {"format": 1, "target": self._device.target, "compiler": str(self._device.compiler)}
            index |= {"ungrouped": self.ungrouped, "groups": list(map(_indexed, self._in_order()))}
            with writing(path := self._out / INDEX):
                path.parent.mkdir(exist_ok=True)
                path.write_text(json.dumps(index, indent=1) + "\n", encoding="utf-8")

    def _add_reduced(self, group: _Group, finding: Finding, seed: str) -> None:
        group.reduced += 1
        group.shown = min(group.shown, finding, key=lambda each: (not each.is_suspect, each.statements))
        if group.shown is finding:
            group.no_test = self._write_test(group.name, finding, seed)
        if finding.pattern:
            group.patterns.setdefault(finding.pattern, False)
        if group.reduced >= _REDUCED_FIRST:
            self.patterns += [(group.name, text) for text, handed_out in group.patterns.items() if not handed_out]
            group.patterns = dict.fromkeys(group.patterns, True)
            # A known bug's own patterns cover its other widths and consumers too.
            if (bug := _bug_called(finding.known)) and bug.name not in self._known_handed_out:
                self._known_handed_out.add(bug.name)
                self.patterns += [(group.name, pattern.text) for pattern in bug.patterns]

    def _in_order(self) -> list[_Group]:
        return sorted(
            self._groups.values(),
            key=lambda group: (bool(group.shown.known), not group.shown.is_suspect, -group.count, group.name),
        )

    def _whole(self, group: _Group) -> Iterator[str]:
        finding = group.shown
        yield f"new finding, in {group.count} of the programs: {finding.verdict}"
        yield textwrap.indent(finding.text, "    ")
        yield from (f"  {line}" for line in finding.evidence.lines())
        others = sorted(set(group.levels) - {finding.level})
        yield f"  level: {finding.level}" + f", and for its duplicates {', '.join(others)}" * bool(others)
        if finding.resembles:
            yield f"  like {finding.resembles}, known in other releases or targets: {_summary_of(finding.resembles)}"
        yield f"  {group.no_test}" if group.no_test else f"  test: {self._out / _test_of(group.name)}"
        if replay := finding.case.replay:
            yield f"  replay: {self._out / replay}"

    def _write_test(self, name: str, finding: Finding, seed: str) -> str | None:
        """Returns why it could not."""
        path = self._out / _test_of(name)
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_text(regression_test(name, finding, seed, self._device), encoding="utf-8")
        except OSError as error:
            return f"no test: cannot write {path}: {error.strerror}"
        return None


def _indexed(group: _Group) -> dict[str, Any]:
    finding, case = group.shown, group.shown.case
    return {
        "group": group.name,
        "count": group.count,
        "reduced": group.reduced,
        "known": finding.known,
        "resembles": finding.resembles,
        "verdict": finding.verdict,
        "kind": case.kind,
        "stage": case.stage,
        "level": finding.level,
        "levels": group.levels,
        "statements": finding.statements,
        "program": finding.text,
        **asdict(finding.evidence),
        "patterns": list(group.patterns),
        "triage": case.triage,
        "test": None if group.no_test else _test_of(group.name),
        **{key: getattr(case, key) for key in ("replay", "id", "rerun")},
    }


def _bug_called(name: str | None) -> Bug | None:
    return next((bug for bug in known_bugs() if bug.name == name), None)


def _summary_of(name: str | None) -> str | None:
    return bug.summary if (bug := _bug_called(name)) else None


def _test_of(group: str) -> str:
    return f"{FINDINGS}/test_{group}.py"
