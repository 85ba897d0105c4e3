"""ptxas takes every row of the PTX table, for the least architecture and version of the ISA that the row claims."""

import itertools
from collections import defaultdict

import pytest

from lanewise.backends.compilers.ptxas import Ptxas
from lanewise.kernels.operations import PTX
from lanewise.kernels.types import F32, F64, PRED
from lanewise.model.architectures import rank
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.stages import StageOptions, Unit

ROWS = defaultdict(list)
for row in PTX:
    ROWS[row.needs.min_arch or "sm_50", row.needs.ptx or "4.3"].append(row)


@pytest.fixture(scope="module")
def assemble():
    try:
        ptxas = Ptxas(StageOptions(None, "cubin"))
    except Unavailable as error:
        if error.state is not State.NOT_INSTALLED:
            raise
        pytest.skip(str(error))

    def run(target, version, rows):
        registers = ".reg .pred r1_<5>; .reg .b16 r16_<5>; .reg .b32 r32_<5>; .reg .b64 r64_<5>;"
        lines = [f".version {version}", f".target {target}", ".address_size 64", ".entry k() {", registers]
        text = "\n".join([*lines, *(line for op in rows for line in spellings(op)), "ret; }"])
        return ptxas.compile(Unit("ptx", f"sm_{max(rank(target).number, 80)}", text, ("k",), ())).binary

    return run


def spellings(op):
    """With each mix of registers and immediates. An integer is at each end of its range in turn."""
    choices = []
    for place, type in enumerate(op.operands):
        constants = {F32: ["0fBFC00000"], F64: ["0dBFF8000000000000"], PRED: []}.get(type, type.limits)
        choices.append([f"r{type.bits}_{place}", *(() if place in op.registers_only else map(str, constants))])
    return (op.spell("ptx", operands, f"r{op.result.bits}_4") for operands in itertools.product(*choices))


@pytest.mark.parametrize(("target", "version"), ROWS)
def test_every_row_assembles(assemble, target, version):
    assert assemble(target, version, ROWS[target, version])


def test_a_row_is_refused_for_an_older_target(assemble):
    with pytest.raises(Failure, match="sm_90"):
        assemble("sm_86", "8.0", ROWS["sm_90", "8.0"])
