"""Carry chains. The carry flag is no value of a program, so each row holds a whole chain and gives its last result.

No chain mixes additions with subtractions: the ISA does not say which state of the flag stands for a borrow.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lanewise.kernels.operations.ptx.rows import WORDS, Theme, block
from lanewise.kernels.operations.ptx.words import high_product, unsigned
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array

_row = Theme("carry", "Extended-Precision Arithmetic Instructions")

# By name, each instruction of a chain with its operands. "carry" and "borrow" end by reading the flag alone.
_CHAINS = {
    "add.cc": "add.cc AB",
    "sub.cc": "sub.cc AB",
    "mad.lo.cc": "mad.lo.cc ABC",
    "mad.hi.cc": "mad.hi.cc ABC",
    "add.cc.carry": "add.cc AB, addc 00",
    "sub.cc.borrow": "sub.cc AB, subc 00",
    "mad.lo.cc.carry": "mad.lo.cc ABC, addc 00",
    "mad.hi.cc.carry": "mad.hi.cc ABC, addc 00",
    "addc": "add.cc AB, addc CD",
    "subc": "sub.cc AB, subc CD",
    "addc.zero": "add.cc AB, addc C0",
    "subc.zero": "sub.cc AB, subc C0",
    "addc.cc": "add.cc AB, addc.cc CD",
    "subc.cc": "sub.cc AB, subc.cc CD",
    "addc.cc.carry": "add.cc AB, addc.cc CD, addc 00",
    "subc.cc.borrow": "sub.cc AB, subc.cc CD, subc 00",
    "addc.after_mad": "mad.lo.cc ABC, addc D0",
    "madc.hi": "mad.lo.cc ABC, madc.hi ABD",
    "madc.lo": "mad.hi.cc ABC, madc.lo ABD",
    "madc.hi.after_add": "add.cc CD, madc.hi ABC",
    "madc.lo.after_add": "add.cc CD, madc.lo ABC",
    "madc.hi.cc.carry": "mad.lo.cc ABC, madc.hi.cc ABD, addc 00",
    "madc.lo.cc.carry": "add.cc CD, madc.lo.cc ABC, addc 00",
}

Step = list[str]  # an instruction without its type, and the letters of its operands


def _run(steps: list[Step], *operands: Array) -> Array:
    values = dict(zip("ABCD", operands, strict=False)) | {"0": np.zeros_like(operands[0])}
    flag = np.zeros(operands[0].shape, bool)
    for instruction, letters in steps:
        *factors, b = (values[letter] for letter in letters)
        multiply = high_product if ".hi" in instruction else np.multiply
        a, b = unsigned(multiply(*factors) if len(factors) == 2 else factors[0]), unsigned(b)
        if instruction.startswith("sub"):
            result, flag = a - b - flag, (a < b) | (a == b) & flag
        else:
            result, flag = a + b + flag, (a > ~b) | (a == ~b) & flag
    return np.asarray(result)


def _chain(name: str, steps: list[Step], type: Type) -> Operation:
    lines = [
        f"{instruction}.{type} {'R' if left == 1 else '_t'}, {', '.join(letters)};"
        for left, (instruction, letters) in zip(range(len(steps), 0, -1), steps, strict=True)
    ]
    text = block(*lines, **{f"b{type.bits}": "_t"}) if len(lines) > 1 else lines[0]
    count = len({letter for _, letters in steps for letter in letters} - {"0"})
    mnemonic = name.partition(".")[0]
    section = mnemonic if mnemonic.endswith("c") else f"{mnemonic}.cc"
    return _row(f"{name}.{type}", (type,) * count, type, partial(_run, steps), text, section=section)


def rows() -> Iterator[Operation]:
    """Those of the group "carry"."""
    for name, chain in _CHAINS.items():
        steps = [step.split() for step in chain.split(",")]
        yield from (_chain(name, steps, type) for type in WORDS)
