"""Decides whether a test's result depends on the order of its kernels' threads. See thread_order.py."""

from collections.abc import Callable

from lanewise.execute.run import Attempt, Rerun
from lanewise.execute.thread_order import Order
from lanewise.model.errors import Kind

_DEPENDS = "it depends on the order of the threads"
_ADVICE = "look for a missing __syncthreads() or __syncwarp(), or an atomic whose order the test does not allow for"


def in_both_orders(first: Attempt, rerun: Rerun, warn: Callable[[str], None]) -> Attempt:
    """The attempt that speaks for the case. `first` has compared the two orders."""
    if not (device := first.device):
        return first
    launches = device._ordered
    if launches.differ and first.result.kind in (Kind.MISMATCH, Kind.UNWRITTEN):
        note = f"a launch's outputs change with the order of the threads: {_ADVICE}"
        first.amend(note, detail=f"{first.result.detail}\n{note}")
    if not ((launches.differ or launches.uncompared) and first.raised_nothing):
        return first

    def afresh(order: Order) -> Attempt:
        device._session.restart_driver()  # so that __device__ variables start anew
        return rerun(order=order)

    opposite = afresh(Order.OPPOSITE)
    if opposite.raised_nothing or opposite.result.kind in (None, Kind.TIMEOUT):
        return first
    if not afresh(Order.USUAL).raised_nothing:  # it has side effects, so the order need not be the cause
        warn("it was not checked for races, since it does not pass when it is run a second time")
        return first
    headline, newline, rest = str(opposite.result.detail).partition("\n")
    how = f"it passes when each group's threads run from first to last, but not from last to first\n{_ADVICE}"
    opposite.amend(f"{_DEPENDS}: {how}", detail=f"{headline}; {_DEPENDS}{newline}{rest}\n{how}")
    return opposite
