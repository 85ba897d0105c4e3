"""A user's case that fails with its kernel in a batch is judged again with that kernel in a module of its own."""

from collections.abc import Callable

from lanewise.execute.run import Attempt

_CONFIRMATIONS = 5


def judged_alone(
    first: Attempt, alone: Callable[[], Attempt], batched: Callable[[], Attempt], warn: Callable[[str], None]
) -> Attempt:
    """The attempt that gives the case's result.

    A rerun may also end otherwise by a race, or by what the first run has changed. So `first` stands unless both
    outcomes repeat.
    """
    if not (first.result.kind and first.device and first.device._in_user_batch):
        return first
    if _alike(own := alone(), first):
        return own
    for rerun, earlier in ((batched, first), (alone, own)):
        if not all(_alike(rerun(), earlier) for _ in range(_CONFIRMATIONS)):
            return first
    headline = str(first.result.detail).partition("\n")[0]
    warn(f"its result is that with its kernel compiled alone, but it fails in a batch of kernels: {headline}")
    return own


def _alike(one: Attempt, other: Attempt) -> bool:
    return (one.result.status, one.result.kind) == (other.result.status, other.result.kind)
