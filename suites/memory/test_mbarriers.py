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
        (case.address, case.wait) in (("shared", "test_wait"), ("cluster", "try_wait.parity"))
        or (case.address, str(case.signal)) == ("generic", "arrive")
    ),
)
def test_phases(device, rng, case):
    """Each thread follows a random script of its own, in which the mbarrier is also invalidated and begun again."""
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
