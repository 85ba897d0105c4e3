"""The vector ALU's conversions."""

import numpy as np

from lanewise.backends.simulator.tables.floats import Function, bits_of, from_bf16, quieted, wide
from lanewise.backends.simulator.tables.integers import fields, joined, same
from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.backends.simulator.values import signed, type_named
from lanewise.model.arguments import Array
from lanewise.oracles.formats import scalar_called


def _to_integer(type: str, rounded: Function = np.trunc) -> Function:
    """It saturates, and a NaN gives 0."""
    least, most = type_named(type).limits
    return lambda a: np.clip(np.where(np.isnan(a), 0, rounded(wide(a))), least, most).astype(np.int64)


def _rounded_to_i32(names: str, rounded: Function) -> Table:
    """The guides give 0 for a NaN. On RDNA, AMD measured that it saturates by its sign."""
    convert = _to_integer("i32", rounded)
    return rows(names, "f32 -> i32", convert, rival=lambda a: convert(np.where(np.isnan(a), np.copysign(np.inf, a), a)))


def _pair(convert: Function) -> Function:
    return lambda a, b: joined(np.array([convert(a), convert(b)]), 16)


def narrowed(held_as: str) -> Function:
    """From floats to the bits of the nearest in that type of NumPy or ml_dtypes."""
    return lambda a: bits_of(quieted(a).astype(scalar_called(held_as)))


def _f16_toward_zero(a: Array) -> Array:
    nearest = quieted(a).astype(np.float16)
    return np.asarray(bits_of(nearest) - (np.abs(nearest) > np.abs(a)))


def _normalised(type: str) -> Function:
    least, most = type_named(type).limits
    return _to_integer(type, lambda a: np.rint(np.clip(a, -1 if least else 0, 1) * most))


def _byte(index: int) -> Table:
    return rows(f"v_cvt_f32_ubyte{index}", "b32 -> f32", lambda a: fields(a, 8)[index])


def _into_byte(a: Array, index: Array, word: Array) -> Array:
    """The guides do not say how it rounds. AMD measured it on RDNA."""
    low = 8 * (index & 3)
    return np.asarray(word & ~(0xFF << low) | _to_integer("u8", np.rint)(a) << low)


CONVERSIONS: Table = {
    **rows("v_cvt_f32_T", "T -> f32", same, "f16 f64 i32 u32"),
    **rows("v_cvt_f64_T", "T -> f64", same, "f32 i32 u32"),
    **rows("v_cvt_f16_T", "T -> f16", same, "f32 i16 u16"),
    **rows("v_cvt_f32_bf16", "p16 -> f32", from_bf16),
    **_byte(0),
    **_byte(1),
    **_byte(2),
    **_byte(3),
    **rows("v_cvt_off_f32_i4", "u32 -> f32", lambda a: signed(a, 4) / 16),
    **rows("v_cvt_i32_T", "T -> i32", _to_integer("i32"), "f32 f64"),
    **rows("v_cvt_u32_T", "T -> u32", _to_integer("u32"), "f32 f64"),
    **rows("v_cvt_i16_f16", "f16 -> i16", _to_integer("i16")),
    **rows("v_cvt_u16_f16", "f16 -> u16", _to_integer("u16")),
    **_rounded_to_i32("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", np.floor),
    **_rounded_to_i32("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32", lambda a: np.floor(a + 0.5)),
    **rows("v_cvt_norm_i16_f16", "f16 -> i16", _normalised("i16")),
    **rows("v_cvt_norm_u16_f16", "f16 -> u16", _normalised("u16")),
    **rows("v_cvt_pk_u8_f32", "f32 u32 u32 -> b32", _into_byte),
    # The guides copy a signalling NaN. On gfx1201, AMD measured that it is made quiet.
    **rows("v_pack_b32_f16", "f16 f16 -> b32", _pair(narrowed("float16")), rival=_pair(bits_of)),
    **rows("v_cvt_pk_f16_f32", "f32 f32 -> p32", _pair(narrowed("float16"))),
    **rows("v_cvt_pk_bf16_f32", "f32 f32 -> b32", _pair(narrowed("bfloat16"))),
    **rows("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32", "f32 f32 -> p32", _pair(_f16_toward_zero)),
    **rows("v_cvt_pk_i16_f32", "f32 f32 -> b32", _pair(_to_integer("i16"))),
    **rows("v_cvt_pk_u16_f32", "f32 f32 -> b32", _pair(_to_integer("u16"))),
    **rows("v_cvt_pknorm_i16_T v_cvt_pk_norm_i16_T", "T T -> b32", _pair(_normalised("i16")), "f16 f32"),
    **rows("v_cvt_pknorm_u16_T v_cvt_pk_norm_u16_T", "T T -> b32", _pair(_normalised("u16")), "f16 f32"),
}
