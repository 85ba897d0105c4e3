"""Whether a case that fails in both runs, and in the same way, has become more wrong. Pure functions."""

from collections.abc import Sequence

from lanewise.model.errors import Kind
from lanewise.results.counts import numpy_count
from lanewise.results.records import Case, Status


def counterparts(old: Sequence[Case], new: Case) -> list[Case]:
    """The failures of the same kind in `old`: that of the same device, or else those of the target's other devices."""
    alike = [case for case in old if case.kind is new.kind]
    return [case for case in alike if case.device == new.device] or alike


def growth(old: Case, new: Case) -> str | None:
    """How `new` is more wrong than `old`, if it is."""
    if Status.FLAKY in (old.status, new.status):
        return None
    if _fails_earlier(old, new):
        return "it now fails at an earlier point, which it used to pass"
    if old.wrong is not None and new.wrong is not None and new.wrong > old.wrong:
        return f"more {'stray bytes' if new.kind is Kind.OVERRUN else 'wrong elements'} than the {old.wrong} before"
    return None


def _fails_earlier(old: Case, new: Case) -> bool:
    """A test ends at its first failure, so `compared` says how far it got."""
    if old.compared is None or new.compared is None or new.kind is Kind.TIMEOUT:  # which the machine's load can move
        return False
    # `compared` leaves out the bytes of an overrun and what NumPy compared.
    uncounted = old.kind is Kind.OVERRUN or numpy_count(old.detail or "") is not None
    something_was_right = uncounted or old.compared > (old.wrong or 0)
    return something_was_right and new.compared < old.compared
