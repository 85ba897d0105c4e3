"""The CUDA driver for a process that runs under compute-sanitizer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lanewise.backends.runtimes import sanitizer
from lanewise.backends.runtimes.cuda import CudaDriver
from lanewise.backends.runtimes.cupy_base import CupyDriver
from lanewise.backends.runtimes.placement import Placement
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.interface import Launch

_CANARY_THREADS = {"memcheck": 1, "racecheck": 64}


class SanitizedDriver(CudaDriver):
    """Launches as `CudaDriver` does, and turns compute-sanitizer's reports into failures."""

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        self._log = log = sanitizer.Log()
        try:
            super().__init__(selector, toolchain)
            self._canaries = self.load(Path(__file__).with_name("canaries.ptx").read_bytes() + b"\0")
            self._word = np.uint64(self._allocate(4))
            self._require_clean("the start")
        except (Failure, Unavailable, RuntimeError) as error:  # the last is CuPy's
            if isinstance(error, Unavailable) and error.state is not State.BROKEN and not log.so_far().strip():
                raise
            cause = f"compute-sanitizer does not work on this device: {getattr(error, 'cause', error)}\n{log.so_far()}"
            raise Unavailable(State.BROKEN, cause.strip(), sanitizer.FIX) from None

    def describe(self) -> Capabilities:
        plain = super().describe()
        return replace(plain, driver=f"{plain.driver}, under {self._log.tool}")

    def launch(self, loaded: Any, launch: Launch) -> None:
        try:
            super().launch(loaded, launch)
        except Failure as failure:
            if failure.kind is Kind.CRASH:  # no canary can follow, but the log may name the cause
                failure = Failure(Kind.CRASH, f"{failure.detail}\n{self._log.so_far()[:4000]}".strip())
            raise failure from None
        self._require_clean(launch.entry)

    @contextmanager
    def _placed(self, launch: Launch) -> Iterator[list[Placement]]:
        """Each buffer is an allocation of its own, so that a read just beyond it shows."""
        if self._log.tool != "memcheck":
            with CupyDriver._placed(self, launch) as whole:
                yield whole
            return
        placements: list[Placement] = []
        try:
            for start, end in launch.buffers:
                placements.append(Placement(start, end, self._allocate(end - start)))
            yield placements
        finally:
            with suppress(self._runtime.CUDARuntimeError):  # after a fault, which is reported already
                for placement in placements:
                    self._runtime.free(placement.address)

    def _wait(self, launch: Launch, placements: list[Placement]) -> None:
        """There are no guard pages to check."""
        CupyDriver._wait(self, launch, placements)

    def _require_clean(self, entry: str) -> None:
        tool = self._log.tool
        canary = self._canaries.get_function(f"{sanitizer.CANARY}_{tool}")
        canary((1, 1, 1), (_CANARY_THREADS[tool], 1, 1), (self._word,), 0)
        with suppress(self._runtime.CUDARuntimeError):  # the log says whether its fault was seen
            self._runtime.deviceSynchronize()
        self._log.require_clean(entry)
