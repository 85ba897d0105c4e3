"""The clock of a launch's deadline, which stands still while Lanewise copies the buffers."""

import mmap
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

BYTES = mmap.ALLOCATIONGRANULARITY
_MOST_EXCUSED = 270  # seconds of one launch


class Clock:
    """A child process pauses it, and the parent reads it.

    They share one number, so that no read is torn: the seconds paused so far, less the time at which any present
    pause began. It is negative just during a pause.
    """

    def __init__(self, descriptor: int = -1) -> None:
        """It lies in the first `BYTES` of that file. With none, no other process sees it."""
        self._shared = memoryview(mmap.mmap(descriptor, BYTES)).cast("d")

    def __reduce__(self) -> str:
        """A launch is pickled with this clock, and the child then puts its own in."""
        return "UNWATCHED"

    def reset(self) -> None:
        self._shared[0] = 0

    @property
    def seconds_paused(self) -> float:
        value = self._shared[0]
        return value + time.monotonic() if value < 0 else value

    def paused(self) -> AbstractContextManager[None]:
        """Around work that is not the kernel's."""
        return self._while(paused=True)

    def running(self) -> AbstractContextManager[None]:
        """Within a pause, around the kernel."""
        return self._while(paused=False)

    def excuse(self, seconds: float) -> None:
        """While it runs, take back some of the time that has passed, as far as the limit on that allows."""
        self._shared[0] = max(self._shared[0], min(self._shared[0] + seconds, _MOST_EXCUSED))

    @contextmanager
    def _while(self, *, paused: bool) -> Iterator[None]:
        before = self._shared[0] < 0
        self._set(paused=paused)
        try:
            yield
        finally:
            self._set(paused=before)

    def _set(self, *, paused: bool) -> None:
        self._shared[0] = self.seconds_paused - time.monotonic() if paused else max(0, self.seconds_paused)


UNWATCHED = Clock()
