"""Runs a row's PTX text on one thread, so that a test compares the text with the meaning."""

import operator
import re

import numpy as np
import pytest

from lanewise.kernels.types import PRED

BOOLEAN = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


class Thread:
    """Registers hold bits. `execute` gets an instruction's words and sources, and gives its destinations' values."""

    def __init__(self, execute, registers):
        self.execute, self.registers = execute, registers

    def run(self, text):
        for line in re.sub(r"\.reg [^;]*;", "", text.removeprefix("{").removesuffix("}")).split(";")[:-1]:
            guard, instruction, rest = re.fullmatch(r"\s*(?:@(\S+) )?(\S+) (.*)", line).groups()
            if not guard or self.read(guard):
                self.step(instruction.split("."), *re.findall(r"\{.*?\}|[^, ]+", rest))
        return self.registers["R"]

    def read(self, operand):
        if operand[0] == "!":
            return 1 - self.read(operand[1:])
        if operand.lstrip("-")[0].isdigit():
            return int(re.sub("^0[fd]", "0x", operand), 0)
        return self.registers[operand.lstrip("-").partition(".")[0]]

    def step(self, words, target, *sources):
        if "{" in target + sources[0]:
            self.move_vector(int(words[1][1:]), target, *sources)
            return
        values = list(map(self.read, sources))
        if words[0] == "mov":
            results = values[0]
        elif words[0] == "selp":
            results = values[0] if values[2] else values[1]
        elif words[0] in BOOLEAN:
            results = BOOLEAN[words[0]](*values)
        else:
            results = self.execute(words, values, [target, *sources], self.registers)
        for name, value in zip(target.split("|"), results if isinstance(results, tuple) else [results], strict=False):
            self.registers[name.partition(".")[0]] = int(value)

    def move_vector(self, size, target, source):
        names = max(target, source, key=len).strip("{}").split(", ")
        each = size // len(names)
        if target[0] == "{":
            self.registers |= {name: (self.read(source) >> each * at) % 2**each for at, name in enumerate(names)}
        else:
            self.registers[target] = sum(self.read(name) % 2**each << each * at for at, name in enumerate(names))


@pytest.fixture
def check_row():
    def check(op, execute, columns):
        with np.errstate(all="ignore"):
            meant = op.meaning(*(column.reshape(2, -1) for column in columns))
        assert (meant.dtype, meant.shape) == (op.result.dtype, (2, len(columns[0]) // 2)), op
        rows = zip(*(column.view(f"u{column.itemsize}").tolist() for column in columns), strict=True)
        for operands, value in zip(rows, meant.ravel(), strict=True):
            bits = Thread(execute, dict(zip("ABCD", operands, strict=False))).run(op.spellings["ptx"])
            modelled = np.array(bits % 2**op.result.bits, f"u{value.itemsize}").view(value.dtype)[()]
            both_nan = op.result is not PRED and np.isnan(value) and np.isnan(modelled)
            assert both_nan or value.tobytes() == modelled.tobytes(), (op, list(map(hex, operands)), value, modelled)

    return check
