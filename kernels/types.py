"""Element types: their names in ids, in NumPy and in each dialect."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lanewise.oracles.formats import finfo, scalar_called


@dataclass(frozen=True)
class Type:
    name: str
    held_as: str  # the name of a type of NumPy or ml_dtypes
    cpp: str
    opencl: str = ""
    gate: str | None = None  # the optional type that a device must have to spell it
    narrow: int | None = None  # its bits in a register, where NumPy holds it in more
    pair_of: "Type | None" = None  # for two halves in a word, which NumPy holds as its bits

    def __str__(self) -> str:
        return self.name

    @property
    def scalar(self) -> type[np.generic]:
        return scalar_called(self.held_as)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.scalar)

    @cached_property
    def _stand_in(self) -> np.dtype[Any]:
        """A dtype of the same size and signedness. The tables need no more, and ml_dtypes is slow to import."""
        return np.dtype(getattr(np, self.held_as, "V2" if self.held_as == "bfloat16" else "V1"))

    @property
    def bits(self) -> int:
        return self.narrow or 8 * self._stand_in.itemsize

    @property
    def is_integer(self) -> bool:
        return self._stand_in.kind in "iu"

    @property
    def is_signed(self) -> bool:
        return self._stand_in.kind != "u"

    @property
    def limits(self) -> tuple[int, int]:
        """An integer type's least and greatest value."""
        return (-(1 << self.bits - 1), (1 << self.bits - 1) - 1) if self.is_signed else (0, (1 << self.bits) - 1)

    def wrapped(self, number: int) -> int:
        """As an integer type holds it."""
        least, _ = self.limits
        return (number - least) % (1 << self.bits) + least

    @property
    def precision(self) -> int:
        """A floating-point type's significant bits."""
        return 11 if self.name == "tf32" else int(finfo(self.dtype).nmant) + 1

    @property
    def most_whole(self) -> int:
        """A floating-point type holds every whole number up to this."""
        return int(min(1 << self.precision, float(finfo(self.dtype).max)))  # older ml_dtypes overflow in int()

    @property
    def word(self) -> str:
        """The C type in which a matrix kernel keeps one: itself where a register has that type, else its bits."""
        return {"f32": "float", "f64": "double", "s32": "int"}.get(self.name, f"u{8 * self._stand_in.itemsize}")

    @property
    def register(self) -> str:
        return self.word if self.bits >= 32 else "u32"

    @property
    def gates(self) -> frozenset[str]:
        return frozenset([self.gate] if self.gate else [])


S8 = Type("s8", "int8", "signed char", "char")
U8 = Type("u8", "uint8", "unsigned char", "uchar")
S16 = Type("s16", "int16", "short", "short")
U16 = Type("u16", "uint16", "unsigned short", "ushort")
S32 = Type("s32", "int32", "int", "int")
U32 = Type("u32", "uint32", "unsigned", "uint")
S64 = Type("s64", "int64", "long long", "long")
U64 = Type("u64", "uint64", "unsigned long long", "ulong")
# As wide as long long, but the vendors' headers give them overloads of their own.
LONG = Type("long", "int64", "long", gate="long")
ULONG = Type("ulong", "uint64", "unsigned long", gate="long")
F16 = Type("f16", "float16", "__half", "half", gate="f16")
BF16 = Type("bf16", "bfloat16", "__nv_bfloat16", gate="bf16")
F32 = Type("f32", "float32", "float", "float")
F64 = Type("f64", "float64", "double", "double", gate="f64")
F16X2 = Type("f16x2", "uint32", "__half2", "half2", gate="f16", pair_of=F16)
BF16X2 = Type("bf16x2", "uint32", "__nv_bfloat162", gate="bf16", pair_of=BF16)
# Only matrix instructions take these, and only as bits.
TF32 = Type("tf32", "float32", "")
E4M3 = Type("e4m3", "float8_e4m3fn", "")
E5M2 = Type("e5m2", "float8_e5m2", "")
# CDNA3's fp8: finite, with an unsigned zero, whose other encoding is the one NaN.
E4M3FNUZ = Type("e4m3fnuz", "float8_e4m3fnuz", "")
E5M2FNUZ = Type("e5m2fnuz", "float8_e5m2fnuz", "")
# OCP's fp6 and fp4, which have no infinity and no NaN.
E2M3 = Type("e2m3", "float6_e2m3fn", "", narrow=6)
E3M2 = Type("e3m2", "float6_e3m2fn", "", narrow=6)
E2M1 = Type("e2m1", "float4_e2m1fn", "", narrow=4)
S4 = Type("s4", "int8", "", narrow=4)
U4 = Type("u4", "uint8", "", narrow=4)
B1 = Type("b1", "uint8", "", narrow=1)
# Only PTX has registers for predicates.
PRED = Type("pred", "bool_", "bool", narrow=1)

INTEGERS = (S8, U8, S16, U16, S32, U32, S64, U64)
