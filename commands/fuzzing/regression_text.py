"""Writes a finding as a test that can be copied into the regress suite."""

import textwrap

from lanewise.commands.fuzzing.findings import Finding
from lanewise.commands.fuzzing.schedule import DEFAULT
from lanewise.model.capabilities import Capabilities
from lanewise.results.folder import FINDING_OPENS

_TEST = '''{opening}

from lanewise.cases import cases
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.text import parse

{story}
PROGRAM = parse("""
{program}
""")


@cases(lambda level: ProgramKernel(PROGRAM).at(level), level={levels}, smoke=lambda case: False)
def test_{name}(device, case):
    case.kernel.check(device, "{seed}")
'''


def regression_test(name: str, finding: Finding, seed: str, device: Capabilities) -> str:
    """The text of the file. `name` is that of the finding's group."""
    compiler = str(device.compiler) if device.compiler else "its compiler"
    level = f" at {finding.level}" * (finding.level != DEFAULT)
    story = f"A {finding.case.kind} with {compiler}{level} on {device.target}; {finding.verdict}."
    levels = dict.fromkeys([DEFAULT, "off" if finding.level == "O0" else finding.level, "off"])
    return _TEST.format(
        opening=FINDING_OPENS,
        story="\n".join(f"# {line}" for line in textwrap.wrap(story, 116)),
        program=textwrap.indent(finding.text, "    "),
        levels=repr(tuple(levels)).replace("'", '"'),
        name=name,
        seed=seed,
    )
