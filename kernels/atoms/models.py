"""Which bit-exact model holds for an atom on a chip, and for which of its results. See docs/numerics.md."""

import numpy as np

from lanewise.kernels.atoms.amd import RDNA3
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import BF16, F32, F64, TF32, Type
from lanewise.model.arguments import Array
from lanewise.oracles.bits import mma_bits
from lanewise.oracles.matrices import NoModel, to_tf32
from lanewise.oracles.tensor_core import fma_chain, one_nan

# The one chip on which every atom has been tried, on every kind of input.
_MEASURED = "sm_90"


def predict(
    atom: Atom, chip: str, a: Array, b: Array, c: Array, kept: Array | None = None
) -> tuple[Array, Array] | None:
    """The bits of D, and where they are known. None if there is no validated model."""
    if atom.family == "fma":
        a, b = (to_tf32(a), to_tf32(b)) if atom.a is TF32 else (a, b)
        d = fma_chain(a, b, c)
        return d, ~np.isnan(d)  # no dialect says which NaN
    if atom.vendor == "amd":
        return _on_amd(atom, chip, a, b, c)
    if atom.vendor != "nvidia":
        return None
    try:
        with np.errstate(all="ignore"):
            d = _on_hopper(atom, a, b, c, kept) if chip == _MEASURED else _elsewhere(atom, chip, a, b, c)
    except NoModel:
        return None
    if chip != _MEASURED:  # other chips' evidence says nothing of zeros, subnormals, overflow or NaN
        return d, np.isfinite(d) & (np.abs(d) >= np.finfo(d.dtype).smallest_normal)
    return d, ~np.isnan(d) if atom.d is F64 else np.ones(d.shape, bool)  # f64 hands on its inputs' NaNs


def predict_chain(atom: Atom, chip: str, a: Array, b: Array, c: Array | None = None) -> tuple[Array, Array] | None:
    """`predict` with one atom after another along k, and the last padded with zeros. By default C is zero."""
    padding = -a.shape[1] % atom.k
    a, b = np.pad(a, ((0, 0), (0, padding))), np.pad(b, ((0, padding), (0, 0)))
    total, known = np.zeros((len(a), b.shape[1]), atom.c.dtype) if c is None else c, np.asarray(True)
    for k in range(0, len(b), atom.k):
        if not (step := predict(atom, chip, a[:, k : k + atom.k], b[k : k + atom.k], total)):
            return None
        total, known = step[0], known & step[1]
    return total, known


def loses_units(atom: Atom, chip: str) -> bool:
    """Whether even a sum that needs no rounding may come out inexact. RDNA3's may, where its terms' signs differ."""
    return chip in RDNA3 and chip in atom.hardware.archs and not atom.d.is_integer


def flushed_types(atom: Atom, chip: str) -> tuple[Type, ...]:
    """The types whose subnormals may count as zero. On RDNA3, f16's are normal numbers of the f32 that it works in."""
    if atom.flushes:
        return atom.a, atom.b, atom.c, atom.d
    return (BF16, F32) if loses_units(atom, chip) else ()


def _on_amd(atom: Atom, chip: str, a: Array, b: Array, c: Array) -> tuple[Array, Array] | None:
    """Integers need no model, and no capture holds a true f32 or f64 product."""
    if atom.a.is_integer or atom.a is F32 or chip not in atom.hardware.archs:
        return None
    try:
        d = mma_bits(a, b, c, chip)
    except NoModel:
        return None
    if atom.family == "mfma":  # CDNA3's captures show infinities and NaN, but no result that is zero or subnormal
        return d, ~(np.abs(d) < np.finfo(d.dtype).smallest_normal)
    return d, np.ones(d.shape, bool)


def _on_hopper(atom: Atom, a: Array, b: Array, c: Array, kept: Array | None) -> Array:
    if atom.sparsity:
        return mma_bits(a, b, c, _MEASURED, atom.family, kept=kept)
    if atom.a is F64:
        return fma_chain(a, b, c, atom.rounding)
    if atom.blocks > 1:
        return _volta_in_f32(atom, a, b, c)
    if atom.c is not atom.d:
        return one_nan(mma_bits(a, b, c.astype(np.float32), _MEASURED).astype(atom.d.dtype))
    if atom.family == "wmma" and atom.a is TF32:  # two instructions with K = 4
        return mma_bits(a[..., 4:], b[..., 4:, :], mma_bits(a[..., :4], b[..., :4, :], c, _MEASURED), _MEASURED)
    return mma_bits(a, b, c, _MEASURED, "wgmma" if atom.family == "wgmma" else "mma")


def _volta_in_f32(atom: Atom, a: Array, b: Array, c: Array) -> Array:
    """Hopper has no m8n8k4 in f16, so the compiler uses f32 FMAs. Products of halves are exact in f32."""
    a, b, c = a.astype(np.float32), b.astype(np.float32), c.astype(np.float32)
    p0, p1, p2, p3 = (a[..., :, k, None] * b[..., None, k, :] for k in range(4))
    total = 0 + p0 + p1 + p2 + p3 + c if atom.d is F32 else (p0 + p1 + c) + (p2 + p3)
    return one_nan(total.astype(atom.d.dtype))


def _elsewhere(atom: Atom, chip: str, a: Array, b: Array, c: Array) -> Array:
    """Only single instructions of the hardware, and the one expansion that B200's captures cover."""
    expanded_unseen = (atom.blocks > 1 and chip != "sm_70") or (atom.a.bits == 8 and atom.k < 32 and chip != "sm_89")
    if atom.family != "mma" or atom.c is not atom.d or atom.rounding != "rn" or expanded_unseen:
        raise NoModel
    return mma_bits(a, b, c, chip)
