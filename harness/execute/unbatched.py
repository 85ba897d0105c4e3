"""A user's case that fails with its kernel in a batch is judged again with that kernel in a module of its own."""

from collections.abc import Callable

from lanewise.execute.run import Attempt
from lanewise.model.errors import Kind

_CONFIRMATIONS = 5
_CHEAP_TO_REPEAT = (Kind.MISMATCH, Kind.DRIFT, Kind.UNWRITTEN)


def judged_alone(
    first: Attempt, alone: Callable[[], Attempt], batched: Callable[[], Attempt], warn: Callable[[str], None]
) -> Attempt:
    """The attempt that gives the case's result. A race that happens to pass alone must not become a pass."""
    if not (first.result.kind and first.device and first.device._in_user_batch):
        return first
    if (own := alone()).result.kind:
        return own
    for _ in range(_CONFIRMATIONS if first.result.kind in _CHEAP_TO_REPEAT else 1):
        if not batched().result.kind:
            return first
        if (own := alone()).result.kind:
            return own
    headline = str(first.result.detail).partition("\n")[0]
    warn(f"it passes with its kernel compiled alone, which is its result, but fails in a batch of kernels: {headline}")
    return own
