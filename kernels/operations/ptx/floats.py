"""Exactly rounded arithmetic in f32, f64, f16 and bf16, and on pairs of halves.

Each row names its rounding mode, since the assembler may fuse a multiplication and an addition that name none.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, product

import numpy as np

from lanewise.kernels.operations.arithmetic import Meaning
from lanewise.kernels.operations.ptx.formats import FLOAT32, FLOAT64, HALVES, MODES, Float, rectified, unit
from lanewise.kernels.operations.ptx.rows import ALWAYS, EVERY_PLACE, UNSIGNED, Since, Theme, block, latest, plain
from lanewise.kernels.operations.record import Operation
from lanewise.kernels.types import PRED
from lanewise.model.arguments import Array
from lanewise.oracles import rounding
from lanewise.oracles.rounding import HALF

_float = Theme("float", "Floating Point Instructions")
_half = Theme("half", "Half Precision Floating Point Instructions")

# Each takes its operands, a format and a mode.
_ROUNDED: dict[str, tuple[int, Meaning]] = {
    "add": (2, rounding.add),
    "sub": (2, lambda a, b, *how: rounding.add(a, -b, *how)),
    "mul": (2, rounding.multiply),
    "fma": (3, rounding.fma),
    "mad": (3, rounding.fma),
    "div": (2, rounding.divide),
    "rcp": (1, lambda a, *how: rounding.divide(np.ones_like(a), a, *how)),
    "sqrt": (1, rounding.sqrt),
}
_SATURATING = ("add", "sub", "mul", "fma", "mad")
_UNDERFLOWING = ("mul", "fma", "mad", "div", "rcp")  # those whose subnormal results can be inexact


@dataclass(frozen=True)
class _Instruction:
    """One instruction on the numbers of one type, with nothing hidden yet."""

    name: str
    float: Float
    count: int
    compute: Meaning  # from float64 to float64
    since: Since = ALWAYS
    hides_underflow: bool = False

    def row(self, name: str = "", text: str = "") -> Operation:
        float, compute = self.float, self.compute
        hiding = float.hiding_underflow() if self.hides_underflow else []
        hiding += float.hiding_sign() if ".relu" in self.name else []
        hiding += [] if ".sat" in self.name else float.hiding_nan()
        return (_half if float.is_half else _float)(
            name or self.name,
            (float.type,) * self.count,
            float.type,
            lambda *operands: float.write(compute(*map(float.read, operands))),
            float.then(text or plain(self.name, self.count), hiding),
            since=latest([self.since, float.since]),
            registers_only=EVERY_PLACE if float.is_half else (),
        )


def _rounded(mnemonic: str, float: Float, mode: str, modifiers: str = "") -> _Instruction:
    (count, operation), flush = _ROUNDED[mnemonic], ".ftz" in modifiers
    hides = flush and mode != "rz" and mnemonic in _UNDERFLOWING

    def compute(*operands: Array) -> Array:
        x: Array = operation(*(map(float.flushed, operands) if flush else operands), float.format, mode)
        x = float.without_underflow(x) if hides else float.flushed(x) if flush else x
        return unit(x) if ".sat" in modifiers else rectified(x) if ".relu" in modifiers else x

    since = (80, 7.0) if ".relu" in modifiers else ALWAYS
    return _Instruction(f"{mnemonic}.{mode}{modifiers}.{float}", float, count, compute, since, hides)


def _signs(float: Float, ftz: str) -> Iterator[_Instruction]:
    read = float.flushed if ftz else np.asarray
    yield _Instruction(f"abs{ftz}.{float}", float, 1, lambda a: abs(read(a)))
    yield _Instruction(f"neg{ftz}.{float}", float, 1, lambda a: -read(a))


def _extreme(mnemonic: str, float: Float, modifiers: str) -> _Instruction:
    """-0 is less than +0. A NaN loses to a number, unless .NaN is given."""
    of_numbers, of_any = (np.fmin, np.minimum) if mnemonic == "min" else (np.fmax, np.maximum)
    choose, of_zeros = (
        of_any if ".NaN" in modifiers else of_numbers,
        np.bitwise_or if mnemonic == "min" else np.bitwise_and,
    )

    def compute(a: Array, b: Array) -> Array:
        # Multiplying makes a signalling NaN quiet, as C's fmin needs it.
        x, y = (float.flushed(each) if ".ftz" in modifiers else each * 1.0 for each in (a, b))
        if ".xorsign" in modifiers:
            size: Array = choose(abs(x), abs(y))
            return np.where(np.signbit(a) != np.signbit(b), -size, size)
        return np.where(x == y, of_zeros(x.view(np.int64), y.view(np.int64)).view(np.float64), choose(x, y))

    since = (86, 7.2) if ".xorsign" in modifiers else (80, 7.0) if float.is_half or ".NaN" in modifiers else ALWAYS
    return _Instruction(f"{mnemonic}{modifiers}.{float}", float, 2, compute, since)


def _extremes(float: Float, flushes: tuple[str, ...]) -> Iterator[_Instruction]:
    for mnemonic, ftz in product(("min", "max"), flushes):
        yield _extreme(mnemonic, float, ftz)
        if float is not FLOAT64:
            yield _extreme(mnemonic, float, f"{ftz}.NaN")
            yield _extreme(mnemonic, float, f"{ftz}.NaN.xorsign.abs")
        if float.is_half:  # in f32 this would show the sign of a NaN
            yield _extreme(mnemonic, float, f"{ftz}.xorsign.abs")


def _of_float(float: Float) -> Iterator[_Instruction]:
    flushes = ("", ".ftz") if float is FLOAT32 else ("",)
    for mnemonic, mode, ftz in product(_ROUNDED, MODES, flushes):
        if mnemonic != "mad" or mode == "rn":
            yield _rounded(mnemonic, float, mode, ftz)
            if float is FLOAT32 and mnemonic in _SATURATING:
                yield _rounded(mnemonic, float, mode, f"{ftz}.sat")
    yield from (each for ftz in flushes for each in _signs(float, ftz))
    yield from _extremes(float, flushes)


def _of_half(float: Float) -> Iterator[_Instruction]:
    flushes, clamps = (("", ".ftz"), ("", ".sat")) if float.format is HALF else (("",), ("",))
    for mnemonic, ftz, sat in product(("add", "sub", "mul", "fma"), flushes, clamps):
        yield _rounded(mnemonic, float, "rn", ftz + sat)
    for ftz in flushes:
        yield _rounded("fma", float, "rn", f"{ftz}.relu")
        yield from _signs(float, ftz)
    yield from _extremes(float, flushes)


def _fed(outer: _Instruction, inner: _Instruction, place: int) -> Operation:
    """`inner` gives an operand of `outer`. Between two rows of halves, the hiding of NaNs keeps them from fusing."""
    letters, end = "ABCD"[: outer.count + inner.count - 1], place + inner.count
    text = (
        f"{inner.name} _v, {', '.join(letters[place:end])}; "
        f"{outer.name} R, {', '.join([*letters[:place], '_v', *letters[end:]])};"
    )
    both = _Instruction(
        outer.name,
        outer.float,
        len(letters),
        lambda *x: outer.compute(*x[:place], inner.compute(*x[place:end]), *x[end:]),
        latest([outer.since, inner.since]),
    )
    return both.row(f"{outer.name}.of_{inner.name.partition('.')[0]}", text)


def _pairs_of_halves(float: Float) -> Iterator[Operation]:
    add, mul, fma = (_rounded(mnemonic, float, "rn") for mnemonic in ("add", "mul", "fma"))
    least, most, signs = _extreme("min", float, ""), _extreme("max", float, ""), tuple(_signs(float, ""))
    for (outer, inner), turn in zip(
        product((add, mul, fma, least, most, *signs), (*signs, mul, most)), cycle(range(3))
    ):
        yield _fed(outer, inner, turn % outer.count)


def _bits(float: Float) -> Iterator[Operation]:
    type, word, size = float.type, UNSIGNED[float.type.bits], f"b{float.type.bits}"
    moving = Theme("float", "Data Movement and Conversion Instructions")
    text = block(f"setp.nan.{float} _p, A, A;", f"mov.{size} R, A;", f"@_p mov.{size} R, 1;", pred="_p")
    yield moving(
        f"mov.{size}.{float}", (type,), word, lambda a: np.where(a != a, word.scalar(1), a.view(word.dtype)), text
    )
    yield moving(f"mov.{float}.{size}", (word,), type, lambda a: a.view(type.dtype), f"mov.{size} R, A;")

    # The sign of a NaN is open, so that of a float is taken only from a number.
    lines = (
        f"setp.nan.{float} _p, A, A;",
        f"selp.{float} _t, {'0f' if type.bits == 32 else '0d00000000'}00000000, A, _p;",
    )
    text = block(*lines, f"copysign.{float} R, _t, B;", pred="_p", **{size: "_t"})
    yield _float(f"copysign.{float}", (type, type), type, lambda a, b: np.copysign(b, np.where(a != a, 0, a)), text)
    yield _float(
        f"copysign.{float}.of_bits",
        (word, type),
        type,
        lambda a, b: np.copysign(b, a.view(type.dtype)),
        plain(f"copysign.{float}", 2),
        registers_only=[0],
    )


def _classes(float: Float) -> Iterator[Operation]:
    def subnormal(a: Array) -> Array:
        return np.asarray((abs(a) < float.format.smallest_normal) & (a != 0))

    tests: dict[str, Meaning] = {
        "finite": np.isfinite,
        "infinite": np.isinf,
        "number": lambda a: ~np.isnan(a),
        "notanumber": np.isnan,
        "normal": lambda a: np.isfinite(a) & ~subnormal(a),  # as the ISA has it, the zeros too
        "subnormal": subnormal,
    }
    yield from (_float(f"testp.{name}.{float}", (float.type,), PRED, test) for name, test in tests.items())


def rows() -> Iterator[Operation]:
    """The arithmetic of the groups "float" and "half"."""
    for float in (FLOAT32, FLOAT64):
        yield from (each.row() for each in _of_float(float))
        yield from _bits(float)
        yield from _classes(float)
    for float in HALVES:
        yield from (each.row() for each in _of_half(float))
        yield from _pairs_of_halves(float)
