"""Work that is done on threads before it is asked for."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Result = TypeVar("Result")

# In jobs. Results wait in memory, and from a warm cache they come far faster than cases use them.
LEAD = 256


class Ahead(Generic[Result]):
    """Jobs start in the order given, and no more than `LEAD` beyond the furthest that has been claimed."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(max(threads, 1), "lanewise-build")
        self.takes_jobs = threads > 0
        self._lock = threading.Lock()  # an xdist worker hears of its tests in a thread of its own
        self._turns = itertools.count()
        self._horizon = LEAD
        self._waiting: OrderedDict[Hashable, tuple[int, Callable[[], Result]]] = OrderedDict()
        self._started: dict[Hashable, tuple[int, Future[Result]]] = {}

    def add(self, key: Hashable, job: Callable[[], Result]) -> None:
        with self._lock:
            if self.takes_jobs and key not in self._waiting and key not in self._started:
                self._waiting[key] = next(self._turns), job
                self._start_more()

    def claim(self, key: Hashable) -> Future[Result] | None:
        """The job, if it has begun. Either way it is forgotten here, so with None the caller must do the work."""
        with self._lock:
            if claimed := self._started.pop(key, None) or self._waiting.pop(key, None):
                self._horizon = max(self._horizon, claimed[0] + 1 + LEAD)
            job = claimed and claimed[1]
            begun = job if isinstance(job, Future) and not job.cancel() else None
            self._start_more()
        return begun

    def stop(self, *, wait: bool) -> None:
        """Drop what has not begun."""
        with self._lock:
            self._waiting.clear()
            self.takes_jobs = False
        self._pool.shutdown(wait=wait, cancel_futures=True)

    def _start_more(self) -> None:
        while self._waiting:
            key, (turn, job) = next(iter(self._waiting.items()))
            if turn >= self._horizon:
                return
            del self._waiting[key]
            self._started[key] = turn, self._pool.submit(job)
