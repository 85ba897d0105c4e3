"""Every vector row against its model, and faults planted in every row against that same check."""

import itertools
import re
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np
import pytest

from lanewise.backends.simulator.tables import vector_rows
from lanewise.backends.simulator.wave import Chip

from . import float_models, integer_models  # noqa: F401 (they fill the list of models)
from .machine import FLUSHING, USUAL, Machine
from .models import model_of
from .number_formats import Packed, type_named

CASES = 192
OLD = 0x1234_5678_9ABC_DEF1  # in the destination
BIT = type_named("u1")
KEEP_ON_CDNA = r"v_((mad|fma)([am]k)?|div_fixup|(min|max|med)3(_num)?)_.16|v_(add|sub)_i16|v_(ashr|cvt.*)_pk_.*"


def every_row():
    """Each once. Those that differ between chips come again for each."""
    shared = vector_rows("gfx942")
    for arch in ("gfx942", "gfx950", "gfx1100", "gfx1201"):
        for opcode, row in vector_rows(arch).items():
            if arch == "gfx942" or shared.get(opcode) is not row:
                yield opcode, arch


ROWS = list(every_row())


@cache
def samples(type, values):
    """Bits of that type, with noise above them."""
    random, count = Random(0), 4 * CASES
    if isinstance(type, Packed):
        elements = [each % 2**type.element.bits for each in samples(type.element, values)]
        found = [type.joined(random.choices(elements, k=type.count)) for _ in range(count)]
    else:
        found = [type.encoded(random.choice(values))[0] if values else type.sample(random) for _ in range(count)]
    return [(each | random.getrandbits(64) << type.bits) % 2**64 for each in found]


@cache
def inputs(types, values, count):
    """A row of registers for each operand. In some cases, one operand repeats another, or nearly."""
    random = Random(count)
    rows = [random.choices(samples(type, values), k=count) for type in types]
    for a, b in itertools.combinations(range(len(types)), 2):
        if types[a] == types[b] and not values:
            for case in random.sample(range(count), count // 6):
                rows[a][case] = rows[b][case] ^ random.choice((0, 0, 1, 1 << types[a].bits - 1))
    return np.array(rows, np.uint64)


@cache
def decoded(type, words):
    return [type.value(word % 2**type.bits) for word in words]


class Check:
    """Runs an opcode on many cases at once, one in each lane, and compares it with its model."""

    def __init__(self, opcode, arch, count=CASES):
        self.opcode, self.arch, self.count, self.model = opcode, arch, count, model_of(opcode, arch)
        self.words, results = (side.split() for side in self.model.signature.split("->"))
        self.sources = [type_named({"vcc": "u1", "lane": "u6"}.get(word, word.lstrip("="))) for word in self.words]
        self.results = list(map(type_named, results))
        self.inputs = inputs(tuple(self.sources), self.model.values, count).copy()
        self.lanes = Chip(arch).lanes
        if "lane" in self.words:
            self.inputs[-1] = np.arange(count) % self.lanes
        self.expected = cache(self._expected)

    @property
    def settings(self):
        """Modes, biases and modifiers to run it under."""
        yield USUAL, 0, ""
        yield USUAL, 1, ""
        if self.model.ulps:
            yield USUAL, -1, ""
        if self.results[0].kind in "iu" and self.results[0] != BIT:
            yield USUAL, 0, "clamp"
        if any(type.kind == "f" for type in (*self.sources, *self.results)):
            yield FLUSHING | 0xC0 * (self.results[0] == type_named("f16x2")), 0, ""

    def outputs(self, mode, bias, modifier):
        machine = Machine(self.arch, mode=mode, bias=bias, count=self.count // self.lanes, **{"v[8:9]": OLD})
        results, sources = [], []
        for index, (word, type, values) in enumerate(zip(self.words, self.sources, self.inputs, strict=True)):
            if type == BIT:
                name, bits = "vcc" if word == "vcc" else "s[6:7]", (values % 2).astype(bool)
                machine[name] = machine.wave.shape.mask_of(bits)
            else:
                name = self._vector(8 if word[0] == "=" else 2 * index, type)
                machine[name] = values
            sources += [name] * (word[0] != "=" and word not in ("vcc", "lane"))
        for type in self.results:
            results.append(("s[8:9]" if self.lanes == 64 else "s8") if type == BIT else self._vector(8, type))
        machine.run(f"{self.opcode} {', '.join(results + sources)} {modifier}".strip())
        found = [machine[name] if name[0] == "v" else machine.wave.shape.lanes_in(machine[name]) for name in results]
        return np.array(found, np.uint64)

    @staticmethod
    def _vector(first, type):
        return f"v[{first}:{first + 1}]" if type.bits == 64 else f"v{first}"

    def _expected(self, mode, follows_rival, modifier):
        """For each result and case, its bits and which of them are defined."""
        function, flushes = self.model.rival if follows_rival else self.model.function, self.model.flushes

        def is_flushed(type, is_result):
            if type not in map(type_named, ("f16", "f32", "f64")) or flushes == "never":
                return False
            by_mode = not mode & (0x30 if type.bits == 32 else 0xC0)
            return flushes == "always" or (by_mode and (is_result or flushes != "results"))

        def column(type, words):
            values = decoded(type, tuple(words))
            return list(map(type.flushed, values)) if is_flushed(type, False) else values

        def encoded(type, values):
            if is_flushed(type, True):
                values = [each if each is None else type.flushed(type.rounded(each)) for each in values]
            elif modifier and type != BIT:
                values = map(type.saturated, values)
            return [(0, 0) if each is None else type.encoded(each) for each in values]

        found = list(map(function, *map(column, self.sources, self.inputs.tolist())))
        columns = zip(*found, strict=True) if len(self.results) > 1 else [found]
        return np.array(list(map(encoded, self.results, columns)), np.uint64).transpose(2, 0, 1)

    def problems(self):
        for mode, bias, modifier in self.settings:
            found = self.outputs(mode, bias, modifier)
            expected, defined = self.expected(mode, bool(bias and self.model.rival), modifier)
            wrong = (found ^ expected) & defined != 0
            if bias and self.model.ulps:
                wrong = self._strays(found, expected, bias) & (defined == 2 ** self.results[0].bits - 1)
            elif self.results[0].bits in (8, 16):
                wrong[0] |= found[0] >> np.uint64(16) != self._upper_half()
            for result, case in zip(*np.nonzero(wrong), strict=True):
                given = [hex(each) for each in self.inputs[:, case]]
                outcome = f"{found[result, case]:#x}, not {expected[result, case]:#x}"
                yield f"{mode=:#x} {bias=} {modifier} {given}: {outcome}"
        yield from self._hidden_doubts()

    def _upper_half(self):
        """Of the register that takes a narrow result. See LLVM's zeroesHigh16BitsOfDest."""
        if self.words[-1][0] == "=":
            return self.inputs[-1] >> np.uint64(16) & np.uint64(0xFFFF)
        return OLD >> 16 & 0xFFFF if self.lanes == 32 or re.fullmatch(KEEP_ON_CDNA, self.opcode) else 0

    def _strays(self, found, expected, bias):
        """Whether each is too far from the nearest, or on the wrong side. All do if too few have moved."""
        sign = self.results[0].sign
        steps = (found % np.uint64(sign)).astype(np.int64) - (expected % np.uint64(sign)).astype(np.int64)
        steps *= np.where(expected >= sign, -bias, bias)
        has_moved = (steps >= max(1, self.model.ulps // 2)).mean() > 0.1
        return (
            (steps < 0) | (steps > 2 * self.model.ulps - 1) | ((found ^ expected) & np.uint64(sign) != 0) | ~has_moved
        )

    def _hidden_doubts(self):
        if (
            self.model.rival
            and not self.model.values
            and (self.outputs(USUAL, 0, "") == self.outputs(USUAL, 1, "")).all()
        ):
            yield "a biased launch changes nothing"


check_of = cache(Check)


def test_every_row_has_a_model():
    assert [row for row in ROWS if not model_of(*row)] == []


def test_every_row_agrees_with_its_model():
    assert {row: problem for row in ROWS if (problem := next(check_of(*row).problems(), None))} == {}


def test_the_models_define_most_results():
    def defined(check):
        return (check.expected(USUAL, False, "")[1] != 0).mean()

    assert [row for row in ROWS if defined(check_of(*row)) < 0.2] == []


def flipping(function, result, place, type):
    def flip(found):
        if type.kind == "f":
            narrow = found.astype(f"f{type.bits // 8}")
            return (narrow.view(f"u{narrow.itemsize}") ^ 1 << place % type.bits).view(narrow.dtype)
        return ~found if type.kind == "m" else found.astype(np.uint64) ^ np.uint64(1 << place % type.bits)

    def flipped(*sources):
        found = function(*sources)
        return (*found[:result], flip(found[result]), *found[result + 1 :]) if isinstance(found, tuple) else flip(found)

    return flipped


def faults_in(row, random):
    """The first always changes the meaning."""

    def changed(items, index, item):
        return (*items[:index], item, *items[index + 1 :])

    for index, type in enumerate(row.results):
        yield "a flipped bit", replace(row, function=flipping(row.function, index, random.randrange(64), type))
    for a, b in itertools.combinations(range(len(row.sources)), 2):
        if row.sources[a] == row.sources[b]:

            def swapped(*values, a=a, b=b):
                return row.function(*changed(changed(values, a, values[b]), b, values[a]))

            yield f"sources {a} and {b} swapped", replace(row, function=swapped)
    for side in ("sources", "results"):
        for index, type in enumerate(types := getattr(row, side)):
            others = [type._replace(kind="u" if type.kind == "i" else "i")] * (type.kind in "iuh" and type.bits < 64)
            others += [type._replace(bits=48 - type.bits)] * (type.kind in "iub" and type.bits in (16, 32))
            for other in others:
                yield f"{side}[{index}] as {other}", replace(row, **{side: changed(types, index, other)})
    if any(type.kind == "f" for type in row.sources):
        for flushes in {None, True, False} - {row.flushes}:
            yield f"{flushes=}", replace(row, flushes=flushes)
    if row.results[0].kind == "f":
        yield "another accuracy", replace(row, error=0 if row.error else 1)
    if row.rival:
        yield "no rival", replace(row, rival=None)


def is_caught(check):
    try:
        return next(check.problems(), None) is not None
    except OverflowError:  # NumPy refuses a constant that the faulty type cannot hold
        return True


def meaning(check):
    """What a row does, but for the exact size of its errors."""
    runs = [check.outputs(*setting) for setting in check.settings if not (setting[1] and check.model.ulps)]
    element = getattr(check.results[0], "element", check.results[0])
    if element.kind == "f":  # the payload of a NaN is left open
        fields = np.arange(0, check.results[0].bits, element.bits, dtype=np.uint64)[:, None]
        for run in runs:
            run[0][(run[0] >> fields & np.uint64(element.sign - 1) > element.largest + 1).any(0)] = 1
    return np.array(runs)


def test_faults_planted_in_every_row_are_caught():
    """A fault may escape only if it changes nothing on five times as many other cases."""
    random, missed = Random(0), []
    for opcode, arch in ROWS:
        table, check = vector_rows(arch), check_of(opcode, arch)
        row, larger, original = table[opcode], None, None
        for number, (fault, faulty) in enumerate(faults_in(row, random)):
            with pytest.MonkeyPatch.context() as patch:
                patch.setitem(table, opcode, faulty)
                if is_caught(check):
                    continue
                larger = larger or Check(opcode, arch, 5 * CASES)
                found = meaning(larger)
            original = meaning(larger) if original is None else original
            if number == 0 or (found != original).any():
                missed.append(f"{opcode} on {arch}: {fault}")
    assert missed == []
