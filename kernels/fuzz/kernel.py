"""A program as a kernel, and its check against the interpreter."""

from collections.abc import Mapping

import numpy as np

from lanewise.execute.compare import assert_exact
from lanewise.execute.device import Device
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.program import GROUPS, MOST_TURNS, THREADS, Operand, Program, turn_of
from lanewise.kernels.fuzz.text import as_text
from lanewise.kernels.fuzz.values import values
from lanewise.kernels.operations import OPERATIONS
from lanewise.kernels.template import Template
from lanewise.kernels.types import F32, S32, U32, Type
from lanewise.model.arguments import Array, Out
from lanewise.model.capabilities import Capabilities, Needs


class ProgramKernel(Template):
    def __init__(self, program: Program, dialect: str | None = None, *, cost: int = 2) -> None:
        """With no `dialect`, it runs in any that can spell it."""
        self.program = program
        operations = [statement.operation for statement in program.statements]
        # Not among its own needs, where an architecture would give it a batch apart.
        self._operations_need = [operation.needs for operation in dict.fromkeys(operations)]
        types = {*program.types.values(), *(type for operation in operations for type in operation.types)}
        needs = Needs(
            sub_group_size=program.size,
            group_size=THREADS,
            types=frozenset(gate for type in types for gate in type.gates),
        )
        dialects = tuple(each for each in program.dialects if dialect in (None, each))
        super().__init__("fuzz/program", needs, cost=cost, dialects=dialects, text=as_text(program), only=dialect)
        self.parameters |= _TEMPLATE_HELPERS | {
            "program": program,
            "size": program.size or 1,
            "types": sorted(types, key=str),
        }

    def _unmet_by(self, device: Capabilities) -> str | None:
        if not self._dialects:
            return "no dialect has all of the program's operations"
        reasons = (needs.unmet_by(device) for needs in self._operations_need)
        return super()._unmet_by(device) or next(filter(None, reasons), None)

    def check(self, device: Device, seed: str, groups: int = GROUPS) -> None:
        """On the inputs that `seed` stands for."""
        __tracebackhide__ = True
        count = groups * THREADS
        self.check_on(device, {name: values(seed, name, type, count) for name, type in self.program.inputs}, groups)

    def check_on(self, device: Device, inputs: Mapping[str, Array], groups: int) -> None:
        __tracebackhide__ = True
        expected = interpret(self.program, inputs, groups)
        buffers = [Out(each.shape, each.dtype) for each in expected]
        outputs = device.launch(self, *inputs.values(), *buffers, groups=groups, threads=THREADS)
        for actual, wanted in zip(outputs, expected, strict=True):
            assert_exact(actual, wanted)


def _spell_operand(program: Program, operand: Operand, type: Type) -> str:
    """In exactly that type, since overloads go by it."""
    if isinstance(operand, str):
        return operand if program.types[operand] is type else f"({type}){operand}"
    if isinstance(operand, float):
        text = f"{np.float32(operand)!s}f" if type is F32 else repr(operand)
        return f"({text})" if text.startswith("-") else text
    number = type.wrapped(operand)
    if type is S32 and abs(number) <= type.limits[1]:
        return f"({number})" if number < 0 else str(number)
    if type is U32:
        return f"{number:#x}u" if number > 9 else f"{number}u"
    return f"({type}){number}" if abs(number) < 1 << 31 else f"({type}){number % (1 << type.bits):#x}UL"


_TEMPLATE_HELPERS = {
    "spell_operand": _spell_operand,
    "turn_of": turn_of,
    "operations": OPERATIONS,
    "MOST_TURNS": MOST_TURNS,
    "THREADS": THREADS,
}
