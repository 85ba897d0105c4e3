"""Each integer row's meaning, against its text on a model that works bit by bit with Python's integers."""

import operator
import re

import numpy as np
import pytest

from lanewise.kernels.fuzz.values import values
from lanewise.kernels.operations import OPERATIONS, PTX
from lanewise.kernels.types import PRED

ROWS = [op for op in PTX if not re.search(r"\.b?f(16|32|64)", op.spellings["ptx"])]
ALIASES = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
BINARY = {"add": operator.add, "sub": operator.sub, "min": min, "max": max, "absdiff": lambda a, b: abs(a - b)}
BINARY["avrg"] = lambda a, b: (a + b + 1) // 2 if a + b >= 0 else (a + b) // 2
# For each mode of prmt, the source of byte `at` when the selector is `s`.
MODES = {
    "f4e": lambda s, at: s + at,
    "b4e": lambda s, at: (s - at) % 8,
    "rc8": lambda s, at: s,
    "ecl": max,
    "ecr": min,
    "rc16": lambda s, at: s % 2 * 2 + at % 2,
}


def number(bits, kind, size, at=0):
    bits = (bits >> size * at) % 2**size
    return bits - 2**size if kind == "s" and bits >> size - 1 else bits


def clamp(value, kind, size):
    return max(-(2 ** (size - 1)), min(value, 2 ** (size - 1) - 1)) if kind == "s" else max(0, min(value, 2**size - 1))


def join(pieces, size=1):
    return sum(piece % 2**size << size * at for at, piece in enumerate(pieces))


def types_of(words):
    return [(word[0], int(word[1:])) for word in words if re.fullmatch(r"[sub]\d+", word)]


def combine(words, truth, other):
    return {"and": truth & other, "or": truth | other, "xor": truth ^ other}[words[2 if "set" in words[0] else 1]]


def arithmetic(words, given, registers):
    name, (kind, size) = words[0], types_of(words)[-1]
    a, b, c = (number(each, kind, size) for each in [*given, 0, 0][:3])
    if name.startswith(("mul", "mad")):
        product = number(a, kind, 24) * number(b, kind, 24) if name.endswith("24") else a * b
        a = product >> (16 if name.endswith("24") else size) if "hi" in words else product
        b = [*given, 0][2] if "wide" in words else c
    if "cc" in words or name.endswith("c"):
        flag = registers["carry"] if name.endswith("c") else 0
        result = a % 2**size + (-1 if name.startswith("sub") else 1) * (b % 2**size + flag)
        registers["carry"] = int(not 0 <= result < 2**size)
        return result
    if name in ("div", "rem"):
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        assert quotient == clamp(quotient, kind, size)
        return quotient if name == "div" else a - quotient * b
    result = {"sad": c + abs(a - b), "abs": abs(a), "neg": -a}.get(name, BINARY.get(name, operator.add)(a, b))
    return clamp(result, kind, size) if "sat" in words else max(result, 0) if "relu" in words else result


def bitwise(words, given):
    name, (kind, size) = words[0], types_of(words)[0]
    a, b, c, d = (each % 2**64 for each in [*given, 0, 0, 0][:4])
    bits = [a >> at & 1 for at in range(size)]

    def amount(n):
        return min(n, 32) if "clamp" in words else n % 32

    match name:
        case "popc" | "clz" | "brev" | "cnot":
            return {"popc": sum(bits), "clz": size - a.bit_length(), "brev": join(bits[::-1]), "cnot": a == 0}[name]
        case "bfind":
            places = [at for at in range(size) if bits[at] != (bits[-1] if kind == "s" else 0)]
            return -1 if not places else size - 1 - places[-1] if "shiftamt" in words else places[-1]
        case "fns":
            assert b < 32
            offset = number(c, "s", 32)
            places = [at for at in (range(b, 32) if offset > 0 else range(b, -1, -1) if offset else [b]) if bits[at]]
            return (places[max(abs(offset) - 1, 0) :] or [-1])[0]
        case "bfe":
            assert max(b, c) < 256
            fill = bits[min(b + c - 1, size - 1)] if kind == "s" and c else 0
            return join(bits[b + at] if at < c and b + at < size else fill for at in range(size))
        case "bfi":
            assert max(c, d) < 256
            return join(bits[at - c] if c <= at < c + d else b >> at for at in range(size))
        case "szext":
            return amount(b) and number(a, kind, amount(b))
        case "bmsk":
            return join(amount(a) <= at < amount(a) + amount(b) for at in range(32))
        case "shl" | "shr":
            return a << min(b, size) if name == "shl" else number(a, kind, size) >> min(b, size)
        case "shf":
            return (b << 32 | a) >> (32 - amount(c) if "l" in words else amount(c))
        case "lop3":
            result = join(d >> join([c >> at, b >> at, a >> at]) for at in range(32))
            return (result, combine(words, result != 0, given[4])) if given[4:] else result
    assert name == "prmt"
    selectors = [MODES[words[2]](c % 4, at) if words[2:] else c >> 4 * at for at in range(4)]
    return join((number(b << 32 | a, "s", 8, each % 8) >> (each & 8) for each in selectors), 8)


def scalar_video(words, given, operands):
    name, kinds = words[0][1:], ["u", *(kind for kind, _ in types_of(words))][-3:]
    places = [re.search(r"\.([bh])(\d)|$", each).groups() for each in operands]
    places = [({"b": 8, "h": 16, None: 32}[letter], int(at or 0)) for letter, at in places]
    a, b = (number(given[at], kinds[at + 1], *places[at + 1]) for at in (0, 1))
    if name == "mad":
        minus_a, minus_b, minus_c = (each[0] == "-" for each in operands[1:])
        kind = "s" if "s" in kinds[1:] or minus_a or minus_b or minus_c else "u"
        result = a * b * (-1) ** (minus_a + minus_b) + number(given[2], kind, 32) * (-1) ** minus_c + ("po" in words)
        result >>= 7 * ("shr7" in words) + 15 * ("shr15" in words)
        return clamp(result, kind, 32) if "sat" in words else result
    count, (size, at) = min(b, 32) if "clamp" in words else b % 32, places[0]
    if name in ("shl", "shr"):
        result = a << count if name == "shl" else a >> count
    else:
        result = (getattr(operator, words[3]) if name == "set" else BINARY[name])(a, b)
    result = clamp(result, kinds[0], size) if "sat" in words else result
    if words[-1] in BINARY:
        return BINARY[words[-1]](result, number(given[2], kinds[0], 32))
    return join((result if lane == at else given[2] >> size * lane for lane in range(32 // size)), size)


def simd_video(words, given, operands):
    name, lanes, (a, b, c) = words[0][1:-1], int(words[0][-1]), given
    size, kinds = 32 // lanes, ["u", *(kind for kind, _ in types_of(words))][-3:]
    mask, first, second = (
        [int(digit) for digit in each[:2:-1]] or range(start, start + lanes)
        for each, start in zip(operands, (0, 0, lanes), strict=False)
    )
    operation = getattr(operator, words[3]) if name == "set" else BINARY[name]
    results = [
        operation(number(b << 32 | a, kinds[1], size, one), number(b << 32 | a, kinds[2], size, other))
        for one, other in zip(first, second, strict=True)
    ]
    if "add" in words:
        return c + sum(results[lane] for lane in mask)
    results = [clamp(each, kinds[0], size) if "sat" in words else each for each in results]
    return join((results[lane] if lane in mask else c >> size * lane for lane in range(lanes)), size)


def execute(words, given, operands, registers):
    name, types = words[0], types_of(words)
    if name[0] == "v":
        return (simd_video if name[-1] in "24" else scalar_video)(words, given, operands)
    if words[-1].endswith("x2"):
        halves = ([each >> shift for each in given] for shift in (0, 16))
        return join((arithmetic([*words[:-1], words[-1][:-2]], each, registers) for each in halves), 16)
    match name:
        case "not":
            return ~given[0]
        case "slct":
            return given[number(given[2], "s", 32) < 0]
        case "set" | "setp":
            truth = getattr(operator, ALIASES.get(words[1], words[1]))(*(number(x, *types[-1]) for x in given[:2]))
            both = tuple(combine(words, each, given[2]) if given[2:] else each for each in (truth, not truth))
            return both if name == "setp" else -both[0]
        case "cvt" if "pack" in words:
            low, high = (clamp(number(each, "s", 32), *types[0]) for each in given[1::-1])
            return join([low, high], types[0][1]) | sum(given[2:]) << 2 * types[0][1]
        case "cvt":
            return (clamp if "sat" in words else number)(number(given[0], *types[1]), *types[0])
        case "dp4a" | "dp2a":
            (first, _), (second, _), lanes, (a, b, c) = *types, int(name[2]), given
            skipped = 2 * ("hi" in words)
            return c + sum(number(a, first, 32 // lanes, i) * number(b, second, 8, skipped + i) for i in range(lanes))
    if name.startswith((*BINARY, "mul", "mad", "sad", "div", "rem", "abs", "neg")):
        return arithmetic(words, given, registers)
    return bitwise(words, given)


@pytest.mark.parametrize("family", sorted({op.family for op in ROWS}))
def test_a_meaning_is_what_its_text_does(check_row, family):
    rows = [op for op in ROWS if op.family == family]
    count, rng = max(24, 600 // len(rows) * 2), np.random.default_rng(0)
    for op in rows:
        columns = [
            rng.random(count) < 0.5 if type is PRED else values(op.name, letter, type, count)
            for letter, type in zip("abcd", op.operands, strict=False)
        ]
        check_row(op, execute, columns)


def test_rows_are_distinct_and_labelled():
    assert (
        len({op.name for op in PTX})
        == len({(op.spellings["ptx"], op.operands, op.result) for op in PTX})
        == len(PTX)
        > 2000
    )
    for op in PTX:
        assert OPERATIONS[op.name] is op
        assert re.fullmatch(r"ptx(\.\w+)+", op.name)
        assert set(re.findall(r"\b[A-D]\b", op.spellings["ptx"])) == set("ABCD"[: len(op.operands)])
        assert all([op.group, op.section])
        assert all(type.bits != 8 for type in op.types)


def test_a_row_is_spelt_with_its_registers():
    op = OPERATIONS["ptx.addc.zero.u32"]
    assert op.family == "ptx.addc"
    assert op.spell("ptx", ["%B", "7", "%c"], "%r") == "{ .reg .b32 _t; add.cc.u32 _t, %B, 7; addc.u32 %r, %c, 0; }"
