"""The scalar video instructions. Their modifiers have thousands of combinations, so the rows take them in turn.

The ISA gives the intermediate result 34 bits, and 33 in the secondary operation. Rows that would show what becomes of
the bits beyond are left out: .min and .max always follow .sat, and `vshl` has none of the three.
"""

from collections.abc import Iterator
from itertools import cycle, product

import numpy as np

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.ptx.comparisons import RELATIONS
from lanewise.kernels.operations.ptx.packed import VIDEO
from lanewise.kernels.operations.ptx.rows import EVERY_PLACE, Theme
from lanewise.kernels.operations.ptx.words import clamped, limits, parts, wide
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import U32
from lanewise.model.arguments import Array

_row = Theme("video", "Scalar Video Instructions")

# The size and the number of the part that each selector names.
_PARTS = {"": (32, 0), ".h0": (16, 0), ".h1": (16, 1), ".b0": (8, 0), ".b1": (8, 1), ".b2": (8, 2), ".b3": (8, 3)}
_SELECTORS = (("", ""), (".b0", ".h1"), (".h0", ""), (".b3", ".b1"), ("", ".b2"), (".h1", ".h0"), (".b2", ".b3"))
_SECONDARY = {"add": np.add, "min": np.minimum, "max": np.maximum}
_TYPES = ("s32.s32.s32", "u32.u32.u32", "s32.u32.s32", "u32.s32.u32", "s32.u32.u32", "u32.s32.s32")


def _selected(a: Array, selector: str, signed: bool) -> Array:
    bits, at = _PARTS[selector]
    return wide(parts(a, bits, signed)[..., at])


def _scalar(instruction: str, operation: Meaning, selectors: tuple[str, str], merge: str = "") -> Operation:
    words, (first, second), (bits, at) = instruction.split("."), selectors, _PARTS[merge]
    signed, *signs = [False, *(word == "s32" for word in words if word.endswith("32"))][-3:]  # `vset` is unsigned
    secondary, field = _SECONDARY.get(words[-1]), (1 << bits) - 1 << bits * at

    def meaning(a: Array, b: Array, *c: Array) -> Array:
        result = wide(operation(_selected(a, first, signs[0]), _selected(b, second, signs[1])))
        result = clamped(result, *limits(bits, signed)) if "sat" in words else result
        if secondary:
            return np.asarray(secondary(result, _selected(c[0], "", signed)))
        return result << bits * at & field | wide(c[0]) & ~field if merge else result

    count = 3 if secondary or merge else 2
    text = f"{instruction} R{merge}, A{first}, B{second}{', C' * (count - 2)};"
    name = instruction + _named(r=merge, a=first, b=second)
    return _row(name, (U32,) * count, U32, meaning, text, registers_only=EVERY_PLACE)


def _named(**selectors: str) -> str:
    return "".join(f".{operand}_{selector[1:]}" for operand, selector in selectors.items() if selector)


def _arithmetic() -> Iterator[Operation]:
    selectors, merges, types = cycle(_SELECTORS[1:]), cycle(list(_PARTS)[1:]), cycle(_TYPES[:5])
    for name, operation in VIDEO.items():
        for each in _TYPES:
            yield _scalar(f"{name}.{each}.sat", operation, ("", ""))
        for each, ending in product(_TYPES[:2], ("", ".add")):
            yield _scalar(f"{name}.{each}{ending}", operation, ("", ""))
        for ending in ("", ".sat", ".sat.add", ".sat.min", ".sat.max"):
            yield _scalar(f"{name}.{next(types)}{ending}", operation, next(selectors))
        for ending in ("", ".sat"):
            yield _scalar(f"{name}.{next(types)}{ending}", operation, next(selectors), next(merges))


def _shifting(shift: Meaning, mode: str) -> Meaning:
    return lambda a, b: shift(a, np.minimum(b, 32) if mode == "clamp" else b & 31)


def _shifts() -> Iterator[Operation]:
    selectors, merges = cycle(_SELECTORS[1:]), cycle(list(_PARTS)[1:])
    for (name, shift), mode, type in product(
        (("vshl", np.left_shift), ("vshr", np.right_shift)), ("clamp", "wrap"), ("s32", "u32")
    ):
        operation, head = _shifting(shift, mode), f"{name}.{type}.{type}.u32"
        yield _scalar(f"{head}.{mode}", operation, ("", ""))
        yield _scalar(f"{head}.{mode}.add", operation, next(selectors))
        yield _scalar(f"{head}.{mode}", operation, next(selectors), next(merges))
        if name == "vshr":
            other = "u32" if type == "s32" else "s32"
            yield _scalar(f"vshr.{other}.{type}.u32.sat.{mode}", operation, ("", ""))
            yield _scalar(f"{head}.sat.{mode}.{'min' if mode == 'wrap' else 'max'}", operation, next(selectors))


def _comparisons() -> Iterator[Operation]:
    selectors, merges, secondaries = cycle(_SELECTORS), cycle(list(_PARTS)[1:]), cycle(_SECONDARY)
    types = cycle(("s32.s32", "u32.u32", "s32.u32", "u32.s32"))
    for relation, test in RELATIONS.items():
        yield _scalar(f"vset.{next(types)}.{relation}", test, ("", ""))
        yield _scalar(f"vset.{next(types)}.{relation}.{next(secondaries)}", test, next(selectors))
        yield _scalar(f"vset.{next(types)}.{relation}", test, next(selectors), next(merges))


def _multiply_add(types: str, modifiers: str, selectors: tuple[str, str], negated: str = "") -> Operation:
    """`negated` is the letter of the operand that has a minus sign. The result's type plays no part."""
    (first, second), signs = selectors, [type == "s32" for type in types.split(".")[1:]]
    signed, shift = any(signs) or bool(negated), int(modifiers.partition("shr")[2] or 0)

    def meaning(a: Array, b: Array, c: Array) -> Array:
        product, addend = _selected(a, first, signs[0]) * _selected(b, second, signs[1]), _selected(c, "", signed)
        result = product - addend if negated == "C" else addend - product if negated else product + addend
        result = result + (".po" in modifiers) >> shift
        return clamped(result, *limits(32, signed)) if ".sat" in modifiers else result

    instruction, operands = f"vmad.{types}{modifiers}", f"A{first}, B{second}, C"
    text = f"{instruction} R, {operands.replace(negated, '-' + negated) if negated else operands};"
    name = instruction + _named(a=first, b=second) + f".minus_{negated.lower()}" * len(negated)
    return _row(name, (U32,) * 3, U32, meaning, text, registers_only=EVERY_PLACE)


def _multiply_adds() -> Iterator[Operation]:
    # With a part as a factor, the product fits in int64.
    selectors = cycle(_SELECTORS[1:])
    for types in ("s32.s32.s32", "u32.u32.u32", "s32.u32.s32", "s32.s32.u32"):
        yield _multiply_add(types, "", ("", ""))
        for modifiers in ("", ".sat", ".shr7", ".sat.shr15", ".po", ".po.sat.shr7", ".po.shr15"):
            yield _multiply_add(types, modifiers, next(selectors))
        # Where C is subtracted from an unsigned product, the ISA's text and its pseudocode extend it differently.
        for negated in "A" if types.startswith("u") else "BC":
            yield _multiply_add(types, "", ("", ""), negated)
            yield _multiply_add(types, ".sat", next(selectors), negated)


def rows() -> Iterator[Operation]:
    """The scalar part of the group "video"."""
    for some in (_arithmetic, _shifts, _comparisons, _multiply_adds):
        yield from some()
