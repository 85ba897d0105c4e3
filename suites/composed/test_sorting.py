"""Sorting networks, across a sub-group's lanes and within a thread's registers, on keys with ties.

The order `negated` is descending too: the keys are negated, sorted upwards, and negated again.

Not assumed: any order of NaN or -0, or anything about negating a signed type's least value.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import composed
from lanewise.kernels.composed import everywhere
from lanewise.kernels.inputs.idioms import negatable, with_ties
from lanewise.kernels.template import LEVELS
from lanewise.kernels.types import F32, S16, S32, S64, U8, U32
from lanewise.kernels.warp import Grid

ORDERS = ("ascending", "descending", "negated")
TYPES = (U8, S16, S32, U32, S64, F32)


def has_the_order(case):
    return case.order == "ascending" or case.type in (S16, S32, F32)


def origins(x, order):
    """Where each sorted key came from. Equal keys keep their order."""
    return np.argsort(x if order == "ascending" else -x, kind="stable").astype(np.int32)


@cases(
    composed.bitonic,
    type=TYPES,
    order=ORDERS,
    where=has_the_order,
    **everywhere(lambda case: (case.type, case.order) == (S32, "ascending")),
)
def test_bitonic(device, rng, case):
    grid = Grid.of(rng, case.size)
    x = with_ties(rng, negatable(rng, case.type, grid.shape))
    (y,) = grid.launch(device, case.kernel, x, Out(x.shape, x.dtype))
    assert_exact(y, np.take_along_axis(x, origins(x, case.order), -1))


@cases(
    composed.stable_bitonic,
    type=(S16, S64, F32),
    order=ORDERS[:2],
    **everywhere(lambda case: (case.type, case.order) == (F32, "descending")),
)
def test_stable_bitonic(device, rng, case):
    """Each key takes its first place along, which also breaks ties."""
    grid = Grid.of(rng, case.size)
    x = with_ties(rng, negatable(rng, case.type, grid.shape))
    y, places = grid.launch(device, case.kernel, x, Out(x.shape, x.dtype), Out(x.shape, np.int32))
    assert_exact(places, origins(x, case.order))
    assert_exact(y, np.take_along_axis(x, origins(x, case.order), -1))


@cases(
    composed.register_sort,
    type=TYPES,
    order=ORDERS,
    keys=(3, 4, 9),
    level=LEVELS,
    where=has_the_order,
    standard=lambda case: (case.keys, case.level) == (9, "default") or (case.type is S32 and case.keys == 3),
)
def test_in_registers(device, rng, case):
    groups, threads = 4, 64
    x = negatable(rng, case.type, (groups * threads, case.keys))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), groups=groups, threads=threads)
    assert_exact(y, np.take_along_axis(x, origins(x, case.order), -1))
