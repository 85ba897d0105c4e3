"""Cooperative groups: the collectives of tiles and partitions, `memcpy_async`, and barriers over a grid or a cluster.

Not assumed: how terms are grouped, so floating-point inputs make every sum exact; nor what a shuffle gives a
thread whose source lies outside its tile.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases, never
from lanewise.kernels.inputs import lanes as inputs
from lanewise.kernels.library import groups
from lanewise.kernels.library.groups import ROUNDS, THREADS
from lanewise.kernels.types import F32, F64, S16, S32, U8, U32, U64
from lanewise.oracles import lanes as oracle

GROUPS = 16
OPERATORS = [
    {"op": op, "type": type}
    for op, type in [("add", S32), ("add", F32), ("min", U32), ("max", S32), ("max", F64), ("xor", U64)]
]


def tiles(size):
    return GROUPS * THREADS // size, size


def launch(device, case, *arguments, **how):
    return device.launch(case.kernel, *arguments, groups=GROUPS, threads=THREADS, **how)


def check_combined(case, x, teams, reduced, scanned):
    assert_exact(reduced, oracle.combine(case.op, "reduce", x, teams))
    assert_exact(scanned, oracle.combine(case.op, "inclusive", x, teams))


def exchanged(values):
    """Along the last axis but one, each group adds thrice its own values to those of the next."""
    for _ in range(ROUNDS):
        values = 3 * values + np.roll(values, -1, axis=-2)
    return values


@cases(
    groups.tile_shuffle,
    op=("idx", "up", "down", "xor"),
    type=(S16, F64),
    size=(4, 32),
    standard=lambda case: (case.op, case.type, case.size) == ("down", F64, 4),
)
def test_tile_shuffle(device, rng, case):
    shape = tiles(case.size)
    x, operands = inputs.payloads(rng, case.type, shape), inputs.every_operand(rng, shape)
    (y,) = launch(device, case, x, operands, Out(shape, x.dtype))
    expected, defined = oracle.shuffle(case.op, x, operands, case.size, np.zeros(shape, int), clamps=False)
    assert_exact(y, expected, where=defined)


@cases(groups.tile_vote, size=(1, 2, 4, 8, 16, 32), standard=never)
def test_tile_vote(device, rng, case):
    shape = tiles(case.size)
    votes, teams = inputs.votes(rng, shape), np.zeros(shape, int)
    masks, truths = Out(shape, np.uint32), Out(shape, np.bool_)
    ballots, some, every, matches = launch(device, case, votes, masks, truths, truths, masks)
    assert_exact(ballots, oracle.ballot(votes, teams).astype(np.uint32))
    assert_exact(some, oracle.vote_any(votes, teams))
    assert_exact(every, oracle.vote_all(votes, teams))
    assert_exact(matches, oracle.match_any(votes, teams).astype(np.uint32))


@cases(
    groups.tile_combine,
    points=OPERATORS,
    size=(8, 32, 128),
    standard=lambda case: (case.op, case.size) == ("add", 32),
)
def test_tile_reduce_and_scan(device, rng, case):
    x = rng.permuted(inputs.terms(rng, case.op, case.type, tiles(case.size)), axis=-1)
    results = launch(device, case, x, Out(x.shape, x.dtype), Out(x.shape, x.dtype))
    check_combined(case, x, np.zeros(x.shape, int), *results)


@cases(
    groups.partition_combine,
    points=OPERATORS,
    partition=("binary", "labeled"),
    standard=lambda case: (case.op, case.type, case.partition) == ("max", S32, "labeled"),
)
def test_partition_reduce_and_scan(device, rng, case):
    x = inputs.terms(rng, case.op, case.type, tiles(32))
    most = 2 if case.partition == "binary" else 9
    labels = rng.integers(0, rng.integers(1, most, (len(x), 1), endpoint=True), x.shape, dtype=np.int32)
    check_combined(case, x, labels, *launch(device, case, x, labels, Out(x.shape, x.dtype), Out(x.shape, x.dtype)))


@cases(groups.memcpy_async, type=(U8, U32), alignment=(0, 4, 16), standard=never)
def test_memcpy_async(device, rng, case):
    x = inputs.random_bits(rng, case.type, (GROUPS, THREADS))
    step = max(1, case.alignment // x.itemsize)
    counts = np.array([THREADS, step, *rng.integers(1, THREADS // step, GROUPS - 2) * step], np.int32)
    (y,) = launch(device, case, x, counts, Out(x.shape, x.dtype))
    assert_exact(y, x * (np.arange(THREADS) < counts[:, None]))


@cases(groups.exchange, scope=("grid",), standard=never)
def test_grid_sync(device, rng, case):
    x = inputs.random_bits(rng, U32, (GROUPS, THREADS))
    (y,) = launch(device, case, InOut(x), cooperative=True)
    assert_exact(y, exchanged(x))


@cases(groups.exchange, scope=("cluster",), cluster=(2, 4, 8), standard=never)
def test_distributed_shared_memory(device, rng, case):
    x = inputs.random_bits(rng, U32, (GROUPS // case.cluster, case.cluster, THREADS))
    (y,) = launch(device, case, InOut(x), cluster=case.cluster)
    assert_exact(y, exchanged(x))
