"""Settings of the whole process, which only a run that is meant for Lanewise may touch."""

import gc
import signal
import sys
import threading
from collections.abc import Generator

import pytest


class Sigterm:
    """Ends the run as Ctrl-C does, since that is how CI cancels a job."""

    def __init__(self) -> None:
        in_main_thread = threading.current_thread() is threading.main_thread()
        self._ours = in_main_thread and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        if self._ours:
            signal.signal(signal.SIGTERM, signal.default_int_handler)

    def pytest_unconfigure(self) -> None:
        if self._ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


class Uncollected:
    """What pytest collects lives to the end of the run, so searching it for garbage only costs each worker time."""

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        gc.disable()
        try:
            return (yield)
        finally:
            gc.freeze()
            gc.enable()


def switch_threads_sooner() -> None:
    """A thread that feeds a compiler makes many system calls, and after each would wait 5 ms for a busy thread."""
    sys.setswitchinterval(0.0005)
