"""Each floating-point row's meaning, against its text on a model that works with fractions.

Where the ISA leaves a choice, the model takes the one that the table's arithmetic does not: its NaNs have random bits,
.ftz flushes before rounding, and .relu keeps -0. So a row that shows such a choice fails.
"""

import math
import operator
import random
import re
from fractions import Fraction

import numpy as np
import pytest

from lanewise.kernels.fuzz.values import values
from lanewise.kernels.operations import OPERATIONS, PTX
from lanewise.kernels.types import F64, PRED

ROWS = [op for op in PTX if re.search(r"\.b?f(16|32|64)", op.spellings["ptx"])]
FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}  # bits of the exponent and the fraction
TO_INTEGER = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
PAYLOADS = random.Random(0)


def decode(bits, type, flush=False):
    if type not in FORMATS:
        size = int(type[1:])
        return bits % 2**size - (2**size if type[0] == "s" and bits >> size - 1 & 1 else 0)
    wide, narrow = FORMATS[type]
    exponent, fraction = (bits >> narrow) % 2**wide, bits % 2**narrow
    if exponent == 2**wide - 1:
        size = math.nan if fraction else math.inf
    else:
        significand = fraction + 2**narrow if exponent else 0 if flush else fraction
        size = math.ldexp(significand, max(exponent, 1) - 2 ** (wide - 1) + 1 - narrow)
    return math.copysign(size, -(bits >> wide + narrow & 1) or 1)


def encode(x, type, mode="rn", flush=False, finite=False):
    wide, narrow = FORMATS[type]
    infinity, least = 2**wide - 1 << narrow, 2 - 2 ** (wide - 1)
    if x != x:
        return PAYLOADS.getrandbits(1) << wide + narrow | infinity | PAYLOADS.randrange(1, 2**narrow)
    negative = x < 0 or (x == 0 and math.copysign(1, x) < 0)
    if abs(x) == math.inf:
        bits = infinity - finite
    elif x == 0 or (flush and abs(x) < Fraction(2) ** least):
        bits = 0
    else:
        x = Fraction(x)
        exponent = x.numerator.bit_length() - x.denominator.bit_length()
        exponent = max(exponent - (abs(x) < Fraction(2) ** exponent), least)
        bits = (exponent - least << narrow) + abs(TO_INTEGER[mode](x / Fraction(2) ** (exponent - narrow)))
        bits = min(bits, infinity - (finite or mode not in ("rn", "rm" if negative else "rp")))
    return negative << wide + narrow | bits


def multiply_add(a, b, c, mode):
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    signs = {math.copysign(1, a) * math.copysign(1, b), math.copysign(1, c)}
    zero = -0.0 if signs == {-1} or (mode == "rm" and -1 in signs) else 0.0
    return Fraction(a) * Fraction(b) + Fraction(c) or zero


def arithmetic(name, mode, a, b=None, c=None):
    if name in ("add", "sub", "fma", "mad"):
        return multiply_add(*{"add": (a, 1, b), "sub": (b, -1, a)}.get(name, (a, b, c)), mode)
    a, b = (1.0, a) if name == "rcp" else (a, a) if name == "sqrt" else (a, b)
    if not all(math.isfinite(each) and each for each in (a, b)) or (name == "sqrt" and a < 0):
        with np.errstate(all="ignore"):
            return float(np.sqrt(a) if name == "sqrt" else a * b if name == "mul" else np.divide(a, b))
    if name == "sqrt":
        root = math.isqrt(square := int(Fraction(a) * 4**700))
        return Fraction(2 * root + (root * root != square), 2**701)
    return Fraction(a) * Fraction(b) if name == "mul" else Fraction(a) / Fraction(b)


def extreme(words, a, b):
    numbers = [abs(each) if "abs" in words else each for each in (a, b) if each == each]
    if len(numbers) < (2 if "NaN" in words else 1):
        return math.nan
    result = (min if words[0] == "min" else max)(numbers, key=lambda x: (x, math.copysign(1, x)))
    return math.copysign(result, math.copysign(1, a) * math.copysign(1, b)) if "xorsign" in words else result


def compare(words, a, b, c=None):
    relation = words[1]
    if a != a or b != b:
        truth = relation == "nan" or relation.endswith("u")
    else:
        truth = relation == "num" or (relation != "nan" and getattr(operator, relation[:2])(a, b))
    return truth if c is None else {"and": truth & c, "or": truth | c, "xor": truth ^ c}[words[2]]


def to_integer(x, source, target, mode):
    size = int(target[1:])
    if x != x:
        return decode(1 << size - 1, target) if source == "f64" or size == 64 else 0
    least = -(2 ** (size - 1)) if target[0] == "s" else 0
    return max(least, min(x if math.isinf(x) else TO_INTEGER[mode](x), least + 2**size - 1))


def execute(words, given, *_):
    name, source = words[0], words[-1]
    target = words[-2] if name in ("cvt", "set") else source
    if target.endswith("x2") or source.endswith("x2"):
        single = [word.removesuffix("x2") for word in words]
        lanes = [given[1:], given[:1]] if name == "cvt" else [[each >> shift for each in given] for shift in (0, 16)]
        low, high = (execute(single, each) for each in lanes)
        return (low, high) if name == "setp" else low % 2**16 | high % 2**16 << 16
    flush, mode = "ftz" in words, words[1][:2] if words[1][:2] in TO_INTEGER else "rn"
    numbers = [decode(each, source, flush and (name != "cvt" or source == "f32")) for each in given]
    a = numbers[0]
    match name:
        case "setp" | "set":
            truth = compare(words, *numbers[:2], *given[2:])
            return truth if name == "setp" else encode(int(truth), target) if target in FORMATS else -truth
        case "slct":
            return given[0] if numbers[2] >= 0 else given[1]
        case "testp":
            kind = "notanumber" if a != a else "infinite" if math.isinf(a) else "normal"
            kind = "subnormal" if kind == "normal" and a != decode(given[0], source, flush=True) else kind
            return kind == words[1] or {"finite": math.isfinite(a), "number": a == a}.get(words[1], False)
        case "cvt" if target not in FORMATS:
            return to_integer(a, source, target, mode)
        case "cvt":
            x = math.copysign(TO_INTEGER[mode](a), a) if words[1].endswith("i") and math.isfinite(a) else a
        case "abs" | "neg" | "copysign":
            x = abs(a) if name == "abs" else -a if name == "neg" else math.copysign(numbers[1], a)
        case "min" | "max":
            x = extreme(words, *numbers)
        case _:
            x = arithmetic(name, mode, *numbers)
    x = (min(x, 1) if x > 0 else 0) if "sat" in words else 0 if "relu" in words and x < 0 else x
    return encode(x, target, mode, flush and (name != "cvt" or target == "f32"), "satfinite" in words)


def column(op, place, count):
    type, rng = op.operands[place], np.random.default_rng([place, *op.name.encode()])
    if type is PRED:
        return rng.random(count) < 0.5
    usual = values(op.name, str(place), type, count)
    if op.group != "half" or not type.is_integer:
        return usual
    sizes = np.array([0, 1, 0x80, 0x400, 0x3BFF, 0x3C00, 0x3F80, 0x7BFF, 0x7C00, 0x7C01, 0x7F7F, 0x7F80], np.uint16)
    halves = rng.choice([*sizes, *sizes | 0x8000], count * type.bits // 16).view(type.dtype)
    return np.where(rng.random(count) < 0.5, usual, halves)


@pytest.mark.parametrize("family", sorted({op.family for op in ROWS}))
def test_a_meaning_is_what_its_text_does(check_row, family):
    for op in ROWS:
        if op.family == family:
            check_row(op, execute, [column(op, place, 32) for place in range(len(op.operands))])


@pytest.mark.parametrize("name", ["mul.rn.ftz.f32", "mul.rp.ftz.f32", "mul.rz.ftz.f32", "mul.rn.f32"])
def test_a_product_just_under_the_smallest_normal(check_row, name):
    factors = np.array([[2.0**-126, -(2.0**-126)], [1 - 2.0**-24] * 2], np.float32)
    check_row(OPERATIONS[f"ptx.{name}"], execute, list(factors))


@pytest.mark.parametrize("mode", TO_INTEGER)
@pytest.mark.parametrize("exponent", [0, -1022, -1060, -1074, 1023])
def test_doubles_round_once_at_each_end_of_their_range(check_row, mode, exponent):
    """Factors with few bits make ties, and an addend near the product's negative makes cancellations."""
    rng, count = np.random.default_rng(0), 200

    def near_one():
        return rng.choice([-1, 1], count) * (
            1 + rng.integers(8, size=count) / 8 + rng.integers(-2, 3, count) * 2.0**-52
        )

    with np.errstate(all="ignore"):
        a, b = np.ldexp(near_one(), exponent // 2), np.ldexp(near_one(), exponent - exponent // 2)
        c = np.where(rng.random(count) < 0.3, -a * b, np.ldexp(near_one(), exponent + rng.integers(-120, 60, count)))
        cases = {"fma": [a, b, c], "mul": [a, b], "div": [a, 1 / b], "add": [a * b, c], "sqrt": [a * b]}
    for name, columns in cases.items():
        check_row(OPERATIONS[f"ptx.{name}.{mode}.{F64}"], execute, columns)
