"""Loads, stores, atomics and reductions on other groups' shared memory, and their asynchronous forms.

Each goes through `mapa`, in each form of address, and `getctarank` must name the group again.

Not assumed: any order among the accesses to a slot. So each slot gets one store or `atom`, or several updates that
commute. Nor that an asynchronous access may go to a thread's own group.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import clusters, reductions
from lanewise.kernels.clusters import ADDRESSES, THREADS
from lanewise.kernels.inputs.reductions import operands
from lanewise.kernels.types import U8, U16, U32, U64
from lanewise.oracles.atomics import updated

CLUSTERS = 2
SIZES = (2, 5, 8)


class Accesses:
    """Memory and values have the shape (cluster, group, slot or thread, element). `target` indexes the memory."""

    def __init__(self, rng, case, type, vector=1, threads_to_a_slot=1):
        self.case, shape = case, (CLUSTERS, case.size, THREADS, vector)
        self.memory, self.values, self.compared = (operands(rng, type, shape) for _ in range(3))
        self.shifts = rng.integers(int("async" in case.op), case.size, THREADS, dtype=np.uint32)
        self.slots = (rng.permutation(THREADS) // threads_to_a_slot).astype(np.uint32)
        self.owners = (np.arange(case.size, dtype=np.uint32)[:, None] + self.shifts) % case.size
        self.target = np.s_[:, self.owners, self.slots]

    def launch(self, device):
        """The memory and the threads' values afterwards."""
        size, named = self.case.size, Out(self.memory.shape[:3], np.uint32)
        arguments = InOut(self.memory), InOut(self.values), self.compared, self.shifts, self.slots, named
        memory, values, owners = device.launch(
            self.case.kernel, *arguments, groups=CLUSTERS * size, cluster=size, threads=THREADS
        )
        assert_exact(owners, np.broadcast_to(self.owners, owners.shape))
        return memory, values


@cases(
    clusters.move,
    op=("ld", "st", "st.async"),
    type=(U8, U16, U32, U64),
    vector=(1, 2, 4),
    address=ADDRESSES,
    size=SIZES,
    where=lambda case: case.type.bits * case.vector <= 128 and (case.op != "st.async" or case.type.bits >= 32),
    smoke=lambda case: (case.op, case.type, case.vector, case.address, case.size) == ("st.async", U32, 4, "generic", 5),
    standard=lambda case: (
        (case.size, case.vector) == (5, 1)
        and case.type.bits >= 32
        and (case.address == "shared32" or (case.address, case.type) == ("generic", U64))
    ),
)
def test_move(device, rng, case):
    accesses = Accesses(rng, case, case.type, case.vector)
    memory, values = accesses.launch(device)
    if case.op == "ld":
        accesses.values = accesses.memory[accesses.target]
    else:
        accesses.memory[accesses.target] = accesses.values
    assert_exact(memory, accesses.memory)
    assert_exact(values, accesses.values)


@cases(
    clusters.combine,
    op=["atom"],
    reduction=reductions.ATOM,
    address=ADDRESSES,
    size=SIZES[1:2],
    standard=lambda case: case.reduction.op in ("min", "cas") and case.address == "shared32",
)
def test_atom(device, rng, case):
    accesses = Accesses(rng, case, case.reduction.type)
    old = accesses.memory[accesses.target]
    accesses.compared[:, :, ::2] = old[:, :, ::2]
    memory, returned = accesses.launch(device)
    compared = [accesses.compared] * (case.reduction.op == "cas")
    accesses.memory[accesses.target] = updated(case.reduction.op, old, *compared, accesses.values)
    assert_exact(memory, accesses.memory)
    assert_exact(returned, old)


@cases(
    clusters.combine,
    op=("atom", "red", "red.async"),
    reduction=reductions.RED,
    address=ADDRESSES,
    size=SIZES[1:2],
    where=lambda case: case.op != "red.async" or case.reduction in reductions.TO_SHARED,
    standard=lambda case: (
        case.address == "shared32"
        and case.reduction.op in ("add", "inc" if "async" in case.op else "max")
        and case.op != "atom"
    ),
)
def test_contention(device, rng, case):
    """Three threads, of any groups, update each slot at once."""
    op, accesses = case.reduction.op, Accesses(rng, case, case.reduction.type, threads_to_a_slot=3)
    if op in ("inc", "dec"):  # which commute only under one limit
        accesses.values = operands(rng, U32, accesses.memory.shape)[accesses.target]
    elif not case.reduction.type.is_integer:  # whose sums must be exact in any order
        accesses.memory, accesses.values = rng.integers(1, 64, (2, *accesses.memory.shape)).astype(
            accesses.memory.dtype
        )
    memory, _ = accesses.launch(device)
    for thread, slot in enumerate(accesses.slots):
        place = np.s_[:, accesses.owners[:, thread], slot]
        accesses.memory[place] = updated(op, accesses.memory[place], accesses.values[:, :, thread])
    assert_exact(memory, accesses.memory)
