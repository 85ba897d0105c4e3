"""NVIDIA's tensor cores, bit for bit. docs/numerics.md has the rules, and the evidence for each model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.fma import fma
from lanewise.oracles.formats import finfo
from lanewise.oracles.matrices import NoModel, chunks, exact_product, to_tf32
from lanewise.oracles.sparse import kept_columns, row_by_row

_INPUTS = {"float16": "f16", "bfloat16": "bf16", "float32": "tf32", "float8_e4m3fn": "fp8", "float8_e5m2": "fp8"}
_NONE = -4096  # the exponent of a zero: below every other, even in a sum


@dataclass(frozen=True)
class Adder:
    """How a block of products and C become one result."""

    length: int  # products in a block
    fraction_bits: int  # that each term keeps, below the largest exponent
    floor_f32: int  # the least exponent to align to
    floor_f16: int
    kept_bits: int = 23  # in the fraction of an f32 result


def _sixteen_bit(adder: Adder) -> dict[str, Adder]:
    return {"f16": adder, "bf16": adder, "tf32": replace(adder, length=adder.length // 2)}


_AMPERE, _HOPPER = _sixteen_bit(Adder(8, 24, -132, -20)), _sixteen_bit(Adder(16, 25, -133, -21))
_ADDERS = {
    ("sm_70", "mma"): {"f16": Adder(4, 23, _NONE, -19)},
    ("sm_75", "mma"): {"f16": Adder(8, 24, _NONE, -20)},
    ("sm_80", "mma"): _AMPERE,
    ("sm_86", "mma"): _AMPERE,
    ("sm_89", "mma"): _AMPERE | {"fp8": Adder(16, 13, -132, -20, kept_bits=13)},
    ("sm_90", "mma"): _HOPPER,
    ("sm_90", "wgmma"): _HOPPER | {"fp8": Adder(32, 13, -133, -21, kept_bits=13)},
    ("sm_100", "mma"): _HOPPER,
}
# Each chip and instruction that has a model.
MODELLED = tuple(_ADDERS)
SPARSE = (("sm_90", "mma.sp"), ("sm_90", "wgmma.sp"))


def tensor_core_bits(a: Array, b: Array, c: Array, chip: str, instruction: str) -> Array:
    """`mma_bits` for one of `MODELLED`, on operands whose batch shapes agree."""
    adders = _ADDERS[chip, instruction]
    dtypes = {a.dtype.name, b.dtype.name}
    if dtypes <= {"int8", "uint8"} and c.dtype == np.int32 and chip != "sm_70":
        return exact_product(a, b, c)
    if dtypes == {c.dtype.name} == {"float64"} and "tf32" in adders and instruction == "mma":
        return fma_chain(a, b, c)
    kinds = {_INPUTS.get(name, name) for name in dtypes}
    kind = kinds.pop()
    if not kinds and (c.dtype == np.float32 or (c.dtype == np.float16 and kind in ("f16", "fp8"))):
        if kind in adders:
            return chain(*((to_tf32(a), to_tf32(b)) if kind == "tf32" else (a, b)), c, adders[kind])
        if kind == "fp8" and chip in ("sm_90", "sm_100"):
            return _fp8_as_f16(a, b, c, adders["f16"])
    raise NoModel(f"there is no validated model of {instruction} on {chip} for {a.dtype} x {b.dtype} + {c.dtype}")


def sparse_bits(a: Array, b: Array, c: Array, chip: str, instruction: str, kept: Array | None) -> Array:
    """`mma_bits` for one of `SPARSE`. The dense adder gets the kept products alone."""
    if a.itemsize == 8 or (instruction == "mma.sp" and a.itemsize == 1 and c.dtype == np.float16):
        raise NoModel(f"{chip} has no {instruction} for {a.dtype} x {b.dtype} + {c.dtype}")
    (m, depth), n, dense = a.shape[-2:], c.shape[-1], instruction.removesuffix(".sp")
    columns = kept_columns(a, kept).reshape(-1, m, depth // 2)
    a, b, d = a.reshape(-1, m, depth), b.reshape(-1, depth, n), c.reshape(-1, m, n).copy()
    for batch, band in chunks(len(d), m, n):
        for k in range(0, depth // 2, 32):  # whole instructions, but few: each row gets its own copy of B
            rows = row_by_row(a[batch, band], b[batch], d[batch, band], columns[batch, band, k : k + 32])
            d[batch, band] = tensor_core_bits(*rows, chip, dense)[..., 0, :]
    return d.reshape(c.shape)


def fma_chain(a: Array, b: Array, c: Array, rounding: str = "rn") -> Array:
    """A B + C by one fused multiply-add for each k, in ascending order."""
    for k in range(a.shape[-1]):
        c = fma(a[..., :, k, None], b[..., None, k, :], c, rounding)
    return c


def chain(a: Array, b: Array, c: Array, adder: Adder) -> Array:
    """Each block's result is the next one's C. The batch shapes must already agree."""
    (m, depth), n = a.shape[-2:], c.shape[-1]
    a, b, d = a.reshape(-1, m, depth), b.reshape(-1, depth, n), c.reshape(-1, m, n).copy()
    with np.errstate(all="ignore"):
        (a, a_exponents), (b, b_exponents) = _decoded(a), _decoded(b)
        for batch, band in chunks(len(d), m, n):
            for k in range(0, depth, adder.length):
                ks = slice(k, k + adder.length)
                left, right = (a[batch, band, ks], a_exponents[batch, band, ks]), (b[batch, ks], b_exponents[batch, ks])
                d[batch, band] = _block(left, right, d[batch, band], adder)
    return d.reshape(c.shape)


def _decoded(x: Array) -> tuple[Array, Array]:
    """Values and exponents. A subnormal has its format's least exponent."""
    wide = x.astype(np.float64)
    exponents = np.maximum(np.frexp(wide)[1] - 1, finfo(x.dtype).minexp)
    return wide, np.where(wide == 0, _NONE, exponents).astype(np.int16)


def _block(left: tuple[Array, Array], right: tuple[Array, Array], c: Array, adder: Adder) -> Array:
    (a, a_exponents), (b, b_exponents), (addend, largest) = left, right, _decoded(c)
    depth, to_f16 = a.shape[-1], c.dtype == np.float16
    for k in range(depth):
        np.maximum(largest, a_exponents[:, :, k, None] + b_exponents[:, None, k], out=largest)
    floor = max(adder.floor_f16 if to_f16 else adder.floor_f32, -400)
    scale = np.ldexp(1.0, adder.fraction_bits - np.maximum(largest, floor))
    # In these units each term is a whole number of few bits, so that float64 adds them exactly.
    total, term = np.trunc(addend * scale), np.empty_like(scale)
    for k in range(depth):
        np.multiply(a[:, :, k, None], b[:, None, k], out=term)
        term *= scale
        total += np.trunc(term, out=term)
    total /= scale
    return _canonical(total.astype(np.float16) if to_f16 else _toward_zero(total, adder.kept_bits))


def _toward_zero(values: Array, kept_bits: int) -> Array:
    nearest = values.astype(np.float32)
    overshot = (np.abs(nearest) > np.abs(values)) & (np.abs(values) < 2.0**128)
    words = nearest.view(np.uint32) - overshot
    return np.asarray(words & np.uint32(-1 << 23 - kept_bits & 0xFFFF_FFFF)).view(np.float32)


def _canonical(results: Array) -> Array:
    """A tensor core has one zero and one NaN."""
    return one_nan(results + results.dtype.type(0))


def one_nan(results: Array) -> Array:
    """Replace each NaN, in place, with the one that has every bit set but the sign."""
    words: Any = results.view(f"u{results.itemsize}")
    words[np.isnan(results)] = (1 << 8 * results.itemsize - 1) - 1
    return results


def _fp8_as_f16(a: Array, b: Array, c: Array, adder: Adder) -> Array:
    """From sm_90 on there is no fp8 mma.sync. NVRTC 12.8 and later widen to f16, and add C at the end."""
    a, b = a.astype(np.float16), b.astype(np.float16)
    for start in range(0, a.shape[-1], 32):
        ks = np.arange(start, min(start + 32, a.shape[-1]))
        products = np.zeros_like(c)
        for half in (ks[ks % 4 < 2], ks[ks % 4 >= 2]):
            if len(half):
                products = chain(a[..., half], b[..., half, :], products, adder)
        with np.errstate(all="ignore"):
            c = one_nan((products.astype(np.float64) + c.astype(np.float64)).astype(c.dtype))
    return c
