"""The oracle of atomic operations, and its test of whether returned values fit an order."""

from itertools import permutations, product

import numpy as np
import pytest

from lanewise.kernels.inputs.atomics import for_many_turns
from lanewise.kernels.instructions.atomics import ATOMICS
from lanewise.oracles.atomics import after_all, is_defined, unexplained, updated


def in_order(op, first, operands, order):
    returned = np.empty(operands[0].shape, first.dtype)
    for turn in order:
        returned[turn], first = first, updated(op, first, *(each[turn] for each in operands))
    return first, returned


def test_counters_wrap_at_their_limit():
    old, limit = np.uint32([0, 4, 5, 6]), np.uint32(5)
    assert updated("inc", old, limit).tolist() == [1, 5, 0, 0]
    assert updated("dec", old, limit).tolist() == [5, 3, 4, 5]


def test_flushing_takes_operands_and_results():
    old, value = np.float32([[1e-38, 3e-38], [1e-38, -2.5e-38]])
    assert updated("add", old, value).all()
    assert not updated("add", old, value, flush=True).any()


def test_the_least_of_zeros_or_with_a_nan_is_open():
    old, value = np.float16([[0, 0, 1], [-0.0, 1, np.nan]])
    assert is_defined("min", old, value).tolist() == [False, True, False]
    assert is_defined("add", old, value).all()


@pytest.mark.parametrize(
    ("op", "operands"),
    [("min", [[1, 2, 1]]), ("xor", [[1, 1, 3]]), ("exch", [[0, 1, 2]]), ("cas", [[2, 1, 0], [1, 2, 1]])],
)
def test_reads_are_explained_exactly_when_some_order_gives_them(op, operands):
    first, operands = np.uint32([2]), np.uint32(operands)[..., None]
    outcomes = (in_order(op, first, operands, order) for order in permutations(range(3)))
    possible = {(*returned[:, 0].tolist(), int(last[0])) for last, returned in outcomes}
    reads = np.uint32(list(product(range(4), repeat=4))).T.copy()
    wrong = unexplained(op, first.repeat(256), reads[-1], reads[:-1], *operands.repeat(256, axis=-1))
    assert set(map(tuple, reads.T[~wrong.any(axis=0)].tolist())) == possible


@pytest.mark.parametrize("form", ATOMICS, ids=str)
def test_a_crowd_passes_in_any_order_and_fails_with_half_its_turns_lost(form):
    rng = np.random.default_rng(0)
    first, *operands = for_many_turns(rng, form, 96, (16, form.elements))
    last, returned = in_order(form.op, first, operands, rng.permutation(96))
    assert not unexplained(form.op, first, last, returned, *operands).any()
    if form.commutes:
        assert last.tobytes() == after_all(form.op, first, *operands).tobytes()
        assert last.tobytes() != after_all(form.op, first, operands[0][:48]).tobytes()
    returned[::2] = returned[1::2]
    assert unexplained(form.op, first, last, returned, *operands).any()
