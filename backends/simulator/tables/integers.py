"""The vector ALU's integer and bit instructions."""

from collections.abc import Callable
from functools import reduce
from operator import add, and_, invert, mul, or_, sub, xor

import numpy as np

from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.backends.simulator.values import signed
from lanewise.model.arguments import Array

_NARROW = "i16 u16 i32 u32"
_OF_TWO, _OF_THREE = "T T -> T", "T T T -> T"
_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)
Function = Callable[..., Array]


def same(value: Array) -> Array:
    """For moves."""
    return value


def fields(words: Array, bits: int, *, is_signed: bool = False) -> Array:
    """A row for each field of that many bits, from the lowest up."""
    found = words.astype(np.int64) >> np.arange(0, 32, bits)[:, None] & (1 << bits) - 1
    return np.asarray(signed(found, bits)) if is_signed else found


def joined(parts: Array, bits: int) -> Array:
    """The reverse of `fields`."""
    return np.asarray(((parts.astype(np.int64) & (1 << bits) - 1) << bits * np.arange(len(parts))[:, None]).sum(0))


def dot(bits: int, a_signed: bool, b_signed: bool) -> Function:
    """The products of the fields, added to a third operand."""
    return lambda a, b, c: (fields(a, bits, is_signed=a_signed) * fields(b, bits, is_signed=b_signed)).sum(0) + c


def truth_table(table: int) -> Function:
    """v_bitop3: bit 4a + 2b + c of the table is the result for those bits of the operands."""

    def apply(a: Array, b: Array, c: Array) -> Array:
        terms = ((a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c) for row in range(8))
        return reduce(or_, (term for row, term in enumerate(terms) if table >> row & 1), np.zeros_like(a))

    return apply


def _with_carry(function: Function) -> Callable[..., tuple[Array, Array]]:
    return lambda *values: (exact := function(*values), exact >> 32 != 0)


def _mad_u64(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    total = (a * b).view(np.uint64) + c
    return total, total < c


def _mad_i64(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """The second result is bit 64 of the exact sum."""
    total = a * b + c
    return total, np.where((a * b < 0) == (c < 0), c < 0, total < 0)


def _shifted_sum(a: Array, by: Array, c: Array) -> Array:
    """A count above 4 acts as 0."""
    return np.asarray((a << (by & 7) * (by & 7 <= 4)) + c)


def _product_24(a: Array, b: Array, *, is_signed: bool) -> Array:
    return np.asarray(signed(a, 24) * signed(b, 24) if is_signed else (a & 0xFFFFFF) * (b & 0xFFFFFF))


def _of_24_bits(type: str) -> Table:
    def product(a: Array, b: Array) -> Array:
        return _product_24(a, b, is_signed=type == "i32")

    return {
        **rows(f"v_mul_T_{type[0]}24", _OF_TWO, product, type),
        **rows(f"v_mul_hi_T_{type[0]}24", _OF_TWO, lambda a, b: product(a, b) >> 32, type),
        **rows(f"v_mad_T_{type[0]}24", _OF_THREE, lambda a, b, c: product(a, b) + c, type),
    }


def _shifts(bits: int) -> Table:
    def count(given: Array, like: Array) -> Array:
        return (given & bits - 1).astype(like.dtype)

    signature = f"b{min(bits, 32)} T -> T"
    return {
        **rows("v_lshlrev_T", signature, lambda by, a: a << count(by, a), f"b{bits}"),
        **rows("v_lshrrev_T", signature, lambda by, a: a >> count(by, a), f"b{bits}"),
        **rows("v_ashrrev_T", signature, lambda by, a: a >> count(by, a), f"i{bits}"),
    }


def _low_bits(count: Array) -> Array:
    return np.asarray((1 << (count & 31)) - 1)


def _signed_field(a: Array, offset: Array, width: Array) -> Array:
    sign = _low_bits(width) + 1 >> 1
    return np.asarray((a >> (offset & 31) & _low_bits(width) ^ sign) - sign)


def _pair(high: Array, low: Array) -> Array:
    return np.asarray(high << 32 | low)


def _permuted(high: Array, low: Array, selectors: Array) -> Array:
    """Selectors 0 to 7 take a byte, 8 to 11 spread the sign of a half, 12 gives 0, and the others give 0xff."""
    octets = np.concatenate([fields(low, 8), fields(high, 8)])
    choices = np.concatenate([octets, (octets[1::2] >> 7) * 255, [low * 0, low * 0 + 255]])
    return joined(np.take_along_axis(choices, np.minimum(fields(selectors, 8), 13), 0), 8)


def _leading_zeros(a: Array) -> Array:
    return np.where(a == 0, -1, 32 - np.frexp(a)[1])


def _ones(a: Array) -> Array:
    return np.asarray(np.unpackbits(a.astype("<u4").view(np.uint8)).reshape(-1, 32).sum(1, np.int64))


def _distances(a: Array, b: Array, bits: int) -> Array:
    return np.asarray(np.abs(fields(a, bits) - fields(b, bits)))


def _median(a: Array, b: Array, c: Array) -> Array:
    return np.asarray(np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)))


def _saturated_pair(least: int, most: int, bits: int) -> Function:
    return lambda a, b: joined(np.clip([a, b], least, most), bits)


def _shifted_pair(least: int, most: int) -> Function:
    return lambda a, b, by: _saturated_pair(least, most, 8)(a >> (by & 31), b >> (by & 31))


INTEGERS: Table = {
    **rows("v_mov_T", "T -> T", same, "b16 b32 b64"),
    **rows("v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", "b32 -> b32", same),
    **rows("v_cndmask_T", "T T mask -> T", lambda a, b, chosen: np.where(chosen, b, a), "b16 b32"),
    # Sums
    **rows("v_add_T v_add_nc_T", _OF_TWO, add, _NARROW),
    **rows("v_sub_T v_sub_nc_T", _OF_TWO, sub, _NARROW),
    **rows("v_subrev_T", _OF_TWO, lambda a, b: b - a, "u16 u32"),
    **rows("v_subrev_nc_T", _OF_TWO, lambda a, b: b - a, "u32"),
    **rows("v_add_co_u32", "u32 u32 -> u32 mask", _with_carry(add)),
    **rows("v_sub_co_u32", "u32 u32 -> u32 mask", _with_carry(sub)),
    **rows("v_subrev_co_u32", "u32 u32 -> u32 mask", _with_carry(lambda a, b: b - a)),
    **rows("v_addc_co_u32 v_add_co_ci_u32", "u32 u32 mask -> u32 mask", _with_carry(lambda a, b, c: a + b + c)),
    **rows("v_subb_co_u32 v_sub_co_ci_u32", "u32 u32 mask -> u32 mask", _with_carry(lambda a, b, c: a - b - c)),
    **rows("v_subbrev_co_u32 v_subrev_co_ci_u32", "u32 u32 mask -> u32 mask", _with_carry(lambda a, b, c: b - a - c)),
    **rows("v_add3_u32", _OF_THREE, lambda a, b, c: a + b + c, "b32"),
    **rows("v_lshl_add_u32", _OF_THREE, lambda a, by, c: (a << (by & 31)) + c, "b32"),
    **rows("v_add_lshl_u32", _OF_THREE, lambda a, b, by: a + b << (by & 31), "b32"),
    **rows("v_xad_u32", _OF_THREE, lambda a, b, c: (a ^ b) + c, "b32"),
    **rows("v_lshl_add_u64", "b64 b32 b64 -> b64", _shifted_sum),
    # Products
    **rows("v_mul_lo_T", _OF_TWO, mul, "u16"),
    **rows("v_mul_lo_u32", _OF_TWO, mul, "b32"),
    **rows("v_mul_hi_T", "T T -> b32", lambda a, b: a * b >> 32, "i32 u32"),
    **_of_24_bits("i32"),
    **_of_24_bits("u32"),
    **rows("v_mad_T v_mad_legacy_T", _OF_THREE, lambda a, b, c: a * b + c, "i16 u16"),
    **rows("v_mad_i32_i16", "i16 i16 i32 -> i32", lambda a, b, c: a * b + c),
    **rows("v_mad_u32_u16", "u16 u16 u32 -> u32", lambda a, b, c: a * b + c),
    **rows("v_mad_u64_u32 v_mad_co_u64_u32", "u32 u32 u64 -> u64 mask", _mad_u64),
    **rows("v_mad_i64_i32 v_mad_co_i64_i32", "i32 i32 i64 -> i64 mask", _mad_i64),
    **{
        name: row
        for count, bits in ((2, 16), (4, 8), (8, 4))
        for name, row in {
            **rows(f"v_dot{count}_u32_u{bits}", "b32 b32 u32 -> u32", dot(bits, False, False)),
            **rows(f"v_dot{count}_i32_i{bits}", "b32 b32 i32 -> i32", dot(bits, True, True)),
            **rows(f"v_dot{count}c_i32_i{bits}", "b32 b32 i32 -> i32", dot(bits, True, True), unwritten=("result",)),
        }.items()
    },
    # Order
    **rows("v_min_T", _OF_TWO, np.minimum, _NARROW),
    **rows("v_max_T", _OF_TWO, np.maximum, _NARROW),
    **rows("v_min3_T", _OF_THREE, lambda a, b, c: np.minimum(np.minimum(a, b), c), _NARROW),
    **rows("v_max3_T", _OF_THREE, lambda a, b, c: np.maximum(np.maximum(a, b), c), _NARROW),
    **rows("v_minmax_T", _OF_THREE, lambda a, b, c: np.maximum(np.minimum(a, b), c), "i32 u32"),
    **rows("v_maxmin_T", _OF_THREE, lambda a, b, c: np.minimum(np.maximum(a, b), c), "i32 u32"),
    **rows("v_med3_T", _OF_THREE, _median, _NARROW),
    # Logic and shifts
    **rows("v_not_T", "T -> T", invert, "b16 b32"),
    **rows("v_and_T", _OF_TWO, and_, "b16 b32"),
    **rows("v_or_T", _OF_TWO, or_, "b16 b32"),
    **rows("v_xor_T", _OF_TWO, xor, "b16 b32"),
    **rows("v_xnor_T", _OF_TWO, lambda a, b: ~(a ^ b), "b32"),
    **rows("v_or3_T", _OF_THREE, lambda a, b, c: a | b | c, "b32"),
    **rows("v_xor3_T", _OF_THREE, lambda a, b, c: a ^ b ^ c, "b32"),
    **rows("v_and_or_T", _OF_THREE, lambda a, b, c: a & b | c, "b32"),
    **rows("v_lshl_or_T", _OF_THREE, lambda a, by, c: a << (by & 31) | c, "b32"),
    **rows("v_prng_b32", "u32 -> b32", lambda a: a << 1 ^ (a >> 31) * 197),
    **_shifts(16),
    **_shifts(32),
    **_shifts(64),
    # Fields
    **rows("v_bfi_T", _OF_THREE, lambda chosen, a, b: chosen & a | ~chosen & b, "b32"),
    **rows("v_bfe_u32", "u32 u32 u32 -> b32", lambda a, offset, width: a >> (offset & 31) & _low_bits(width)),
    **rows("v_bfe_i32", "i32 u32 u32 -> b32", _signed_field),
    **rows("v_bfm_b32", "u32 u32 -> b32", lambda width, offset: _low_bits(width) << (offset & 31)),
    **rows("v_alignbit_b32", "u32 u32 u16 -> b32", lambda a, b, by: _pair(a, b) >> (by & 31)),
    **rows("v_alignbyte_b32", "u32 u32 u16 -> b32", lambda a, b, by: _pair(a, b) >> 8 * (by & 3)),
    **rows("v_perm_b32", "u32 u32 u32 -> b32", _permuted),
    **rows("v_bfrev_b32", "b32 -> b32", lambda a: joined(_REVERSED_BYTES[fields(a, 8)[::-1]], 8)),
    # Counts
    **rows("v_bcnt_u32_b32", "b32 u32 -> b32", lambda a, b: _ones(a) + b),
    **rows("v_ffbh_u32 v_clz_i32_u32", "u32 -> b32", _leading_zeros),
    **rows("v_ffbh_i32 v_cls_i32", "i32 -> b32", lambda a: _leading_zeros(a ^ a >> 31)),
    **rows("v_ffbl_b32 v_ctz_i32_b32", "u32 -> b32", lambda a: np.frexp(a & -a)[1] - 1),
    **rows("v_mbcnt_lo_u32_b32", "u32 u32 i64 -> b32", lambda a, b, lower: _ones(a & lower) + b, unwritten=("lower",)),
    **rows(
        "v_mbcnt_hi_u32_b32", "u32 u32 i64 -> b32", lambda a, b, lower: _ones(a & lower >> 32) + b, unwritten=("lower",)
    ),
    # Bytes and halves
    **rows("v_sad_u8", "b32 b32 u32 -> u32", lambda a, b, c: _distances(a, b, 8).sum(0) + c),
    **rows("v_sad_hi_u8", "b32 b32 u32 -> u32", lambda a, b, c: (_distances(a, b, 8).sum(0) << 16) + c),
    **rows("v_sad_u16", "b32 b32 u32 -> u32", lambda a, b, c: _distances(a, b, 16).sum(0) + c),
    **rows("v_sad_u32", _OF_THREE, lambda a, b, c: np.abs(a - b) + c, "u32"),
    **rows("v_msad_u8", "b32 b32 u32 -> u32", lambda a, b, c: (_distances(a, b, 8) * (fields(b, 8) != 0)).sum(0) + c),
    **rows(
        "v_lerp_u8", _OF_THREE, lambda a, b, c: joined(fields(a, 8) + fields(b, 8) + fields(c, 8) % 2 >> 1, 8), "b32"
    ),
    **rows("v_cvt_pk_i16_i32", "i32 i32 -> b32", _saturated_pair(-0x8000, 0x7FFF, 16)),
    **rows("v_cvt_pk_u16_u32", "u32 u32 -> b32", _saturated_pair(0, 0xFFFF, 16)),
    **rows("v_sat_pk_u8_i16", "b32 -> b16", lambda a: _saturated_pair(0, 0xFF, 8)(*fields(a, 16, is_signed=True))),
    **rows("v_ashr_pk_i8_i32", "i32 i32 u32 -> b16", _shifted_pair(-0x80, 0x7F)),
    **rows("v_ashr_pk_u8_i32", "i32 i32 u32 -> b16", _shifted_pair(0, 0xFF)),
    **rows("v_cvt_i32_i16", "i16 -> b32", same),
    **rows("v_cvt_u32_u16", "u16 -> b32", same),
}
