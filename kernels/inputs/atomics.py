"""Inputs for atomic operations: what the cells first hold, and then each operand, shaped (turns, cells, elements)."""

import numpy as np

from lanewise.kernels.inputs.lanes import edge_bits, random_bits
from lanewise.kernels.instructions.atomics import Atomic
from lanewise.model.arguments import Array

Shape = tuple[int, ...]


def for_one_turn(rng: np.random.Generator, form: Atomic, shape: Shape) -> tuple[Array, ...]:
    """Every pair of edges; then pairs that are equal or differ in one bit, so that sums round; then random bits."""
    first, operand, swapped = (_random(rng, form, shape) for _ in range(3))
    a, b = (each.view(f"u{form.type.dtype.itemsize}").reshape(-1) for each in (first, operand))
    edges, half = edge_bits(form.type), len(a) // 2
    flips = rng.integers(0, 2, half, a.dtype) << rng.integers(0, form.type.bits, half, a.dtype)
    b[:half] = a[:half] ^ flips
    a[: len(edges) ** 2], b[: len(edges) ** 2] = np.repeat(edges, len(edges)), np.tile(edges, len(edges))
    return (first, operand[None], swapped[None])[: 2 + (form.op == "cas")]


def for_many_turns(rng: np.random.Generator, form: Atomic, turns: int, shape: Shape) -> tuple[Array, ...]:
    """An operation that commutes gives one result in any order, and no turn hides most of the others."""
    whole = (1 + turns, *shape)
    if form.op == "cas":  # so few values that many comparisons hold
        few = _random(rng, form, (3,))
        return rng.choice(few, shape), rng.choice(few, (turns, *shape)), rng.choice(few, (turns, *shape))
    if form.op in ("inc", "dec"):  # each cell has one limit, which it passes at least once
        limits = rng.integers(turns // 3, turns, shape, np.uint32)
        return rng.integers(0, turns, shape, np.uint32), np.broadcast_to(limits, (turns, *shape))
    if form.op in ("and", "or"):
        one, width = form.type.scalar(1), form.type.bits
        rare = (rng.random(whole) < width / 2 / turns) * (one << rng.integers(0, width, whole, form.dtype))
        values = rare if form.op == "or" else ~rare
    elif form.type.is_integer:
        values = _random(rng, form, whole)
    else:  # whole numbers, of which every sum is exact
        most = form.type.most_whole // (1 + turns if form.op == "add" else 1)
        values = (rng.integers(1, most + 1, whole) * rng.choice([-1.0, 1.0], whole)).astype(form.dtype)
    return values[0], values[1:]


def _random(rng: np.random.Generator, form: Atomic, shape: Shape) -> Array:
    return random_bits(rng, form.type, (*shape[:-1], shape[-1] * (1 + form.quadword))).view(form.dtype)
