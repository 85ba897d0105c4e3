"""Arithmetic on the bytes and halves of a word: dot products, pairs of halves, and the SIMD video instructions."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, product

import numpy as np

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.ptx.comparisons import RELATIONS
from lanewise.kernels.operations.ptx.rows import EVERY_PLACE, Theme
from lanewise.kernels.operations.ptx.words import clamped, joined, limits, parts, total, wide
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import S32, U32, Type
from lanewise.model.arguments import Array

_row = Theme("packed", "Integer Arithmetic Instructions")
_video = Theme("video", "SIMD Video Instructions")

VIDEO: dict[str, Meaning] = {
    "vadd": np.add,
    "vsub": np.subtract,
    "vabsdiff": lambda a, b: abs(a - b),
    "vmin": np.minimum,
    "vmax": np.maximum,
}
_SIMD = VIDEO | {"vavrg": lambda a, b: a + b + (a + b >= 0) >> 1}
# By the number of lanes: the mask of the result's lanes, and the lanes of A and B together that each operand takes.
# The first is what the instruction does when it names none.
_SELECTIONS = {
    2: (("10", "10", "32"), ("0", "01", "22"), ("1", "32", "10"), ("10", "13", "20")),
    4: (("3210", "3210", "7654"), ("20", "0123", "4444"), ("321", "7250", "1634"), ("1", "3311", "5076")),
}


def _dot(first: Type, second: Type, bits: int, start: int, a: Array, b: Array, c: Array) -> Array:
    x = wide(parts(a, bits, first.is_signed))
    return np.asarray(total(x * parts(b, 8, second.is_signed)[..., start : start + 32 // bits]) + c)


def _dot_products(first: Type, second: Type) -> Iterator[Operation]:
    sum = S32 if S32 in (first, second) else U32
    for name, bits, start in (("dp4a", 8, 0), ("dp2a.lo", 16, 0), ("dp2a.hi", 16, 2)):
        meaning = partial(_dot, first, second, bits, start)
        yield _row(f"{name}.{first}.{second}", (first, second, sum), sum, meaning, since=(61, 5.0))


def _on_pairs(name: str, meaning: Meaning) -> Operation:
    signed = name.endswith("s16x2")
    return _row(
        name,
        (U32, U32),
        U32,
        lambda a, b: joined(meaning(parts(a, 16, signed), parts(b, 16, signed)), 16),
        since=(90, 8.0),
        registers_only=EVERY_PLACE,
    )


def _simd(instruction: str, lanes: int, operation: Meaning, selection: tuple[str, str, str]) -> Operation:
    words, bits, letter = instruction.split("."), 32 // lanes, "h" if lanes == 2 else "b"
    signs = [word == "s32" for word in words if word.endswith("32")]  # the result's, unless it is `vset`; A's; B's
    mask, *sources = ([int(digit) for digit in reversed(digits)] for digits in selection)
    kept = sum((1 << bits) - 1 << bits * lane for lane in range(lanes) if lane not in mask)

    def meaning(a: Array, b: Array, c: Array) -> Array:
        both = b.astype(np.uint64) << 32 | a
        x, y = (wide(parts(both, bits, signed).take(at, -1)) for signed, at in zip(signs[-2:], sources, strict=True))
        results = operation(x, y)
        if "add" in words:
            return np.asarray(total(results.take(mask, -1)) + c)
        results = clamped(results, *limits(bits, signs[0])) if "sat" in words else results
        return np.asarray(joined(results, bits) & (kept ^ 0xFFFFFFFF) | c & kept)

    result, first, second = ("" if selection == _SELECTIONS[lanes][0] else f".{letter}{each}" for each in selection)
    text = f"{instruction} R{result}, A{first}, B{second}, C;"
    name = instruction + result + first + second
    return _video(name, (U32,) * 3, U32, meaning, text, registers_only=EVERY_PLACE)


def _simd_video(lanes: int) -> Iterator[Operation]:
    """Each operation with each ending, on like types; and on mixed types with selectors, which take turns."""
    whole, *others = _SELECTIONS[lanes]
    selections = cycle([*others, whole])
    mixed = cycle(("s32.u32.s32", "u32.s32.u32", "u32.s32.s32", "s32.u32.u32", "s32.s32.u32"))
    for (name, operation), ending in product(_SIMD.items(), ("", ".sat", ".add")):
        for type in (S32, U32):
            yield _simd(f"{name}{lanes}.{type}.{type}.{type}{ending}", lanes, operation, whole)
        yield _simd(f"{name}{lanes}.{next(mixed)}{ending}", lanes, operation, next(selections))
    # With a mask, the ISA's text and its pseudocode differ on which operand fills the other lanes of `vset`.
    for (relation, test), types in zip(RELATIONS.items(), cycle(("s32.u32", "u32.s32"))):
        yield _simd(f"vset{lanes}.s32.s32.{relation}", lanes, test, whole)
        yield _simd(f"vset{lanes}.u32.u32.{relation}", lanes, test, whole)
        yield _simd(f"vset{lanes}.{types}.{relation}.add", lanes, test, next(selections))


def rows() -> Iterator[Operation]:
    """Those of the group "packed", and the SIMD part of "video"."""
    for first, second in product((S32, U32), repeat=2):
        yield from _dot_products(first, second)
    for (name, meaning), kind in product((("add", np.add), ("min", np.minimum), ("max", np.maximum)), "su"):
        yield _on_pairs(f"{name}.{kind}16x2", meaning)
    yield _on_pairs("min.relu.s16x2", lambda a, b: np.maximum(np.minimum(a, b), 0))
    yield _on_pairs("max.relu.s16x2", lambda a, b: np.maximum(np.maximum(a, b), 0))
    yield from _simd_video(2)
    yield from _simd_video(4)
