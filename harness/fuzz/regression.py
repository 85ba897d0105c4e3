"""A finding as a test that can be dropped into the regress suite."""

import textwrap

from lanewise.capabilities import Capabilities
from lanewise.kernels.fuzz.program import Program
from lanewise.kernels.fuzz.text import as_text
from lanewise.results.records import Case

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
    case.kernel.check(device, {seed!r})
'''


def regression_test(name: str, program: Program, seed: str, case: Case, device: Capabilities) -> str:
    compiler = f"{device.compiler.name} {device.compiler.version}" if device.compiler else "its compiler"
    steps = "; ".join(f"{step.replace('_', ' ')}: {outcome}" for step, outcome in (case.triage or {}).items())
    story = textwrap.wrap(f"{case.kind} with {compiler} on {device.target}. Triage: {steps}.", 116)
    return _TEST.format(
        story="\n".join(f"# {line}" for line in story),
        program=textwrap.indent(as_text(program), "    "),
        name=name,
        seed=seed,
    )
