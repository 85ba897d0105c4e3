"""The sweeps of PTX instructions cover what they claim, and a wrong result fails with its pair's name."""

import itertools
import re
from types import SimpleNamespace

import numpy as np
import pytest

from lanewise.execute.compare import Wrong
from lanewise.kernels.operations import OPERATIONS, PTX
from lanewise.kernels.ptx_sweeps import catalogue, probes
from lanewise.kernels.ptx_sweeps.edges import EDGES, column, edges
from lanewise.kernels.ptx_sweeps.kernel import SweepKernel
from lanewise.kernels.types import F32, F64, S16, U32, U64
from lanewise.model.capabilities import Capabilities, Needs

ADD, SATURATING = OPERATIONS["ptx.add.u32"], OPERATIONS["ptx.add.sat.s32"]


def capabilities(arch):
    return Capabilities("cuda", arch, "", ("cuda",), (32,), 49152, 1024, frozenset(), frozenset(), gpu=True)


def running(add):
    """A device that runs the kernel's own text, for probes of two additions. `add` gets the three terms."""

    def launch(kernel, table, out, *scalars, groups, threads):
        count, results = groups * threads, []
        for line in re.findall(r'"(.*st\.global.*)\\n"', kernel._source(device._capabilities, "sm_90").body):
            registers = {
                name: table.ravel()[int(at) // 8 :][:count]
                for name, at in re.findall(r"ld\.global\.b32 (\w+), \[in\+(\d+)", line)
            }
            registers |= {name: scalars[int(at) - 2] for name, at in re.findall(r"mov\.b32 (\w+), %(\d+)", line)}
            (inner, *terms), (_, *others) = re.findall(r"add\.\S+ (\w+), (\S+), (\S+);", line)
            others.remove(inner)
            terms = [np.int64(registers.get(each, each)) for each in terms + others]
            assert f"[out+{4 * count * len(results)}]" in line
            results.append(np.broadcast_to(np.clip(add(*terms), -(2**31), 2**31 - 1), count))
        return (np.array(results).astype(np.uint32),)

    device = SimpleNamespace(launch=launch, _capabilities=capabilities("sm_90"))
    return device


def signed(n):
    return (n + 2**31) % 2**32 - 2**31


def test_a_wrong_pair_is_named_with_its_operands():
    kernel = SweepKernel("test", Needs(), lambda device: probes.pairs([ADD], SATURATING), rows=1024, cost=1)
    kernel.check(running(lambda a, b, c: signed(a + b) + signed(c)))
    with pytest.raises(Wrong, match=r"add\.sat\.s32\(add\.u32\(loaded 0x\w+, loaded 0x\w+\), loaded 0x\w+\) is 0x"):
        kernel.check(running(lambda a, b, c: signed(a) + signed(b) + signed(c)))


@pytest.mark.parametrize(("type", "halves"), [*((each, False) for each in (S16, U32, U64, F32, F64)), (U32, True)])
def test_any_two_columns_hold_every_pair_of_edges(type, halves):
    assert len({each.tobytes() for each in edges(type, halves)}) == EDGES
    columns = [column(type, halves, number, 1024)[: EDGES**2].view(f"u{type.bits // 8}") for number in range(8)]
    for one, other in itertools.combinations(columns, 2):
        assert len(set(zip(one.tolist(), other.tolist(), strict=True))) == EDGES**2


def test_each_form_is_tried_alone():
    assert sorted(op.name for family in catalogue.FAMILIES for op in family.forms) == sorted(op.name for op in PTX)


def test_producers_are_those_that_the_device_has():
    def producers(arch):
        layout = catalogue.pairs(ADD).layout_for(capabilities(arch))
        return {
            each.operation.name for probe in layout.probes for each in probe.operands if isinstance(each, probes.Probe)
        }

    assert "ptx.abs.s32" in producers("sm_80")
    assert "ptx.add.s16x2" in producers("sm_90") - producers("sm_80")
