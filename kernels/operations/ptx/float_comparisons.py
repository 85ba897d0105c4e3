"""Comparing floating-point numbers, and selecting by their sign."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.ptx.comparisons import COMBINERS, RELATIONS, TRUTHS, combined, combining, setting
from lanewise.kernels.operations.ptx.formats import FLOAT32, FLOAT64, HALVES, Float
from lanewise.kernels.operations.ptx.rows import MOVABLE, Theme, block, plain
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import F32, PRED, S16, S32, U16, U32, Type
from lanewise.oracles.rounding import HALF

_float = Theme("float", "Comparison and Selection Instructions")
_half = Theme("half", "Half Precision Comparison Instructions")

# With a NaN, the plain relations are false, and those that end in "u" are true.
_RELATIONS: dict[str, Meaning] = RELATIONS | {
    "ne": lambda a, b: (a < b) | (a > b),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "nan": lambda a, b: np.isnan(a) | np.isnan(b),
}


def _test(relation: str, float: Float, ftz: str) -> Meaning:
    return lambda a, b: _RELATIONS[relation](float.read(a, bool(ftz)), float.read(b, bool(ftz)))


def _of_float(float: Float, ftz: str) -> Iterator[Operation]:
    type, suffix = float.type, f"{ftz}.{float}"[1:]
    for relation, (combiner, negation), result in zip(_RELATIONS, cycle(COMBINERS), cycle(TRUTHS)):
        test = _test(relation, float, ftz)
        yield _float(f"setp.{relation}.{suffix}", (type, type), PRED, test)
        yield replace(setting(relation, suffix, type, test, result), group="float")
        if not ftz:
            yield replace(combining(relation, suffix, type, test, combiner, negation), group="float")


def _on_halves(name: str, float: Float, result: Type, meaning: Meaning, text: str = "", *more: Type) -> Operation:
    operands = (float.type, float.type, *more)
    return _half(name, operands, result, meaning, text, since=float.since, registers_only=(0, 1))


def _predicate_of_halves(relation: str, float: Float, ftz: str, turn: int) -> Operation:
    """A pair gives two predicates, of which the rows take each in turn. A single half has each combiner in turn."""
    test, instruction = _test(relation, float, ftz), f"setp.{relation}{ftz}.{float}"
    if float.is_pair:
        text = block(f"{instruction} {'_p|R' if turn % 2 else 'R|_p'}, A, B;", pred="_p")
        return _on_halves(f"{instruction}.{turn % 2}", float, PRED, lambda a, b: test(a, b)[..., turn % 2], text)
    if turn % 3:
        return _on_halves(instruction, float, PRED, test)
    combiner, _ = COMBINERS[turn // 3 % 3]
    return _on_halves(f"setp.{relation}.{combiner}{ftz}.{float}", float, PRED, combined(test, combiner, ""), "", PRED)


def _number_of_halves(relation: str, float: Float, ftz: str, turn: int) -> Operation:
    """`set`, whose true is all ones in an integer and 1.0 in a half."""
    test, results = _test(relation, float, ftz), (U32, S32) if float.is_pair else (U16, S32, U32, S16)
    if turn % 2 and (float.is_pair or float.format is HALF):
        name = f"set.{relation}{ftz}.{float}.{float}"
        return _on_halves(name, float, float.type, lambda a, b: float.write(test(a, b) * 1.0))
    result = results[turn // 2 % len(results)]
    name = f"set.{relation}{ftz}.{result}.{float}"
    return _on_halves(name, float, result, lambda a, b: float.from_bits(test(a, b) * -1), plain(name, 2))


def _by_sign(name: str, ftz: str) -> Operation:
    type = MOVABLE[name]
    return _float(
        f"slct{ftz}.{name}.f32",
        (type, type, F32),
        type,
        lambda a, b, c: np.where(FLOAT32.read(c, bool(ftz)) >= 0, a, b),
    )


def rows() -> Iterator[Operation]:
    """The comparisons of the groups "float" and "half"."""
    for float, ftz in ((FLOAT32, ""), (FLOAT32, ".ftz"), (FLOAT64, "")):
        yield from _of_float(float, ftz)
    yield from (_by_sign(name, ftz) for name in ("b16", "s32", "u64", "f32", "f64") for ftz in ("", ".ftz"))
    for float in HALVES:
        for turn, relation in enumerate(_RELATIONS):
            for ftz in ("", ".ftz") if float.format is HALF and turn % 3 == 2 else ("",):
                yield _predicate_of_halves(relation, float, ftz, turn + len(ftz) // 4)
                yield _number_of_halves(relation, float, ftz, turn + len(ftz) // 4)
