"""Comparing integers, selecting, logic on predicates, and instructions under a predicate."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle

import numpy as np

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.ptx.logic import BOOLEAN
from lanewise.kernels.operations.ptx.rows import BITS, INTEGERS, MOVABLE, Theme, block
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import F32, PRED, S32, U32, Type
from lanewise.model.arguments import Array

_row = Theme("compare", "Comparison and Selection Instructions")
_logic = Theme("predicate", "Logic and Shift Instructions")

RELATIONS: dict[str, Meaning] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_UNSIGNED = {"lo": np.less, "ls": np.less_equal, "hi": np.greater, "hs": np.greater_equal}
# How a comparison is combined with the predicate C, which "!" negates.
COMBINERS = tuple((name, negation) for negation in ("", "!") for name in BOOLEAN)
# What `set` writes for true.
TRUTHS = {U32: np.uint32(0xFFFFFFFF), S32: np.int32(-1), F32: np.float32(1)}


def combined(test: Meaning, combiner: str, negation: str) -> Meaning:
    """The meaning of a comparison with a Boolean operator."""
    return lambda a, b, c: BOOLEAN[combiner](test(a, b), ~c if negation else c)


def as_number(test: Meaning, truth: np.generic) -> Meaning:
    """The meaning of `set`."""
    return lambda *operands: test(*operands) * truth


def combining(relation: str, suffix: str, type: Type, test: Meaning, combiner: str, negation: str) -> Operation:
    """`setp` with a Boolean operator. `suffix` is what follows the operator, as "s32"."""
    instruction = f"setp.{relation}.{combiner}.{suffix}"
    name, text = instruction + ".not" * len(negation), f"{instruction} R, A, B, {negation}C;"
    return _row(name, (type, type, PRED), PRED, combined(test, combiner, negation), text)


def setting(relation: str, suffix: str, type: Type, test: Meaning, result: Type, combiner: str = "") -> Operation:
    """`set`. A `suffix` such as "ftz.f32" has the destination's type put before its last word."""
    name = ".".join(filter(None, ["set", relation, combiner, suffix[:-4], result.name, suffix[-3:]]))
    if combiner:
        return _row(name, (type, type, PRED), result, as_number(combined(test, combiner, ""), TRUTHS[result]))
    return _row(name, (type, type), result, as_number(test, TRUTHS[result]))


def _complement(relation: str, type: Type, combiner: str) -> Operation:
    """The second destination of `setp`."""
    instruction = f"setp.{relation}.{combiner}.{type}"
    meaning = combined(lambda a, b: ~RELATIONS[relation](a, b), combiner, "")
    text = block(f"{instruction} _p|R, A, B, C;", pred="_p")
    return _row(f"{instruction}.second", (type, type, PRED), PRED, meaning, text)


def _comparing() -> Iterator[Operation]:
    for name, type in BITS.items():
        yield from (_row(f"setp.{each}.{name}", (type, type), PRED, RELATIONS[each]) for each in ("eq", "ne"))
    for turn, type in enumerate(INTEGERS):
        for relation, test in (RELATIONS if type.is_signed else RELATIONS | _UNSIGNED).items():
            yield _row(f"setp.{relation}.{type}", (type, type), PRED, test)
        # Each type pairs the relations with the other modifiers in a different way.
        for at, (relation, test) in enumerate(RELATIONS.items(), turn):
            combiner, negation = COMBINERS[at % 6]
            yield combining(relation, type.name, type, test, combiner, negation)
            yield setting(relation, type.name, type, test, list(TRUTHS)[at % 3])
            if at % 3 == 0:
                other = list(BOOLEAN)[turn % 3]
                yield _complement(relation, type, other)
                yield setting(relation, type.name, type, test, U32, other)


def _selecting() -> Iterator[Operation]:
    for name, type in MOVABLE.items():
        yield _row(f"selp.{name}", (type, type, PRED), type, lambda a, b, c: np.where(c, a, b))
        yield _row(f"slct.{name}.s32", (type, type, S32), type, lambda a, b, c: np.where(c >= 0, a, b))


def _where(meaning: Meaning, negation: str, *operands: Array) -> Array:
    *values, predicate = operands
    return np.where(~predicate if negation else predicate, meaning(*values), values[0])


def predicated(operations: Iterable[Operation]) -> Iterator[Operation]:
    """Each single instruction under a predicate, its new last operand. Where it is skipped, the result is A."""
    for operation, negation in zip(operations, cycle(("", "!"))):
        type, guard = operation.result, "ABCD"[len(operation.operands)]
        yield Operation(
            f"{operation.name}.{'unless' if negation else 'if'}",
            (*operation.operands, PRED),
            type,
            partial(_where, operation.meaning, negation),
            {"ptx": block(f"mov.{type} R, A;", f"@{negation}{guard} {operation.spellings['ptx']}")},
            needs=operation.needs,
            registers_only=(*operation.registers_only, len(operation.operands)),
            group="predicate",
            section=operation.section,
        )


def rows() -> Iterator[Operation]:
    """Those of the groups "compare" and "predicate" that need no floating point."""
    yield from _comparing()
    yield from _selecting()
    yield from (_logic(f"{name}.pred", (PRED, PRED), PRED, meaning) for name, meaning in BOOLEAN.items())
    yield _logic("not.pred", (PRED,), PRED, np.invert)
