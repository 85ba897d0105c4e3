"""Operands for D = A B + C, of each kind that tells a right instruction from a wrong one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.types import F16, TF32, Type
from lanewise.model.arguments import Array
from lanewise.oracles.formats import finfo
from lanewise.oracles.matrices import to_tf32

Operands = tuple[Array, Array, Array]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Problem:
    """Whose operands to make, and how large."""

    rng: np.random.Generator
    atom: Atom
    m: int
    n: int
    k: int
    batch: Shape = ()
    kept: Array | None = None  # the elements of a sparse A that count

    def pruned(self, a: Array) -> Array:
        return a if self.kept is None else np.where(self.kept, a, a.dtype.type(0))

    def each(self, make: Callable[[Type, Shape], Array]) -> Operands:
        (m, n, k), atom = (self.m, self.n, self.k), self.atom
        return make(atom.a, (*self.batch, m, k)), make(atom.b, (*self.batch, k, n)), make(atom.c, (*self.batch, m, n))

    def signs(self, shape: Shape) -> Array:
        return self.rng.integers(0, 2, shape, dtype=np.int8) * np.int8(2) - np.int8(1)

    def with_exponents(self, type: Type, shape: Shape, least: int, most: int) -> Array:
        """Every significand alike, under exponents from `least` to `most`, as far as the type has them."""
        lowest, highest = _exponents(type)
        exponents = self.rng.integers(least, most, shape, endpoint=True, dtype=np.int32).clip(lowest, highest)
        return stored(np.ldexp(self.rng.uniform(1, 2, shape) * self.signs(shape), exponents), type)

    def sprinkle(self, array: Array, values: list[float], share: float) -> None:
        chosen = self.rng.random(array.shape) < share
        array[chosen] = self.rng.choice(values, np.count_nonzero(chosen)).astype(array.dtype)


def stored(values: Array, type: Type) -> Array:
    """Finite `values`, rounded to the type."""
    largest = float(finfo(type.dtype).max)
    narrowed = values.clip(-largest, largest).astype(type.dtype)
    return to_tf32(narrowed) if type is TF32 else narrowed


def _exponents(type: Type) -> tuple[int, int]:
    """Those of the least subnormal and of the largest number."""
    limits = finfo(type.dtype)
    return int(limits.minexp) - type.precision + 1, int(limits.maxexp) - 1


def exact(problem: Problem, *, spare_bits: int = 0) -> Operands:
    """Every partial sum is representable, in any order, with `spare_bits` to spare. Integers take any value."""
    atom, rng = problem.atom, problem.rng
    if atom.c.is_integer:
        a, b, c = problem.each(lambda type, shape: rng.integers(*type.limits, shape, endpoint=True, dtype=type.dtype))
        return a, b, c // 2 if atom.saturates else c
    half = 1 << atom.precision - 1 - spare_bits  # of the accumulator's range is for the products, and half for C
    if half < problem.k:
        raise ValueError(f"{problem.k} products are too many to be exact in {atom}")
    most_a = min(atom.a.most_whole, math.isqrt(half // problem.k))
    most = iter((most_a, min(atom.b.most_whole, half // (problem.k * most_a)), half - 1))

    def whole_numbers(type: Type, shape: Shape) -> Array:  # never 0, so that every product counts
        return np.asarray(rng.integers(1, next(most), shape, endpoint=True) * problem.signs(shape)).astype(type.dtype)

    return problem.each(whole_numbers)


def one_hot(problem: Problem) -> Operands:
    """Each row of A has a single 1, at `hot_k`, so a wrong result names the two elements that made it."""
    a, b, c = exact(problem)
    turn, row, k = np.ix_(range(problem.batch[0]), range(problem.m), range(problem.k))
    a[...] = np.expand_dims(k == hot_k(turn, row, problem.k), tuple(range(1, a.ndim - 2))).astype(a.dtype)
    return a, b, np.zeros_like(c)


def hot_k(turn: Any, row: Any, k: int) -> Any:
    """The column in which a row of A has its single 1, on a given turn."""
    return (turn + row) % k


def at_the_limits(problem: Problem) -> Operands:
    """Integer sums that cross the accumulator's limits, or just fail to.

    An output's products share a sign: PTX does not say whether a sum that has saturated may come back.
    """
    atom, rng = problem.atom, problem.rng
    a, b, c = exact(problem)
    for array, type, axis in ((a, atom.a, -1), (b, atom.b, -2)):
        problem.sprinkle(array, list(type.limits), 0.2)
        if type.is_signed:
            negative = np.expand_dims(problem.signs(array.sum(axis).shape), axis) < 0
            array[...] = np.where((array < 0) == negative, array, ~array)
    reach = np.abs(problem.pruned(a).astype(np.float64) @ b.astype(np.float64)).astype(np.int64)
    margin = (reach + rng.choice([-2, -1, 0, 1, -(1 << 30), problem.k], c.shape)).clip(0)
    least, most = atom.c.limits
    return a, b, np.where(problem.signs(c.shape) < 0, least + margin, most - margin).astype(c.dtype)


def ordinary(problem: Problem) -> Operands:
    """Operands from the standard normal distribution, rounded to their types."""
    return problem.each(lambda type, shape: stored(problem.rng.standard_normal(shape), type))


def wide(problem: Problem) -> Operands:
    """Exponents far apart, so that aligning the terms cuts most of them."""
    spread = min(16, _exponents(problem.atom.c)[1] // 3) if problem.atom.c.bits < 64 else 40
    return problem.each(lambda type, shape: problem.with_exponents(type, shape, -2 * spread, spread))


def cancelling(problem: Problem) -> Operands:
    """C undoes the products, or in every other row they undo each other, which leaves the bits that were cut."""
    least = -14 if problem.atom.a.bits == 8 else -4  # short significands must lie further apart to be cut
    a, b, _ = problem.each(lambda type, shape: problem.with_exponents(type, shape, least, 3))
    first, second = problem.rng.permutation(problem.k)[: problem.k // 2 * 2].reshape(2, -1)[:, 1:]
    b[..., second, :] = b[..., first, :]
    a[..., ::2, second] = -a[..., ::2, first]
    return a, b, stored(-(problem.pruned(a).astype(np.float64) @ b.astype(np.float64)), problem.atom.c)


def tiny(problem: Problem) -> Operands:
    """Subnormal operands, and products and results around the accumulator's least numbers."""
    atom = problem.atom
    (lowest_a, _), (lowest_b, _), (lowest_c, _) = (_exponents(type) for type in (atom.a, atom.b, atom.c))
    a, b, c = ordinary(problem)
    a[...] = problem.with_exponents(atom.a, a.shape, lowest_a, lowest_a + atom.a.precision + 2)
    aim = max(lowest_b, lowest_c - lowest_a - atom.a.precision - 4)
    b[...] = problem.with_exponents(atom.b, b.shape, aim, aim + atom.b.precision + 2)
    b[..., 1::2] = problem.with_exponents(atom.b, b[..., 1::2].shape, aim, aim + atom.c.precision + 8)
    c[...] = problem.with_exponents(atom.c, c.shape, lowest_c, lowest_c + atom.c.precision + 2)
    problem.sprinkle(c, [0.0], 0.5)
    problem.sprinkle(a, [0.0], 0.3)
    if atom.a is atom.d is F16:
        _on_the_least_tie(problem, a[-1], b[-1], c[-1])
    return a, b, c


def _on_the_least_tie(problem: Problem, a: Array, b: Array, c: Array) -> None:
    """Half of f16's least subnormal, and a crumb that rounds it up only if the adder reaches down that far."""
    a[...], c[...] = 0, 0
    a[..., :, 0], b[..., 0, :] = 2.0**-12, 2.0**-13
    a[..., :, 1] = 2.0 ** (np.arange(problem.m) % 4 - 24)
    b[..., 1, :] = 2.0 ** (np.arange(problem.n) % 4 - 24)


def zeros(problem: Problem) -> Operands:
    """Zeros of both signs, with rows and columns in which every product is -0."""
    a, b, c = ordinary(problem)
    for array in (a, b, c):
        problem.sprinkle(array, [0.0, -0.0], 0.7)
    a[..., ::4, :] = -0.0
    b[..., ::2] = np.abs(b[..., ::2])
    return a, b, c


def non_finite(problem: Problem) -> Operands:
    """A few infinities and NaNs, and zeros for them to meet."""
    a, b, c = ordinary(problem)
    for array, share in ((a, 0.4 / problem.k), (b, 0.4 / problem.k), (c, 0.1)):
        problem.sprinkle(array, [0.0], 0.1)
        problem.sprinkle(array, [np.inf, -np.inf, np.inf, -np.inf, np.nan], share)  # e4m3 makes NaN of them all
    return a, b, c


def huge(problem: Problem) -> Operands:
    """Sums on both sides of overflow, as far as the operands' types can reach it."""
    atom = problem.atom
    highest = min(_exponents(atom.c)[1], _exponents(atom.d)[1])
    a, b, c = problem.each(lambda type, shape: problem.with_exponents(type, shape, highest // 2 - 3, highest // 2))
    a[..., ::2, :] = problem.with_exponents(atom.a, a[..., ::2, :].shape, highest // 2 - 12, highest // 2 - 4)
    c[...] = problem.with_exponents(atom.c, c.shape, highest - 3, highest)
    largest = min(float(finfo(type.dtype).max) for type in (atom.c, atom.d))
    problem.sprinkle(c, [largest, -largest], 0.3)
    return a, b, c


def one_product(problem: Problem) -> Operands:
    """Each row of A has one element that is not 0, so that a result shows the rounding alone."""
    a, b, c = ordinary(problem)
    return a * (one_hot(problem)[0] != 0), b, c


def unrounded(problem: Problem) -> Operands:
    """float32 where tf32 is due."""
    return problem.each(lambda type, shape: problem.rng.standard_normal(shape, np.float32))


EXACT_KINDS = ("exact", "one_hot", "at_the_limits")
KINDS: dict[str, Callable[[Problem], Operands]] = {
    kind.__name__: kind
    for kind in (
        exact,
        one_hot,
        at_the_limits,
        ordinary,
        wide,
        cancelling,
        tiny,
        zeros,
        non_finite,
        huge,
        one_product,
        unrounded,
    )
}


def suits(kind: str, atom: Atom) -> bool:
    """Whether this kind of input applies to the atom's types."""
    if atom.c.is_integer:
        return kind in EXACT_KINDS
    if kind == "one_product":
        return atom.vendor == "nvidia" and atom.a.bits == 64
    return kind != "at_the_limits" and (kind != "unrounded" or atom.a is TF32)
