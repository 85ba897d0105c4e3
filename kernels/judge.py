"""The three checks of a matrix product: exact inputs, a derived bound, and the bits of the hardware's model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lanewise.execute.compare import check_bits, check_bound
from lanewise.execute.explain import Index, Locate
from lanewise.kernels.atoms.models import flushed_types, loses_units, predict, predict_chain
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.inputs.matrices import EXACT_KINDS, Operands, hot_k
from lanewise.kernels.types import TF32
from lanewise.model.arguments import Array
from lanewise.model.errors import Kind
from lanewise.oracles.bits import mma_bits
from lanewise.oracles.gemm import Epilogue
from lanewise.oracles.matrices import Bounded, exact_product, mma_bound
from lanewise.oracles.matrix_core import rdna3_bound
from lanewise.oracles.sparse import skips_non_finite
from lanewise.oracles.tensor_core import fma_chain

Locator = Callable[[Array], Locate]  # takes what was expected


class ExactSums(NamedTuple):
    """What a chip makes of operands that need no rounding."""

    true: Array
    # Only where it misses even those sums: how far it can, and the bits that its model gives.
    bound: Array | None = None
    modelled: Array | None = None

    def check(self, d: Array, locate: Locator) -> None:
        """Fail unless `d` is that."""
        __tracebackhide__ = True
        if self.bound is None or self.modelled is None:
            expected = np.where((self.true == 0) & (d == 0), d, self.true)  # the sign of a zero follows the rounding
            check_bits(d, expected, locate=locate(expected))
        else:
            check_bound(d, self.true, self.bound, locate=locate(self.true))
            check_bits(d, self.modelled, locate=locate(self.modelled), kind=Kind.DRIFT)


def exact_sums(chip: str, steps: Sequence[tuple[Atom, Array, Array]], c: Array) -> ExactSums:
    """Each step is an atom with its A and B, whose K may be several of the atom's. They take turns to add to C."""
    true = c
    if not any(loses_units(atom, chip) for atom, _, _ in steps):
        for atom, a, b in steps:
            true = exact_result(atom, a, b, true)
        return ExactSums(true)
    # One instruction at a time, since the true partial sums are far smaller than the sum of all magnitudes.
    bound, modelled = np.zeros(c.shape), c
    for atom, a, b in steps:
        for k in range(0, a.shape[-1], atom.k):
            left, right = a[..., k : k + atom.k], b[..., k : k + atom.k, :]
            bound, true = rdna3_bound(left, right, true, bound), exact_result(atom, left, right, true)
            modelled = mma_bits(left, right, modelled, chip)
    return ExactSums(true, bound, modelled)


def judge(atom: Atom, chip: str, kind: str, operands: Operands, d: Array, kept: Array | None = None) -> None:
    """Fail unless `d` is what one `atom` on `chip` should make of operands of this `kind`.

    A sparse atom's A is the whole matrix, with zeros where it is not `kept`.
    """
    __tracebackhide__ = True
    a, b, c = operands

    def locate(expected: Array) -> Locate:
        return lambda index: _whereabouts(atom, kind, index) + _distance(d[index], expected[index])

    if kind in EXACT_KINDS:
        exact_sums(chip, [(atom, a, b)], c).check(d, locate)
        return
    expected, bound, where = _bounded(atom, chip, a, b, c)
    if kept is not None:  # PTX does not say whether those zeros are multiplied
        where = where & ~skips_non_finite(b, kept)
    check_bound(d, expected, bound, where=where, locate=locate(expected))
    if kind == "one_product":  # which leaves no order open, so PTX fixes every bit
        fused = fma_chain(a, b, c, atom.rounding)
        check_bits(d, fused, locate=locate(fused))
    elif (model := predict(atom, chip, a, b, c, kept)) and model[1].any():
        check_bits(d, model[0], where=model[1], locate=locate(model[0]), kind=Kind.DRIFT)


def judge_gemm(atom: Atom, chip: str, kind: str, operands: Operands, epilogue: Epilogue | None, d: Array) -> None:
    """Fail unless `d` is what a chain of `atom` along k should make of the operands.

    With an `epilogue` the chain starts from zero, and that follows it. With none it starts from C.
    """
    __tracebackhide__ = True
    a, b, c = operands
    if epilogue:
        a, c = epilogue.loaded(a, atom.a.bits), epilogue.loaded(c, atom.c.bits)
    start = np.zeros_like(c) if epilogue else c

    def finished(sums: Array) -> Array:
        return epilogue.apply(sums, c) if epilogue else sums

    def widened(sums: Bounded) -> Bounded:
        return epilogue.bounded(sums, c) if epilogue else sums

    def locate(expected: Array) -> Locate:
        return lambda index: f"row {index[0]}, column {index[1]}{_distance(d[index], expected[index])}"

    if kind in EXACT_KINDS:
        true, bound, modelled = exact_sums(chip, [(atom, a, b)], start)
        if bound is not None and modelled is not None:
            bound = widened(Bounded(true.astype(np.float64), bound, np.asarray(True))).bound
            modelled = finished(modelled)
        ExactSums(finished(true), bound, modelled).check(d, locate)
        return
    expected, bound, where = widened(_bounded(atom, chip, a, b, start))
    check_bound(d, expected, bound, where=where, locate=locate(expected))
    if (model := predict_chain(atom, chip, a, b, start)) and model[1].any():
        predicted = finished(model[0])
        # Every dialect defines fma to the last bit. No vendor promises that of a tensor core.
        miss = Kind.MISMATCH if atom.family == "fma" else Kind.DRIFT
        check_bits(d, predicted, where=model[1], locate=locate(predicted), kind=miss)


def exact_result(atom: Atom, a: Array, b: Array, c: Array) -> Array:
    """The true result of inputs that need no rounding."""
    return exact_product(a, b, c, dtype=atom.d.dtype, product=atom.product, saturates=atom.saturates)


def _bounded(atom: Atom, chip: str, a: Array, b: Array, c: Array) -> Bounded:
    narrowest = min(atom.c, atom.d, key=lambda type: type.bits)
    flushes = [type.dtype for type in flushed_types(atom, chip)]
    return mma_bound(
        a, b, c, precision=atom.precision, accumulator=narrowest.dtype, flushes=flushes, tf32=atom.a is TF32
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
