"""Random scripts of operations on an mbarrier, all of them well defined, with what each step must show."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.mbarrier import LIMIT, Mbarrier, Signal


class Scripts(NamedTuple):
    """Each has the shape (script, step)."""

    operations: Array  # 0 initialises, and the signals count from 1
    counts: Array
    ended: Array  # whether the step ended a phase
    pending: Array  # the arrivals that were pending before a noComplete, and else 0


def scripts(rng: np.random.Generator, signals: Sequence[Signal], count: int, steps: int) -> Scripts:
    """`signals` must be able to end any phase that they can begin."""
    stream = random.Random(int(rng.integers(1 << 62)))
    table = np.array([list(_script(stream, signals, steps)) for _ in range(count)], np.uint32)
    operations, counts, ended, pending = np.moveaxis(table, -1, 0)
    return Scripts(operations.astype(np.uint8), counts.copy(), ended.astype(np.uint8), pending.copy())


def _script(stream: random.Random, signals: Sequence[Signal], steps: int) -> Iterator[tuple[int, int, int, int]]:
    counted = any(signal.operand == "arrivals" for signal in signals)
    barrier = None
    for _ in range(steps):
        # Drops bring the expected count down to 1, where little is left to try.
        if barrier is None or stream.random() < (0.3 if barrier.expected == 1 else 0.04):
            count = stream.choice([1, 2, 3, 4, 7, *[LIMIT, stream.randint(1, LIMIT)] * counted])
            barrier = Mbarrier(count, count)
            yield 0, count, 0, 0
            continue
        after = None
        while after is None:
            signal = signals[chosen := stream.randrange(len(signals))]
            # Mostly what would just end the phase, or just fail to.
            left = barrier.pending if signal.operand == "arrivals" else abs(barrier.transactions)
            count = stream.choice([left, left, left - 1, 1, stream.randint(1, max(1, left)), stream.randint(1, LIMIT)])
            after = barrier.after(signal, count)
        yield chosen + 1, count, after.phase - barrier.phase, barrier.pending * signal.never_completes
        barrier = after
