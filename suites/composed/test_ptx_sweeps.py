"""PTX instructions as the assembler gets them: each form alone, and pairs in which one feeds another.

Operands are loaded, immediates or kernel parameters. Any two loaded operands get every pair of 31 edge values.

Not assumed: which NaN a result is; nor anything else that the PTX ISA leaves open, which the instructions' text hides.
"""

from lanewise.cases import cases
from lanewise.kernels.ptx_sweeps import catalogue


@cases(
    catalogue.alone,
    family=catalogue.FAMILIES,
    level=("default", "off"),
    smoke=lambda case: case.family.name == "bits.prmt" and case.level == "default",
)
def test_alone(device, case):
    case.kernel.check(device)


@cases(
    catalogue.pairs,
    consumer=catalogue.CONSUMERS,
    smoke=lambda case: case.consumer.name == "ptx.neg.f64",
    standard=lambda case: case.consumer in catalogue.REPRESENTATIVE,
)
def test_pairs(device, case):
    """The consumer takes each of its operands in turn from each representative form."""
    case.kernel.check(device)
