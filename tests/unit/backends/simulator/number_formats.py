"""Integers and floats as bits, on Python's integers and Fractions alone, and samples of each."""

import math
import re
from fractions import Fraction
from functools import cache
from typing import NamedTuple


class Signalling(float):
    """A signalling NaN."""


class Integer(NamedTuple):
    """Of kind i, u, or b if it does not saturate."""

    kind: str
    bits: int

    def value(self, bits):
        return bits - (bits >> self.bits - 1 << self.bits) if self.kind == "i" else bits

    def saturated(self, value):
        least = -(2 ** (self.bits - 1)) if self.kind == "i" else 0
        return max(least, min(value, least + 2**self.bits - 1))

    def encoded(self, value):
        """Its bits, and which of those are defined."""
        return int(value) % 2**self.bits, 2**self.bits - 1

    def sample(self, random):
        top = 2 ** (self.bits - 1)
        return random.choice((
            random.choice((0, 0, 1, -1, -1, top, top - 1)),
            random.randrange(-3, 70),
            2 ** random.randrange(self.bits) - random.randrange(2),
            random.getrandbits(random.randrange(self.bits) + 1),
            random.getrandbits(self.bits),
            random.getrandbits(self.bits),
        )) % 2**self.bits  # fmt: skip


class Float(NamedTuple):
    """`special` says what it has beside numbers: "ieee", "nan" at all ones, "fnuz" for a NaN at -0, or "none"."""

    exponent: int
    fraction: int
    special: str = "ieee"
    kind = "f"

    @property
    def bits(self):
        return 1 + self.exponent + self.fraction

    @property
    def sign(self):
        return 1 << self.bits - 1

    @property
    def bias(self):
        return 2 ** (self.exponent - 1) - (self.special != "fnuz")

    @property
    def largest(self):
        return self.sign - 1 - {"ieee": 2**self.fraction, "nan": 1}.get(self.special, 0)

    @property
    def least_normal(self):
        return 2.0 ** (1 - self.bias)

    def value(self, bits):
        size, sign = bits % self.sign, -1.0 if bits & self.sign else 1.0
        field, fraction = divmod(size, 2**self.fraction)
        if self.special == "ieee" and size == self.largest + 1:
            return sign * math.inf
        if size > self.largest or (self.special == "fnuz" and bits == self.sign):
            return (float if fraction >> self.fraction - 1 else Signalling)(math.copysign(math.nan, sign))
        return sign * math.ldexp(fraction + bool(field) * 2**self.fraction, max(field, 1) - self.bias - self.fraction)

    def encoded(self, value):
        """The nearest, with ties to even, and which bits are defined. Of a NaN, only that it is a quiet one."""
        every = 2**self.bits - 1
        if value != value:
            quiet = self.largest + 1 + 2 ** (self.fraction - 1) * (self.special == "ieee")
            return {"none": (0, 0), "fnuz": (self.sign, every)}.get(self.special, (quiet, quiet))
        negative = value < 0 or (value == 0 and math.copysign(1, value) < 0)
        size = every if abs(value) == math.inf else self._nearest(*abs(value).as_integer_ratio())
        if size > self.largest:
            if self.special in ("nan", "fnuz"):
                return self.encoded(math.nan)
            size = self.largest + (self.special == "ieee")
        return size + self.sign * (negative and (size > 0 or self.special != "fnuz")), every

    def _nearest(self, top, bottom):
        power = top.bit_length() - bottom.bit_length()
        power -= top << max(0, -power) < bottom << max(0, power)
        power = max(power, 1 - self.bias) if top else 1 - self.bias
        shift = self.fraction - power
        units, rest = divmod(top << max(0, shift), bottom := bottom << max(0, -shift))
        return (power + self.bias - 1 << self.fraction) + units + (2 * rest + units % 2 > bottom)

    def rounded(self, value):
        return self.value(self.encoded(value)[0])

    def flushed(self, value):
        return math.copysign(0, value) if abs(value) < self.least_normal else value

    def sample(self, random):
        normal, one, infinity = 2**self.fraction, self.bias << self.fraction, self.largest + 1
        near_one = one + random.randrange(-3, 10) * normal
        size = random.choice((
            random.choice((0, 0, infinity, infinity + 1, infinity + normal // 2, self.largest, one)),
            random.choice((0, 1, normal - 1, normal, random.randrange(normal), random.randrange(3 * normal))),
            near_one + random.randrange(4) * normal // 4,
            near_one + random.randrange(normal),
            one + random.randrange(-30 * normal, 35 * normal),
            self.encoded(random.choice((20, 130, 2**-20, 2**-130)))[0],  # which lead to subnormals in narrow types
            random.getrandbits(self.bits),
        ))  # fmt: skip
        return size % self.sign + self.sign * random.randrange(2)


FLOATS = {
    "f16": Float(5, 10),
    "f32": Float(8, 23),
    "f64": Float(11, 52),
    "bf16": Float(8, 7),
    "fp8": Float(4, 3, "nan"),
    "bf8": Float(5, 2),
    "fp8z": Float(4, 3, "fnuz"),
    "bf8z": Float(5, 2, "fnuz"),
    "fp4": Float(2, 1, "none"),
}
F16, F32, F64 = FLOATS["f16"], FLOATS["f32"], FLOATS["f64"]


class Packed(NamedTuple):
    """Several numbers in a word, from the lowest bits up. Its value is a list."""

    element: Integer | Float
    count: int
    kind = "packed"

    @property
    def bits(self):
        return self.element.bits * self.count

    def value(self, bits):
        return [self.element.value((bits >> low) % 2**self.element.bits) for low in self._places]

    def encoded(self, values):
        return tuple(map(self.joined, zip(*map(self.element.encoded, values), strict=True)))

    def joined(self, fields):
        return sum(field << low for field, low in zip(fields, self._places, strict=True))

    def sample(self, random):
        return self.joined([self.element.sample(random) for _ in self._places])

    @property
    def _places(self):
        return range(0, self.bits, self.element.bits)


@cache
def type_named(name):
    """Such as i32, bf16 or u8x4. A mask is a u1."""
    if found := re.fullmatch(r"(\w+)x(\d+)", name):
        return Packed(type_named(found[1]), int(found[2]))
    return FLOATS.get(name) or Integer(name[0], int(name[1:]))


def exactly(function, *values):
    """Of sums and products. Floats give the infinities, the NaNs and the sign of a zero, and Fractions the rest."""
    if all(map(math.isfinite, values)):
        return function(*map(Fraction, values)) or function(*values)
    return function(*(math.copysign(1, each) if math.isfinite(each) and each else each for each in values))
