"""The meanings of the opcodes, from the "Instructions" chapters of the ISA guides for CDNA2 to 4, RDNA3 and RDNA4."""

from functools import cache

from lanewise.backends.simulator.tables.comparisons import COMPARISONS
from lanewise.backends.simulator.tables.conversions import CONVERSIONS
from lanewise.backends.simulator.tables.division import DIVISION
from lanewise.backends.simulator.tables.float_dots import float_dots
from lanewise.backends.simulator.tables.floats import FLOATS
from lanewise.backends.simulator.tables.integers import INTEGERS
from lanewise.backends.simulator.tables.narrow_floats import narrow_floats
from lanewise.backends.simulator.tables.rows import Table


@cache
def vector_rows(arch: str) -> Table:
    """Under the names of all generations. Only those of its own come out of a chip's disassembler."""
    return INTEGERS | FLOATS | DIVISION | CONVERSIONS | COMPARISONS | narrow_floats(arch) | float_dots(arch)
