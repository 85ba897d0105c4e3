"""The named examples of kernels/fuzz/known.toml, each at the level where it fails and with the optimiser off.

Those in PTX are an asm block in a CUDA kernel. Their inputs are the same whatever the seed.
"""

from lanewise.build.batches import BATCH_COST
from lanewise.cases import cases
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.known import known_bugs
from lanewise.model.errors import Kind

EXAMPLES = {each.name: (bug, each) for bug in known_bugs() for each in bug.examples if each.name}


def kernel(example, level):
    """One that may not compile has a module to itself."""
    bug, shown = EXAMPLES[example]
    program, cost = shown.program, BATCH_COST if Kind.COMPILE in bug.kinds else 1
    return ProgramKernel(program, "cuda" if program.is_ptx else None, cost=cost).at(level)


@cases(
    kernel,
    points=[{"example": name, "level": level} for name, (_, each) in EXAMPLES.items() for level in (each.level, "off")],
)
def test_example(device, case):
    """So many threads are sure to meet the one edge value that some of these need."""
    case.kernel.check(device, case.example, groups=64)
