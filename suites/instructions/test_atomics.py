"""`atom` and `red` in every operation, type and space, alone at a cell and in a crowd.

In a crowd, the inputs give one final value in any order, and the values that `atom` returns must fit some order.
test_ordering.py has what .acquire and .release do to other accesses.

Not assumed: any order among threads; that a vector or a pair changes as one; which NaN a sum is; the least or greatest
of two zeros, or with a NaN; or whether an f32 sum flushes subnormals, unless it is in shared memory, where it must not.
"""

import numpy as np

from lanewise import assert_exact
from lanewise.cases import cases, never
from lanewise.execute.compare import check_bits
from lanewise.kernels.inputs.atomics import for_many_turns, for_one_turn
from lanewise.kernels.instructions import atomics
from lanewise.kernels.instructions.atomics import ATOMICS, SPACES
from lanewise.kernels.instructions.base import SCOPES
from lanewise.kernels.types import F32
from lanewise.oracles.atomics import after_all, is_defined, unexplained, updated
from lanewise.oracles.floats import chosen

INSTRUCTIONS = ("atom", "red")
ORDERS = {"atom": ("relaxed", "acquire", "release", "acq_rel"), "red": ("relaxed", "release")}
# One form for each way in which ptxas makes them: as one instruction, as a loop, or as a vector.
TYPICAL = [each for each in ATOMICS if str(each) in ("add.u32", "min.s64", "add.f16", "cas.b128", "add.v4.f32")]


def exists(case):
    return case.form.exists(case.instruction, case.space)


def is_sampled(case):
    """Each scalar form once, in the spaces by turns; and the longest vectors of one type."""
    place, form = ATOMICS.index(case.form), case.form
    if form.vector > 1:
        return case.space == "global" and str(form) in ("add.v4.f32", "add.v8.f16", "min.v4.bf16x2", "max.v8.bf16")
    return case.space == SPACES[place % 3]


def elements(array):
    """A .b128 as its halves."""
    return array.view(np.uint64) if array.dtype.names else array


@cases(
    atomics.atomic,
    instruction=INSTRUCTIONS,
    form=ATOMICS,
    space=SPACES,
    where=exists,
    standard=lambda case: case.instruction == "atom" and is_sampled(case),
)
def test_alone(device, rng, case):
    """One thread to a cell, so that edges and rounding can be judged."""
    op = case.form.op
    first, *operands = for_one_turn(rng, case.form, case.kernel.shape)
    last, returned = case.kernel.apply(device, rng, first, *operands)
    operands = [each[0] for each in operands]
    allowed = [updated(op, first, *operands)]
    if case.form.type is F32 and case.space in ("global", "generic"):
        allowed.append(updated(op, first, *operands, flush=True))
    last = elements(last)
    assert_exact(last, chosen(last, *map(elements, allowed)), where=is_defined(op, first, operands[0]))
    if case.instruction == "atom":
        assert_exact(elements(returned[0]), elements(first))


def check_crowd(device, rng, case):
    op = case.form.op
    first, *operands = for_many_turns(rng, case.form, case.kernel.turns, case.kernel.shape)
    last, returned = case.kernel.apply(device, rng, first, *operands)
    if case.form.commutes:
        assert_exact(last, after_all(op, first, *operands))
    if case.instruction == "atom":
        read = np.concatenate([returned, last[None]])
        wrong = unexplained(op, first, last, returned, *operands)
        check_bits(wrong, False, locate=lambda at: f"no order lets cell {at[1]} hold {read[at]} for this read")


@cases(
    atomics.atomic,
    instruction=INSTRUCTIONS,
    form=ATOMICS,
    space=SPACES,
    sharing=("scattered", "uniform"),
    where=exists,
    smoke=lambda case: f"{case.instruction}.{case.space}.{case.form} {case.sharing}" == "atom.global.add.u32 uniform",
    standard=lambda case: (
        case.form in TYPICAL
        and (case.space, case.sharing) in (("global", "uniform"), ("shared", "scattered"))
        and (case.instruction == "atom" or case.space == "global")
    ),
)
def test_crowd(device, rng, case):
    check_crowd(device, rng, case)


@cases(
    atomics.atomic,
    instruction=INSTRUCTIONS,
    form=TYPICAL,
    space=("global", "shared"),
    order=ORDERS["atom"],
    scope=SCOPES,
    sharing=("scattered",),
    where=lambda case: exists(case) and case.order in ORDERS[case.instruction],
    standard=never,
)
def test_order_and_scope(device, rng, case):
    """The threads that share a cell are all within the scope."""
    check_crowd(device, rng, case)


@cases(
    atomics.atomic,
    instruction=INSTRUCTIONS,
    form=[each for each in ATOMICS if each.op != "cas" and each.vector in (1, 4)],
    hint=(True,),
    sharing=("scattered",),
    where=lambda case: case.form.exists(case.instruction, "global"),
    standard=never,
)
def test_cache_hint(device, rng, case):
    check_crowd(device, rng, case)
