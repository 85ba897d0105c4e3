"""Messages between threads through releases, acquires and fences; named barriers, with their reductions; and the
barrier of a warp.

A pass shows that no stale value was read in these runs. It is no proof of the memory model.

Not assumed: that `nanosleep` sleeps at all; or that groups run at the same time, unless the launch says so.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.instructions import ordering
from lanewise.kernels.instructions.base import SCOPES
from lanewise.kernels.instructions.ordering import BARRIERS, TEAM_THREADS, TEAMS, THREADS, TURNS
from lanewise.kernels.types import U32

GROUPS = 8
LEVELS = ("default", "off")


@cases(
    ordering.messages,
    pattern=ordering.PATTERNS,
    scope=SCOPES,
    where=lambda case: ordering.has_scope(case.pattern, case.scope),
    standard=lambda case: case.scope == "gpu",
)
def test_messages(device, rng, case):
    first, *terms = x = random_bits(rng, U32, (1 + TURNS, GROUPS * THREADS // 2))
    together = {"cluster": 2} if case.scope == "cluster" else {"cooperative": case.scope != "cta"}
    buffers = InOut(first), InOut(np.zeros_like(first))
    mailboxes, flags = device.launch(case.kernel, x[1:], *buffers, groups=GROUPS, threads=THREADS, **together)
    for term in terms:
        first = first * np.uint32(3) + term
    assert_exact(flags, np.uint32(TURNS))
    assert_exact(mailboxes, first)


@cases(ordering.handover, barrier=BARRIERS, level=LEVELS, standard=lambda case: case.level == "default")
def test_handover(device, rng, case):
    """Producers arrive where consumers wait, and the other way round."""
    x = random_bits(rng, U32, (TURNS, TEAMS, TEAM_THREADS // 2))
    (y,) = device.launch(case.kernel, x, Out(x.shape, x.dtype), threads=TEAMS * TEAM_THREADS)
    assert_exact(y, x[..., ::-1])


@cases(
    ordering.barrier_votes,
    barrier=BARRIERS,
    teams=(1, 4),
    level=LEVELS,
    standard=lambda case: (case.barrier, case.teams, case.level) in (("bar", 1, "default"), ("barrier", 4, "default")),
)
def test_barrier_votes(device, rng, case):
    """A team has none, one, some, all but one, or all of its votes true."""
    size = 384 // case.teams
    counts = rng.permuted(np.tile([0, 1, 2, 33, size // 2, size - 32, size - 1, size], (case.teams, 1)), axis=1).T
    votes = rng.permuted(np.arange(size) < counts[..., None], axis=-1)
    (y,) = device.launch(case.kernel, votes.astype(np.uint32), Out((*votes.shape, 6), np.uint32), threads=384)
    results = [reduce(each, axis=-1) for each in (votes, ~votes) for reduce in (np.sum, np.all, np.any)]
    assert_exact(y, np.broadcast_to(np.stack(results, axis=-1)[:, :, None].astype(np.uint32), y.shape))


@cases(ordering.warp_barrier, level=LEVELS, standard=lambda case: case.level == "default")
def test_warp_barrier(device, rng, case):
    """Each warp is split at random into teams of 32, 16, 8 or 2 lanes, and each lane has a partner in its team."""
    sizes = np.array([32, 16, 8, 2])[:, None]
    places = rng.permuted(np.tile(np.arange(32), (len(sizes), 1)), axis=1)
    teams = places // sizes
    masks = (teams[:, :, None] == teams[:, None, :]) @ (1 << np.arange(32))
    partners = np.take_along_axis(places.argsort(axis=1), places ^ 1, axis=1) + 32 * np.arange(len(sizes))[:, None]
    naps, x = places % 2 * 10, random_bits(rng, U32, places.shape)
    inputs = (each.astype(np.uint32) for each in (masks, partners, naps, x))
    (y,) = device.launch(case.kernel, *inputs, Out(x.shape, x.dtype), threads=x.size)
    assert_exact(y, np.where(naps, ~x.flat[partners], x.flat[partners]))
