"""Conversions to and from floats of 8 and 4 bits, and CDNA4's forms of them that also scale."""

import numpy as np

from lanewise.backends.simulator.tables.conversions import narrowed
from lanewise.backends.simulator.tables.floats import Function, wide
from lanewise.backends.simulator.tables.integers import fields, joined
from lanewise.backends.simulator.tables.rows import Table, rows
from lanewise.backends.simulator.values import dtype
from lanewise.model.arguments import Array
from lanewise.oracles.formats import scalar_called

# By the names in opcodes: those in NumPy or ml_dtypes, and the bits.
FORMATS = {
    "f32": ("float32", 32),
    "f16": ("float16", 16),
    "bf16": ("bfloat16", 16),
    "fp8": ("float8_e4m3fn", 8),
    "bf8": ("float8_e5m2", 8),
    "fp4": ("float4_e2m1fn", 4),
}
Format = tuple[str, int]


def unpacked(words: Array, format: Format) -> Array:
    """A row for each float in the words, from the lowest up."""
    held_as, bits = format
    return fields(words, bits).astype(dtype("u", max(bits, 8))).view(scalar_called(held_as))


def _packed(values: Array, format: Format) -> Array:
    """The reverse of `unpacked`, which also rounds. The values must have no more digits than an f32."""
    held_as, bits = format
    return joined(narrowed(held_as)(values.astype(np.float32)), bits)


def _unscaled(name: str, format: Format) -> Table:
    return {
        **rows(f"v_cvt_f32_{name}", "b8 -> f32", lambda a: wide(unpacked(a, format)[0])),
        **rows(f"v_cvt_pk_f32_{name}", "b16 -> b64", lambda a: _packed(unpacked(a, format)[:2], FORMATS["f32"])),
        **rows(f"v_cvt_pk_{name}_f32", "f32 f32 -> b16", lambda *pair: _packed(np.array(pair), format)),
    }


def _scaling(name: str, signature: str, read: Function, format: Format, direction: int) -> Table:
    """The last source is an f32, of which only the exponent counts. Widening multiplies, and narrowing divides."""

    def convert(*sources: Array) -> Array:
        exponent = (sources[-1] >> 23 & 0xFF).astype(np.int64)
        scale = np.where(exponent == 0xFF, np.nan, np.ldexp(1.0, direction * (exponent - 127)))
        return _packed(wide(read(*sources[:-1])) * scale, format)

    def rival(*sources: Array) -> Array:
        """The guide says nothing of the largest exponent, nor of what a NaN becomes in fp4, which has none."""
        has_nan = np.isnan(wide(read(*sources[:-1]))).any(0) & (format == FORMATS["fp4"])
        return np.where(has_nan | (sources[-1] >> 23 & 0xFF == 0xFF), ~convert(*sources), convert(*sources))

    return rows(f"v_cvt_scalef32_{name}", signature, convert, rival=rival)


def _scaled_pairs(wider: str, narrower: str) -> Table:
    big, small = FORMATS[wider], FORMATS[narrower]
    pair = f"b{2 * small[1]}"
    if wider == "f32":
        sources, result, read = "f32 f32", "b64", lambda *values: np.array(values)
    else:
        sources, result, read = "p32", "p32" if wider == "f16" else "b32", lambda *words: unpacked(words[0], big)
    return {
        **_scaling(f"pk_{wider}_{narrower}", f"{pair} b32 -> {result}", lambda a: unpacked(a, small)[:2], big, 1),
        **_scaling(f"pk_{narrower}_{wider}", f"{sources} b32 -> {pair}", read, small, -1),
    }


def _scaled_one(name: str) -> Table:
    return _scaling(f"f32_{name}", "b8 b32 -> b32", lambda a: unpacked(a, FORMATS[name])[:1], FORMATS["f32"], 1)


def narrow_floats(arch: str) -> Table:
    """CDNA3 has the FNUZ formats, and later chips have OCP's."""
    if arch == "gfx942":
        return _unscaled("fp8", ("float8_e4m3fnuz", 8)) | _unscaled("bf8", ("float8_e5m2fnuz", 8))
    table = _unscaled("fp8", FORMATS["fp8"]) | _unscaled("bf8", FORMATS["bf8"])
    if arch == "gfx950":
        table |= _scaled_one("fp8") | _scaled_one("bf8")
        for wider in ("f32", "f16", "bf16"):
            for narrower in ("fp8", "bf8", "fp4"):
                table |= _scaled_pairs(wider, narrower)
    return table
