"""Bugs that `lanewise fuzz` found, of which no public report is known. docs/findings.md lists them."""

from lanewise.cases import cases
from lanewise.kernels import found


@cases(found.found, program=found.PROGRAMS, level=("default", "off"))
def test_found(device, rng, case):
    """So many threads are sure to meet the one edge value that some of these need."""
    case.kernel.check(device, str(rng.integers(1 << 62)), groups=64)
