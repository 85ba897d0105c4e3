"""Every scalar row against a model of its own, and faults planted in every row against that same check."""

import itertools
import operator
import re
from dataclasses import replace
from functools import cache
from random import Random

import pytest

from lanewise.backends.simulator.lockstep import scalar_of
from lanewise.backends.simulator.syntax import SCC
from lanewise.backends.simulator.tables.scalars import LOGIC_INTO_EXEC, SCALARS

from .machine import Machine
from .models import bit, run_length
from .number_formats import Integer, type_named

CASES = 96
# For bits a and b of 00, 01, 10 and 11.
TRUTH_TABLES = {
    **{"and": "0001", "or": "0111", "xor": "0110", "nand": "1110", "nor": "1000", "xnor": "1001"},
    **{"andn2": "0010", "and_not1": "0010", "orn2": "1011", "or_not1": "1011"},
    **{"andn1": "0100", "and_not0": "0100", "orn1": "1101", "or_not0": "1101"},
}


def logic(name, bits):
    return lambda a, b: sum(int(TRUTH_TABLES[name][2 * bit(a, n) + bit(b, n)]) << n for n in range(bits))


def field(a, place, type):
    offset, width = place % type.bits, min(place >> 16 & 127, type.bits)
    return Integer(type.kind, width).value((a >> offset) % 2**width) if width else 0


def each_bit(count, function):
    return sum(bool(function(n)) << n for n in range(count))


def models_of_width(n):
    """A pattern, a signature, what sets SCC, and a function. = marks the destination's old value."""
    b, down = f"b{n}", range(n - 1, -1, -1)
    yield f"mov_{b}", f"{b} -> {b}", "", lambda a: a
    yield f"cselect_{b}", f"{b} {b} scc -> {b}", "", lambda a, b, scc: [b, a][scc]
    yield f"cmov_{b}", f"{b} ={b} scc -> {b}", "", lambda a, old, scc: [old, a][scc]
    yield f"not_{b}", f"{b} -> {b}", "nonzero", lambda a: 2**n - 1 - a
    for name in TRUTH_TABLES:
        yield f"{name}_{b}", f"{b} {b} -> {b}", "nonzero", logic(name, n)
    yield f"lshl_{b}", f"{b} b32 -> {b}", "nonzero", lambda a, by: a * 2 ** (by % n)
    yield f"[la]shr_([bi]{n})", f"{{0}} b32 -> {b}", "nonzero", lambda a, by: a // 2 ** (by % n)
    for type in (Integer("u", n), Integer("i", n)):
        yield (
            f"bfe_({type.kind}{n})",
            f"{{0}} u16x2 -> {b}",
            "nonzero",
            lambda a, p, t=type: field(a, p[0] + (p[1] << 16), t),
        )
    yield f"bfm_{b}", f"b32 b32 -> {b}", "", lambda width, low: each_bit(n, lambda i: 0 <= i - low % n < width % n)
    yield f"brev_{b}", f"{b} -> {b}", "", lambda a: each_bit(n, lambda i: bit(a, n - 1 - i))
    yield f"wqm_{b}", f"{b} -> {b}", "nonzero", lambda a: each_bit(n, lambda i: (a >> i - i % 4) % 16)
    yield f"quadmask_{b}", f"{b} -> {b}", "nonzero", lambda a: each_bit(n // 4, lambda i: (a >> 4 * i) % 16)
    for digit in (0, 1):
        yield f"bcnt{digit}_i32_{b}", f"u1x{n} -> b32", "nonzero", operator.methodcaller("count", digit)
        yield f"ff{digit}_i32_{b}", f"{b} -> b32", "", lambda a, digit=digit: run_length(a, range(n), 1 - digit)
        yield f"bitset{digit}_{b}", f"b32 ={b} -> {b}", "", lambda i, a, d=digit: a + (d - bit(a, i % n)) * 2 ** (i % n)
        yield f"bitcmp{digit}_{b}", f"{b} b32 ->", lambda a, i, digit=digit: bit(a, i % n) == digit, None
    yield f"ctz_i32_{b}", f"{b} -> b32", "", lambda a: run_length(a, range(n), 0)
    yield f"flbit_i32_{b}|clz_i32_u{n}", f"{b} -> b32", "", lambda a: run_length(a, down, 0)
    yield "(?:flbit|cls)_i32" + "_i64" * (n == 64), f"{b} -> b32", "", lambda a: run_length(a, down, bit(a, n - 1))


def models():
    two = "{0} {0} -> {0}"
    yield from models_of_width(32)
    yield from models_of_width(64)
    yield "movk_i32|sext_i32_i16", "i16 -> b32", "", lambda a: a
    yield "sext_i32_i8", "i8 -> b32", "", lambda a: a
    yield "cmovk_i32", "i16 =b32 scc -> b32", "", lambda a, old, scc: [old, a][scc]
    yield "add(?:_co)?_([iu]32)", two, "overflow", operator.add
    yield "sub(?:_co)?_([iu]32)", two, "overflow", operator.sub
    yield "addc_u32|add_co_ci_u32", "u32 u32 scc -> u32", "overflow", lambda *terms: sum(terms)
    yield "subb_u32|sub_co_ci_u32", "u32 u32 scc -> u32", "overflow", lambda a, b, scc: a - (b + scc)
    yield "addk(?:_co)?_i32", "i16 =i32 -> i32", "overflow", operator.add
    yield "add_nc_(u64)", two, "", operator.add
    yield "sub_nc_(u64)", two, "", operator.sub
    yield "mul_(i32|u64)", two, "", operator.mul
    yield "mulk_i32", "i16 =i32 -> i32", "", operator.mul
    yield "mul_hi_([iu]32)", two, "", lambda a, b: a * b // 2**32
    yield "min_([iu]32)", two, operator.lt, min
    yield "max_([iu]32)", two, operator.ge, max
    yield "abs_i32", "i32 -> i32", "nonzero", abs
    yield "absdiff_(i32)", two, "nonzero", lambda a, b: min((a - b) % 2**32, (b - a) % 2**32)
    yield "bitreplicate_b64_b32", "b32 -> b64", "", lambda a: each_bit(64, lambda i: bit(a, i // 2))
    for by in (1, 2, 3, 4):
        yield f"lshl{by}_add_(u32)", two, "overflow", lambda a, b, by=by: a * 2**by + b
    for name in ("ll", "lh", "hl", "hh"):
        halves = [int(letter == "h") for letter in name]
        yield f"pack_{name}_b32_b16", "u16x2 u16x2 -> u16x2", "", lambda a, b, at=halves: [a[at[0]], b[at[1]]]
    for name in ("lt", "le", "eq", "lg", "ge", "gt"):
        holds = getattr(operator, name, operator.ne)
        yield rf"cmp_{name}_([iu]\d+)", "{0} {0} ->", holds, None
        yield f"cmpk_{name}_([iu])32", "{0}32 {0}16 ->", holds, None


MODELS = list(models())


def model_of(opcode):
    for pattern, signature, *rest in MODELS:
        if found := re.fullmatch(f"s_(?:{pattern})", opcode):
            return signature.format(*found.groups()), *rest
    return None


@cache
def inputs(types, count):
    """For each case: the operands' registers, with noise above the narrow ones, and SCC."""
    random = Random(count)
    cases = [(*edges, random.randrange(2)) for edges in itertools.product((0, 2**64 - 1), repeat=len(types))]
    for _ in range(count):
        case = [type.sample(random) for type in types]
        if len(types) > 1 and random.random() < 0.3:
            case[0] = types[1].value(case[1]) + random.choice((0, 0, 1)) if types[1].kind != "packed" else case[0]
        registers = [
            each % 2**type.bits | random.getrandbits(32) << type.bits for each, type in zip(case, types, strict=True)
        ]
        cases.append((*registers, random.randrange(2)))
    return cases


class Check:
    """Runs an opcode on many cases at once, one in each of as many waves in lockstep."""

    def __init__(self, opcode, count=CASES):
        self.opcode, (signature, self.rule, self.function) = opcode, model_of(opcode)
        self.words, results = (side.split() for side in signature.split("->"))
        self.sources = [type_named(word.lstrip("=")) for word in self.words if word != "scc"]
        self.result = type_named(results[0]) if results else None
        self.cases = inputs(tuple(self.sources), count)

    def expected(self, *case):
        *registers, scc = case
        values = [type.value(each % 2**type.bits) for type, each in zip(self.sources, registers, strict=True)]
        exact = self.function(*values, *[scc] * ("scc" in self.words)) if self.result else None
        result = self.result.encoded(exact)[0] if self.result else None
        if callable(self.rule):
            return result, self.rule(*values)
        if self.rule == "overflow":
            return result, self.result.value(result) != exact
        return result, result != 0 if self.rule else scc

    def outputs(self):
        def register(first, type):
            return f"s[{first}:{first + 1}]" if type.bits == 64 else f"s{first}"

        machine, names = Machine(count=len(self.cases)), [register(8, self.result)] if self.result else []
        *columns, machine.wave.scalar[SCC] = map(scalar_of, zip(*self.cases, strict=True))
        for index, (word, type, column) in enumerate(zip(self.words, self.sources, columns, strict=False)):
            machine[name := register(8 if word[0] == "=" else 2 * index, type)] = column
            names += [name] * (word[0] != "=")
        machine.run(f"{self.opcode} {', '.join(names)}")
        found = machine[names[0]] if self.result else None, machine.wave.scalar[SCC]
        return list(
            zip(*(each if hasattr(each, "tolist") else [each] * len(self.cases) for each in found), strict=True)
        )


@cache
def check_of(opcode):
    check = Check(opcode)
    return check, [check.expected(*case) for case in check.cases]


def test_every_row_has_a_model():
    assert [opcode for opcode in SCALARS if not model_of(opcode)] == []
    assert set(LOGIC_INTO_EXEC) == set(TRUTH_TABLES)


def test_every_row_agrees_with_its_model():
    for opcode in SCALARS:
        check, expected = check_of(opcode)
        assert check.outputs() == expected, opcode


def faults_in(row, random):
    """The first always changes the meaning."""
    wrong_bit = 1 << random.randrange(row.results[0].bits) if row.results else 1

    def flipped(*values):
        found = row.function(*values)
        return (found[0] ^ wrong_bit, found[1]) if isinstance(found, tuple) else found ^ wrong_bit

    yield "a flipped bit", replace(row, function=flipped)
    if len(row.sources) > 1 and row.sources[0].bits == row.sources[1].bits:
        yield "swapped sources", replace(row, function=lambda a, b, *rest: row.function(b, a, *rest))
    for side in ("sources", "results"):
        for index, type in enumerate(types := getattr(row, side)):
            other = type._replace(kind="u" if type.kind == "i" else "i")
            if type.kind != "b":
                yield (
                    f"{side}[{index}] as {other}",
                    replace(row, **{side: (*types[:index], other, *types[index + 1 :])}),
                )
    if row.scc != "given":
        for rule in {"", "nonzero", "overflow"} - {row.scc}:
            yield f"SCC by {rule!r}", replace(row, scc=rule)
    elif row.results:
        yield "SCC inverted", replace(row, function=lambda *values: ((found := row.function(*values))[0], not found[1]))


def test_faults_planted_in_every_row_are_caught():
    """A fault may escape only if it changes nothing on five times as many other cases."""
    random, missed = Random(0), []
    for opcode, row in SCALARS.items():
        (check, expected), larger = check_of(opcode), Check(opcode, 5 * CASES)
        original = larger.outputs()
        for number, (fault, faulty) in enumerate(faults_in(row, random)):
            with pytest.MonkeyPatch.context() as patch:
                patch.setitem(SCALARS, opcode, faulty)
                if check.outputs() == expected and (number == 0 or larger.outputs() != original):
                    missed.append(f"{opcode}: {fault}")
    assert missed == []


def exec_is_right(name):
    source, old = 0xFFFF_0000_00FF_00FF, 0xF0F0_F0F0_0F0F_0F0F
    for arch, bits, result, register, mask in (
        ("gfx942", 64, "s[2:3]", "s[0:1]", "exec"),
        ("gfx1100", 32, "s2", "s0", "exec_lo"),
    ):
        new = logic(name, bits)(source, old)
        for form, saved in (("save", old % 2**bits), ("wr", new)):
            machine = Machine(arch, **{register: source, mask: old}).run(
                f"s_{name}_{form}exec_b{bits} {result}, {register}"
            )
            active = [bit(new, lane) for lane in range(bits)]
            if (machine[result], machine[mask], machine["src_scc"], machine.wave.active.tolist()) != (
                saved,
                new,
                1,
                active,
            ):
                return False
    return True


@pytest.mark.parametrize("name", LOGIC_INTO_EXEC)
def test_logic_into_exec_is_right_and_a_fault_in_it_is_caught(name, monkeypatch):
    assert exec_is_right(name)
    function, wrong_bit = LOGIC_INTO_EXEC[name], 1 << Random(name).randrange(64)
    monkeypatch.setitem(LOGIC_INTO_EXEC, name, lambda a, b: function(a, b) ^ wrong_bit)
    assert not exec_is_right(name)
    monkeypatch.setitem(LOGIC_INTO_EXEC, name, lambda a, b: function(b, a))
    assert exec_is_right(name) == (TRUTH_TABLES[name][1] == TRUTH_TABLES[name][2])
