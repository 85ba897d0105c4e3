"""A program as a kernel, and its check against the interpreter."""

from collections.abc import Mapping

import numpy as np

from lanewise.execute.compare import assert_exact
from lanewise.execute.device import Device
from lanewise.kernels.fuzz.c_text import HELPERS
from lanewise.kernels.fuzz.constructs import ARRAY
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.program import GROUPS, THREADS, Program, passed_as
from lanewise.kernels.fuzz.ptx_kernel import as_asm, as_entry, module_header
from lanewise.kernels.fuzz.text import as_text
from lanewise.kernels.fuzz.values import scalar, values
from lanewise.kernels.template import Template
from lanewise.model import vendors
from lanewise.model.arguments import Array, Out
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Source


def inputs_of(program: Program, seed: str, groups: int = GROUPS) -> dict[str, Array]:
    """The inputs that `seed` stands for."""
    return {name: values(seed, name, type, groups * THREADS) for name, type in program.inputs}


def parameters_of(program: Program) -> dict[str, np.generic]:
    """As its kernel takes them."""
    return {name: scalar(value, type).astype(passed_as(type).dtype) for name, type, value in program.parameters}


class ProgramKernel(Template):
    """A kernel that takes the program's inputs, its parameters and its outputs, in that order."""

    def __init__(self, program: Program, dialect: str | None = None, *, cost: int = 2) -> None:
        """With no `dialect`, it runs in any that can spell it."""
        self.program = program
        operations = dict.fromkeys(statement.operation for statement in program.statements)
        # Not among its own needs, where an architecture would give it a batch apart.
        self._operations_need = [operation.needs for operation in operations]
        types = {*program.types.values()}.union(*(operation.types for operation in operations)) - {ARRAY}
        needs = Needs(
            backends=("cuda",) * program.is_ptx,
            sub_group_size=program.size,
            group_size=THREADS,
            types=frozenset(type.gate for type in types if type.gate),
        )
        dialects = tuple(each for each in program.dialects if dialect in (None, each))
        super().__init__("fuzz/program", needs, cost=cost, dialects=dialects, text=as_text(program), only=dialect)
        if not program.is_ptx:
            self.parameters |= HELPERS | {
                "program": program,
                "size": program.size or 1,
                "types": sorted(types, key=str),
            }

    def _unmet_by(self, device: Capabilities) -> str | None:
        if not self._dialects:
            return "no dialect has all of the program's operations"
        reasons = (needs.unmet_by(device) for needs in self._operations_need)
        return super()._unmet_by(device) or next(filter(None, reasons), None)

    def _vendors(self) -> vendors.Vendors:
        return super()._vendors() & vendors.meeting(*self._operations_need)

    def _source(self, device: Capabilities, arch: str) -> Source:
        if not self.program.is_ptx:
            return super()._source(device, arch)
        if (dialect := self._dialect(device)) == "cuda":
            return Source(dialect, arch, self.name, as_asm(self.program, self.name), (), self._flags(device))
        prelude = (module_header(device, arch),)
        return Source(dialect, arch, self.name, as_entry(self.program, self.name), prelude, self._flags(device))

    def check(self, device: Device, seed: str, groups: int = GROUPS) -> None:
        """On the inputs that `seed` stands for."""
        __tracebackhide__ = True
        self.check_on(device, inputs_of(self.program, seed, groups), groups)

    def check_on(self, device: Device, inputs: Mapping[str, Array], groups: int) -> None:
        """On these inputs, which have an element for each thread."""
        __tracebackhide__ = True
        expected = interpret(self.program, inputs, groups)
        arrays = [inputs[name].astype(passed_as(type).dtype, copy=False) for name, type in self.program.inputs]
        buffers = [Out(each.shape, each.dtype) for each in expected]
        scalars = parameters_of(self.program).values()
        outputs = device.launch(self, *arrays, *scalars, *buffers, groups=groups, threads=THREADS)
        for actual, wanted in zip(outputs, expected, strict=True):
            assert_exact(actual, wanted)
