"""PTX's floating-point types: how registers hold them, and how a row hides what the ISA leaves open about a result."""

from dataclasses import dataclass

import numpy as np

from lanewise.kernels.operations.ptx.rows import ALWAYS, Since, block
from lanewise.kernels.operations.ptx.words import joined, parts
from lanewise.kernels.types import F32, F64, U16, U32, Type
from lanewise.model.arguments import Array
from lanewise.oracles.rounding import BFLOAT, DOUBLE, HALF, SINGLE, Format


@dataclass(frozen=True)
class Float:
    """A floating-point type of PTX. A program holds the 16-bit types as bits, where a NaN's would show."""

    name: str
    format: Format
    type: Type
    since: Since = ALWAYS  # what a row needs to hide a NaN of it

    def __str__(self) -> str:
        return self.name

    @property
    def is_half(self) -> bool:
        return self.type.is_integer

    @property
    def is_pair(self) -> bool:
        return self.type is U32

    def read(self, a: Array, flush: bool = False) -> Array:
        """A register's numbers as float64, with a new axis for a pair."""
        if self.is_half:
            a = parts(a, 16) if self.is_pair else a
            a = a.view(np.float16) if self.format is HALF else (a.astype(np.uint32) << 16).view(np.float32)
        numbers = a.astype(np.float64, copy=False)
        return self.flushed(numbers) if flush else numbers

    def write(self, x: Array) -> Array:
        """The register that holds these numbers. A half that is a NaN has every bit set, as after `hiding_nan`."""
        if not self.is_half:
            return x.astype(self.type.dtype, copy=False)
        half = self.format is HALF
        bits = x.astype(np.float16).view(np.uint16) if half else x.astype(np.float32).view(np.uint32) >> 16
        return self.from_bits(np.where(np.isnan(x), np.uint16(0xFFFF), bits))

    def from_bits(self, halves: Array) -> Array:
        """The register that holds these halves."""
        return joined(halves, 16) if self.is_pair else halves

    def flushed(self, x: Array) -> Array:
        """As by .ftz: a subnormal becomes the zero of its sign."""
        return np.asarray(x * (abs(x) >= self.format.smallest_normal))

    def hiding_nan(self) -> list[str]:
        """Lines that set every bit of a half in R that is a NaN."""
        bits = self.type.bits
        return [f"set.nan.u{bits}.{self} _t, R, R;", f"or.b{bits} R, R, _t;"] if self.is_half else []

    def hiding_sign(self) -> list[str]:
        """Lines for after .relu, of which the ISA does not say what it makes of -0."""
        return [f"and.b{self.type.bits} R, R, {'0x7fff7fff' if self.is_pair else '0x7fff'};"]

    def hiding_underflow(self) -> list[str]:
        """Lines that flush the smallest normal too. The ISA does not say if .ftz flushes what rounds up to it."""
        smallest = "0x00800000" if not self.is_half else "0x04000400" if self.is_pair else "0x0400"
        return [
            f"mov.b{self.type.bits} _u, {smallest};",
            f"abs.{self} _t, R;",
            f"set.ne.{self}.{self} _t, _t, _u;",
            f"mul.rn.{self} R, R, _t;",
        ]

    def without_underflow(self, x: Array) -> Array:
        """What .ftz and then `hiding_underflow` leave."""
        return np.asarray(x * (abs(x) > self.format.smallest_normal))

    def then(self, line: str, hiding: list[str]) -> str:
        """An instruction that gives this type, with the lines that follow it and the registers that they name."""
        text = " ".join([line, *hiding])
        scratch = ", ".join([name for name in ("_t", "_u", "_v") if name in text])
        return block(text, **{f"b{self.type.bits}": scratch}) if scratch else text


def unit(x: Array) -> Array:
    """As by .sat: clamped to [+0, 1], where a NaN gives 0."""
    return np.where(x > 0, np.minimum(x, 1.0), 0.0)


def rectified(x: Array) -> Array:
    """As by .relu."""
    return np.where(x <= 0, 0.0, x)


FLOAT32, FLOAT64 = Float("f32", SINGLE, F32), Float("f64", DOUBLE, F64)
FLOAT16, FLOAT16X2 = Float("f16", HALF, U16, (53, 6.5)), Float("f16x2", HALF, U32, (53, 6.5))
BFLOAT16, BFLOAT16X2 = Float("bf16", BFLOAT, U16, (90, 7.8)), Float("bf16x2", BFLOAT, U32, (90, 7.8))
HALVES = (FLOAT16, FLOAT16X2, BFLOAT16, BFLOAT16X2)
MODES = ("rn", "rz", "rm", "rp")
