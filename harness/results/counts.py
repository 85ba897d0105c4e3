"""Counts that only a message holds: NumPy's, and those of results that were stored before they had a key."""

import re
from collections.abc import Iterable

# Older results have no `wrong`. Their messages for a failed comparison or an overrun begin with it.
_OWN = re.compile(r"(\d{1,19}) of \d+ compared\b|the kernel changed (\d{1,19}) bytes outside\b")
_OTHER_FAILURES = re.compile(r"(\d{1,19}) tests that use no device failed")
_NUMPY = re.compile(r"^(?:E +)?Mismatched elements: (\d{1,19}) / \d+", re.MULTILINE)  # pytest's traceback adds the E


def numpy_count(message: str) -> int | None:
    """The mismatched elements of a failed `numpy.testing` assertion. None unless there is just one such count."""
    counts = set(_NUMPY.findall(message))
    return int(counts.pop()) if len(counts) == 1 else None


def stored_count(detail: str) -> int | None:
    """What `wrong` would be, for a result that was stored without it."""
    return int(own[1] or own[2]) if (own := _OWN.match(detail)) else numpy_count(detail)


def stored_other_failures(shortfalls: Iterable[str]) -> int:
    """What `other_failures` would be, for an end line that was stored without it."""
    return sum(int(found[1]) for found in map(_OTHER_FAILURES.fullmatch, shortfalls) if found)
