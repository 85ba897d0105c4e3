"""Operations on one integer of 8 to 64 bits. Wherever a signed one could overflow, its text goes through unsigned."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from lanewise.kernels.operations.arithmetic import MEANINGS, Meaning, on_integers
from lanewise.kernels.operations.record import Operation, spelt
from lanewise.kernels.types import INTEGERS, S32, S64, U16, U32, U64, Type
from lanewise.model.arguments import Array


def _operation(type: Type, family: str, spellings: dict[str, str], meaning: Meaning | None = None) -> Operation:
    count = len(set(re.findall(r"\b[A-D]\b", next(iter(spellings.values())))))
    meant = on_integers(meaning or MEANINGS[family], type, type)
    return Operation(f"{family}.{type}", (type,) * count, type, meant, spellings)


def _of_every_type(type: Type) -> Iterator[Operation]:
    bits, (least, most), narrow = type.bits, type.limits, type.bits < 32
    last, ll = bits - 1, "ll" * (bits == 64)
    word = "(u64)" if bits == 64 else "(u32)"
    wrap = word * (type.is_signed and not narrow)  # narrow ones are promoted to int, which has room
    product = word if type is U16 else wrap
    unsigned = f"(u{bits})" * type.is_signed
    wider = f"({'s' if type.is_signed else 'u'}{max(32, 2 * bits)})"
    high = {S32: "__mulhi", U32: "__umulhi", S64: "__mul64hi", U64: "__umul64hi"}.get(type)
    no_divisor = "B == 0 || B == -1" if type.is_signed else "B == 0"
    room = "(s32)" if narrow else "(s64)"

    def saturating(sign: str, builtin: str) -> dict[str, str]:
        clamped = f"min(max({room}A {sign} B, {room}{least}), {room}{most})"
        return spelt(cpp=clamped if bits < 64 else None, opencl=f"{builtin}(A, B)")

    table = {
        "cast": spelt("A"),
        "add": spelt(f"{wrap}A + {wrap}B"),
        "sub": spelt(f"{wrap}A - {wrap}B"),
        "mul": spelt(f"{product}A * {product}B"),
        "mad": spelt(f"{product}A * {product}B + {product}C"),
        "mul_hi": spelt(cpp=f"{high}(A, B)" if high else f"{wider}A * B >> {bits}", opencl="mul_hi(A, B)"),
        "div": spelt(f"{no_divisor} ? A : A / B"),
        "rem": spelt(f"{no_divisor} ? 0 : A % B"),
        "neg": spelt(f"-{wrap}A"),
        "abs_diff": spelt(cpp=f"A > B ? {wrap}A - {wrap}B : {wrap}B - {wrap}A", opencl="abs_diff(A, B)"),
        "min": spelt("min(A, B)"),
        "max": spelt("max(A, B)"),
        "add_sat": saturating("+", "add_sat"),
        "sub_sat": saturating("-", "sub_sat"),
        "mean_down": spelt(cpp="(A >> 1) + (B >> 1) + (A & B & 1)", opencl="hadd(A, B)"),
        "mean_up": spelt(cpp="(A >> 1) + (B >> 1) + ((A | B) & 1)", opencl="rhadd(A, B)"),
        "not": spelt("~A"),
        "and": spelt("A & B"),
        "or": spelt("A | B"),
        "xor": spelt("A ^ B"),
        "blend": spelt(cpp="(A & ~C) | (B & C)", opencl="bitselect(A, B, C)"),
        "shl": spelt(f"{word}A << (B & {last})"),
        "shr": spelt(f"A >> (B & {last})"),
        "rotate": spelt(cpp=f"{word}A << (B & {last}) | {unsigned}A >> (-{word}B & {last})", opencl="rotate(A, B)"),
        "field": spelt(f"{unsigned}A >> (B & {last}) & (({word}1 << (C & {last})) - 1)"),
        "popcount": spelt(cpp=f"__popc{ll}({unsigned}A)", opencl="popcount(A)"),
        "clz": spelt(cpp=f"__clz{ll}({unsigned}A)" + f" - {32 - bits}" * narrow, opencl="clz(A)"),
        "ctz": spelt(cpp=f"A ? __ffs{ll}(({'s64' if ll else 's32'})A) - 1 : {bits}", opencl="ctz(A)"),
        "reverse": spelt(cpp=f"__brev{ll}(A)" + f" >> {32 - bits}" * narrow),
        "eq": spelt("A == B"),
        "ne": spelt("A != B"),
        "lt": spelt("A < B"),
        "ge": spelt("A >= B"),
        "select": spelt("A < B ? C : D"),
    }
    if type.is_signed:
        table["abs"] = spelt(cpp=f"A < 0 ? -{wrap}A : {wrap}A", opencl="abs(A)")
    yield from (_operation(type, family, spellings) for family, spellings in table.items())


def _without_overflow(type: Type) -> Iterator[Operation]:
    """True signed arithmetic, about which an optimiser may assume more."""
    half, of = type.bits // 2, partial(_operation, type)
    yield of("signed_add", spelt("(A >> 1) + (B >> 1)"), lambda t, a, b: a // 2 + b // 2)
    yield of("signed_sub", spelt("(A >> 1) - (B >> 1)"), lambda t, a, b: a // 2 - b // 2)
    yield of("signed_neg", spelt("-(A | 1)"), lambda t, a: -(a | 1))
    yield of("signed_mul", spelt(f"(A >> {half}) * (B >> {half})"), lambda t, a, b: (a >> half) * (b >> half))


def _low_24(type: Type, a: Array) -> Array:
    return (a + (1 << 23)) % (1 << 24) - (1 << 23) if type.is_signed else a % (1 << 24)


def _of_words(type: Type) -> Iterator[Operation]:
    u, of = "u" * (not type.is_signed), partial(_operation, type)
    # OpenCL's is defined only for operands that fit. CUDA's signed product wraps, but HIP's overflows an int.
    fitted = [f"({type})((u32){name} << 8) >> 8" for name in "AB"]
    if type.is_signed:
        spellings = spelt(cuda="__mul24(A, B)", hip=" * ".join(f"(u32)({each})" for each in fitted))
    else:
        spellings = spelt(cpp="__umul24(A, B)", opencl=f"mul24({', '.join(fitted)})")
    yield of("mul24", spellings, lambda t, a, b: _low_24(t, a) * _low_24(t, b))
    yield of(
        "sad", spelt(cuda=f"__{u}sad(A, B, C)", opencl="abs_diff(A, B) + (u32)C"), lambda t, a, b, c: abs(a - b) + c
    )


def _permuted(type: Type, low: Array, high: Array, selectors: Array) -> Array:
    picks = [selectors >> 4 * place & 7 for place in range(4)]
    picked = [np.where(pick < 4, low, high) >> pick % 4 * 8 & 0xFF for pick in picks]
    return np.asarray(sum(byte << 8 * place for place, byte in enumerate(picked)))


def _of_two_words() -> Iterator[Operation]:
    of = partial(_operation, U32)
    picks = "(uchar4)((uchar)C, (uchar)(C >> 4), (uchar)(C >> 8), (uchar)(C >> 12))"
    in_opencl = f"as_uint(shuffle2(as_uchar4(A), as_uchar4(B), {picks}))"
    yield of("permute", spelt(cpp="__byte_perm(A, B, C & 0x7777)", opencl=in_opencl), _permuted)
    in_opencl = "upsample((u16)B, (u16)A)"
    yield of("pack", spelt(cpp="(A & 0xFFFF) | B << 16", opencl=in_opencl), lambda t, a, b: a % 65536 + b * 65536)
    for suffix, by in (("", lambda c: c % 32), ("c", lambda c: np.minimum(c, 32))):
        left, right = (spelt(cpp=f"__funnelshift_{way}{suffix}(A, B, C)") for way in "lr")
        yield of(f"funnel_l{suffix}", left, lambda t, a, b, c, by=by: b << by(c) | a >> 32 - by(c))
        yield of(f"funnel_r{suffix}", right, lambda t, a, b, c, by=by: a >> by(c) | b << 32 - by(c))


INTEGER = (
    *(operation for type in INTEGERS for operation in _of_every_type(type)),
    *(operation for type in (S32, S64) for operation in _without_overflow(type)),
    *(operation for type in (S32, U32) for operation in _of_words(type)),
    *_of_two_words(),
)
