"""The three checks of a matrix product: exact inputs, a derived bound, and the bits of the hardware's model."""

from collections.abc import Callable

import numpy as np

from lanewise.execute.compare import check_bits, check_bound
from lanewise.execute.explain import Index, Locate
from lanewise.kernels.atoms.models import predict, predict_chain
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.inputs.matrices import EXACT_KINDS, Operands, hot_k
from lanewise.kernels.types import TF32
from lanewise.model.arguments import Array
from lanewise.model.errors import Kind
from lanewise.oracles.gemm import Epilogue
from lanewise.oracles.matrices import Bounded, exact_product, mma_bound
from lanewise.oracles.tensor_core import fma_chain


def judge(atom: Atom, chip: str, kind: str, operands: Operands, d: Array) -> None:
    """Fail unless `d` is what one `atom` on `chip` should make of operands of this `kind`."""
    __tracebackhide__ = True

    def locate(expected: Array) -> Locate:
        return lambda index: _whereabouts(atom, kind, index) + _distance(d[index], expected[index])

    if kind not in EXACT_KINDS or _loses_exact_sums(atom, chip):
        expected, bound, where = _bounded(atom, *operands)
        check_bound(d, expected, bound, where=where, locate=locate(expected))
    if kind in EXACT_KINDS:
        _check_exact(atom, chip, d, exact_result(atom, *operands), locate)
    elif kind == "one_product":  # which leaves no order open, so PTX fixes every bit
        fused = fma_chain(*operands, atom.rounding)
        check_bits(d, fused, locate=locate(fused))
    elif (model := predict(atom, chip, *operands)) and model[1].any():
        check_bits(d, model[0], where=model[1], locate=locate(model[0]), kind=Kind.DRIFT)


def judge_gemm(atom: Atom, chip: str, kind: str, operands: Operands, epilogue: Epilogue, d: Array) -> None:
    """Fail unless `d` is what a chain of `atom` along k, and then the `epilogue`, should make of the operands."""
    __tracebackhide__ = True
    a, b, c = epilogue.loaded(operands[0], atom.a.bits), operands[1], epilogue.loaded(operands[2], atom.c.bits)

    def locate(expected: Array) -> Locate:
        return lambda index: f"row {index[0]}, column {index[1]}{_distance(d[index], expected[index])}"

    if kind not in EXACT_KINDS or _loses_exact_sums(atom, chip):
        expected, bound, where = epilogue.bounded(_bounded(atom, a, b, np.zeros_like(c)), c)
        check_bound(d, expected, bound, where=where, locate=locate(expected))
    if kind in EXACT_KINDS:
        _check_exact(atom, chip, d, epilogue.apply(exact_result(atom, a, b, np.zeros_like(c)), c), locate)
    elif (model := predict_chain(atom, chip, a, b)) and model[1].any():
        predicted = epilogue.apply(model[0], c)
        # Every dialect defines fma to the last bit. No vendor promises that of a tensor core.
        miss = Kind.MISMATCH if atom.family == "fma" else Kind.DRIFT
        check_bits(d, predicted, where=model[1], locate=locate(predicted), kind=miss)


def exact_result(atom: Atom, a: Array, b: Array, c: Array) -> Array:
    """What the atom must give for inputs that need no rounding."""
    return exact_product(a, b, c, dtype=atom.d.dtype, product=atom.product, saturates=atom.saturates)


def _loses_exact_sums(atom: Atom, chip: str) -> bool:
    """RDNA3 is reported to (ROCm/rocm-systems#12056). A near miss there is the chip's doing, and no miscompile."""
    return atom.vendor == "amd" and chip.startswith("gfx11") and not atom.d.is_integer


def _check_exact(atom: Atom, chip: str, d: Array, expected: Array, locate: Callable[[Array], Locate]) -> None:
    """Only the sign of a zero is left open, since that follows the rounding."""
    expected = np.where((expected == 0) & (d == 0), d, expected)
    check_bits(
        d, expected, locate=locate(expected), kind=Kind.DRIFT if _loses_exact_sums(atom, chip) else Kind.MISMATCH
    )


def _bounded(atom: Atom, a: Array, b: Array, c: Array) -> Bounded:
    narrowest = min(atom.c, atom.d, key=lambda type: type.bits)
    return mma_bound(
        a, b, c, precision=atom.precision, accumulator=narrowest.dtype, flushes=atom.flushes, tf32=atom.a is TF32
    )


def _whereabouts(atom: Atom, kind: str, index: Index) -> str:
    problem, block, row, column = index
    place = atom.element("d", block, row, column)
    if kind == "one_hot":
        k = hot_k(problem, row, atom.k)
        place += f", from {atom.element('a', block, row, k)} and {atom.element('b', block, k, column)}"
    return place


def _distance(actual: np.generic, expected: np.generic) -> str:
    if actual.dtype.kind != "f" or not (np.isfinite(actual) and np.isfinite(expected)):
        return ""

    def ordinal(value: np.generic) -> int:
        with np.errstate(over="ignore"):
            magnitude = int(np.abs(np.asarray(value).astype(actual.dtype)).view(f"u{actual.itemsize}"))
        return -magnitude if np.signbit(value) else magnitude

    return f", {abs(ordinal(actual) - ordinal(expected))} ULPs off"
