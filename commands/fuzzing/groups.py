"""Findings with their duplicates. Each group is written as a test that can be dropped into the regress suite."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lanewise.commands.fuzzing.findings import ON_THE_HOST, Finding
from lanewise.model.capabilities import Capabilities
from lanewise.results.folder import FINDING_OPENS, FINDINGS
from lanewise.results.records import Case
from lanewise.results.steps import OPTIMISER_OFF

_TEST = '''{opening}

from lanewise.cases import cases
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.text import parse

{story}
PROGRAM = parse("""
{program}
""")


@cases(lambda level: ProgramKernel(PROGRAM).at(level), level=("default", "off"), smoke=lambda case: False)
def test_{name}(device, case):
    case.kernel.check(device, "{seed}")
'''


@dataclass
class _Group:
    shown: Finding  # its shortest, unless one casts doubt on Lanewise itself
    count: int = 0
    no_test: str | None = None  # why


class Groups:
    def __init__(self, out: Path, device: Capabilities) -> None:
        self._out, self._device = out, device
        self._groups: dict[str, _Group] = {}

    def __len__(self) -> int:
        return len(self._groups)

    @property
    def shortest(self) -> dict[str, int]:
        """By group, how many statements a finding has to beat."""
        return {name: group.shown.statements for name, group in self._groups.items()}

    def file(self, finding: Finding, seed: str) -> Case:
        """Returns its result, which names its group's test if it has been reduced."""
        if not (name := finding.group):
            return finding.case
        group = self._groups.setdefault(name, _Group(finding))
        group.count += 1
        group.shown = min(group.shown, finding, key=lambda each: (not _is_suspect(each), each.statements))
        if group.shown is finding:
            group.no_test = self._write_test(name, finding, seed)
        if group.no_test:
            return replace(finding.case, detail=f"{finding.case.detail}\n{group.no_test}")
        return replace(finding.case, finding=_test_of(name))

    def lines(self) -> Iterator[str]:
        for name, group in self._groups.items():
            yield f"\nfinding, in {group.count} of the programs: {_verdict(group.shown)}"
            yield textwrap.indent(group.shown.text, "    ")
            yield f"  {group.no_test}" if group.no_test else f"  test: {self._out / _test_of(name)}"
            if replay := group.shown.case.replay:
                yield f"  replay: {self._out / replay}"

    def _write_test(self, name: str, finding: Finding, seed: str) -> str | None:
        """Returns why it could not."""
        device, path = self._device, self._out / _test_of(name)
        compiler = str(device.compiler) if device.compiler else "its compiler"
        story = f"A {finding.case.kind} with {compiler} on {device.target}; {_verdict(finding)}."
        test = _TEST.format(
            opening=FINDING_OPENS,
            story="\n".join(f"# {line}" for line in textwrap.wrap(story, 116)),
            program=textwrap.indent(finding.text, "    "),
            name=name,
            seed=seed,
        )
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_text(test, encoding="utf-8")
        except OSError as error:
            return f"no test: cannot write {path}: {error.strerror}"
        return None


def _is_suspect(finding: Finding) -> bool:
    return finding.outcome(ON_THE_HOST) == "fails"


def _verdict(finding: Finding) -> str:
    """A disagreement is Lanewise's own fault until something shows otherwise."""
    if _is_suspect(finding):
        return "perhaps a fault of Lanewise, since it fails on the host device too"
    if finding.outcome(OPTIMISER_OFF) == "passes":
        where = f" in the {finding.case.stage}" * bool(finding.case.stage)
        return f"a compiler bug{where}: right with the optimiser off"
    return "not settled: replay it with another release"


def _test_of(group: str) -> str:
    return f"{FINDINGS}/test_{group}.py"
