"""What templates/fuzz/ calls to print a program in CUDA, HIP or OpenCL C."""

from collections.abc import Iterable

import numpy as np

from lanewise.kernels.fuzz import constructs
from lanewise.kernels.fuzz.program import MOST_TURNS, THREADS, Operand, Program, passed_as, stored_as, turn_of
from lanewise.kernels.operations import OPERATIONS
from lanewise.kernels.types import F32, PRED, S32, U32, Type


def spell_operand(program: Program, operand: Operand, type: Type) -> str:
    """In exactly that type, since overloads go by it."""
    if isinstance(operand, str):
        return operand if program.types[operand] is type else f"({type}){operand}"
    if isinstance(operand, float):
        text = f"{np.float32(operand)!s}f" if type is F32 else repr(operand)
        return f"({text})" if text.startswith("-") else text
    if type is PRED:
        return "true" if operand else "false"
    number = type.wrapped(operand)
    if type is S32 and abs(number) <= type.limits[1]:
        return f"({number})" if number < 0 else str(number)
    if type is U32:
        return f"{number:#x}u" if number > 9 else f"{number}u"
    return f"({type}){number}" if abs(number) < 1 << 31 else f"({type}){number % (1 << type.bits):#x}UL"


def views_of(program: Program, array: str) -> Iterable[constructs.Construct]:
    """An access for each way in which the array is read or written, unless all have the type of its elements."""
    accesses = [each.construct for each in program.statements if each.operands[0] == array]
    if all(each.result is program.arrays[array].result for each in accesses):
        return ()
    return {(each.result, len(each.values)): each for each in accesses}.values()


HELPERS = {
    "spell_operand": spell_operand,
    "views_of": views_of,
    "passed_as": passed_as,
    "stored_as": stored_as,
    "turn_of": turn_of,
    "constructs": constructs,
    "operations": OPERATIONS,
    "MOST_TURNS": MOST_TURNS,
    "THREADS": THREADS,
}
