"""mbarriers: that a phase ends at the very step at which its arrivals and transactions are in, and what it orders.

Not assumed: the contents of the object or of a state; that `expect_tx` can end a phase; the answer for any phase but
the one that the thread last knew to be current.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import mbarriers
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.inputs.mbarriers import scripts
from lanewise.kernels.mbarriers import RING_THREADS, ROUNDS, STEPS, THREADS
from lanewise.kernels.types import U32

GROUPS = 3


@cases(
    mbarriers.script,
    signal=mbarriers.SIGNALS,
    address=("shared", "generic", "cluster"),
    wait=mbarriers.WAITS,
    # Another group's mbarrier returns no state.
    where=lambda case: case.address != "cluster" or ("parity" in case.wait and not case.signal.never_completes),
    smoke=lambda case: (case.signal.never_completes, case.address, case.wait) == (True, "shared", "test_wait"),
    standard=lambda case: (
        (case.address, case.wait) == ("shared", "test_wait")
        or (case.wait == "try_wait.parity" and str(case.signal) in ("arrive.expect_tx", "arrive_drop"))
    ),
)
def test_phases(device, rng, case):
    """Each thread follows a random script of its own, in which the mbarrier is also invalidated and begun again.

    No wait has a time limit. A warp that one splits, as in `test_vote_after_wait`, might hang at a cluster barrier.
    """
    script = scripts(rng, case.kernel.parameters["signals"], GROUPS * THREADS, STEPS)
    ended, pending = device.launch(
        case.kernel,
        script.operations,
        script.counts,
        Out(script.ended.shape, np.uint8),
        Out(script.pending.shape, np.uint32),
        groups=GROUPS,
        threads=THREADS,
        cluster=GROUPS if case.address == "cluster" else None,
    )
    assert_exact(ended, script.ended)
    assert_exact(pending, script.pending)


@cases(
    mbarriers.vote,
    points=[
        {"wait": wait, "nanoseconds": limit}
        for wait, limit in (("test_wait", 0), ("try_wait", 0), ("try_wait", 100), ("try_wait", 100_000))
    ],
    level=("default", "off"),
    standard=lambda case: case.level == "default" and case.nanoseconds < 1000,
)
def test_vote_after_wait(device, rng, case):
    """Lanes whose phase is still open may be suspended, and the others must wait for them."""
    ended = rng.random((16, THREADS)) < np.linspace(0, 1, 16)[:, None]
    outputs = Out((*ended.shape, 2), np.uint32)
    (ballots,) = device.launch(case.kernel, ended.astype(np.uint8), outputs, groups=len(ended), threads=THREADS)
    mask = np.packbits(ended, axis=1, bitorder="little").view(np.uint32)
    assert_exact(ballots, np.broadcast_to(np.stack([mask, ~mask], axis=-1), ballots.shape))


@cases(
    mbarriers.ring,
    producer=("store", "cp_async", "cp_async_noinc", "bulk"),
    stages=(1, 2, 5),
    wait=("test_wait", "try_wait"),
    smoke=lambda case: (case.producer, case.stages, case.wait) == ("cp_async", 2, "test_wait"),
    standard=lambda case: case.stages == 2,
)
def test_ring(device, rng, case):
    x = random_bits(rng, U32, (GROUPS, ROUNDS, 128))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), groups=GROUPS, threads=RING_THREADS)
    assert_exact(y, x[..., ::-1])
