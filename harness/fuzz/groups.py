"""Findings with their duplicates. Each group is written as a test that can be dropped into the regress suite."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lanewise.capabilities import Capabilities
from lanewise.fuzz.findings import FINDINGS, ON_THE_HOST, Finding
from lanewise.results.records import Case
from lanewise.results.steps import OPTIMISER_OFF

_TEST = '''"""A program that `lanewise fuzz` found and reduced."""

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
    steps: dict[str, str]  # of the first, which was confirmed in full
    shortest: Finding
    count: int = 0

    @property
    def verdict(self) -> str:
        """A disagreement is Lanewise's own fault until something shows otherwise."""
        if self.steps.get(ON_THE_HOST) == "fails":
            return "perhaps a fault of Lanewise, since it fails on the host device too"
        if self.steps[OPTIMISER_OFF] == "passes":
            return "a compiler bug: right with the optimiser off"
        return "not settled: replay it with another release"


class Groups:
    def __init__(self, out: Path, device: Capabilities) -> None:
        self._out, self._device = out, device
        self._groups: dict[str, _Group] = {}

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self._groups)

    def file(self, finding: Finding, seed: str) -> Case:
        """Returns its result, which names its group's test if it has been reduced."""
        if not (name := finding.group):
            return finding.case
        group = self._groups.setdefault(name, _Group(finding.case.triage or {}, finding))
        group.count += 1
        if group.count == 1 or finding.text.count("=") < group.shortest.text.count("="):
            group.shortest = finding
            (self._out / FINDINGS).mkdir(exist_ok=True)
            (self._out / _test_of(name)).write_text(self._as_test(name, finding, seed), encoding="utf-8")
        return replace(finding.case, finding=_test_of(name))

    def lines(self) -> Iterator[str]:
        for name, group in self._groups.items():
            yield f"\nfinding, in {group.count} of the programs: {group.verdict}"
            yield textwrap.indent(group.shortest.text, "    ")
            yield f"  test: {self._out / _test_of(name)}"
            if replay := group.shortest.case.replay:
                yield f"  replay: {self._out / replay}"

    def _as_test(self, name: str, finding: Finding, seed: str) -> str:
        device = self._device
        compiler = f"{device.compiler.name} {device.compiler.version}" if device.compiler else "its compiler"
        story = f"A {finding.case.kind} with {compiler} on {device.target}; {self._groups[name].verdict}."
        return _TEST.format(
            story="\n".join(f"# {line}" for line in textwrap.wrap(story, 116)),
            program=textwrap.indent(finding.text, "    "),
            name=name,
            seed=seed,
        )


def _test_of(group: str) -> str:
    return f"{FINDINGS}/test_{group}.py"
