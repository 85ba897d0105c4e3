"""Waits a moment without sleeping. In a virtual machine, waking a core can take longer than a small case does."""

import os
import select
import time

_SECONDS = 0.005


def busy_wait(readable: "select.poll") -> None:
    """Until there is something to read, or the time is up. Any other process that wants the core gets it."""
    deadline = time.perf_counter() + _SECONDS
    while not readable.poll(0) and time.perf_counter() < deadline:
        os.sched_yield()
