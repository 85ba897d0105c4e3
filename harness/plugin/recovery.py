"""Tells a case's own failure from an accident to its compiler or device, and an accident from a dead device."""

import time
from collections import Counter

from lanewise.build.builder import EMPTY
from lanewise.errors import Failure, Kind, Unavailable
from lanewise.plugin.attempt import Attempt
from lanewise.plugin.triage import Rerun
from lanewise.runtime.device import Device
from lanewise.runtime.worker import was_killed

_PAUSES = (0.5, 2)  # in seconds, before each new try to open a device
_PATIENCE = 10  # seconds; a start that hung is not waited out again
_SUSPICIOUS = 5  # crashes and timeouts in a row


class DeviceLost(Exception):
    """It is only ever opened again, never reset."""


class Recovery:
    def __init__(self) -> None:
        self._in_a_row: Counter[str] = Counter()

    def settle(self, attempt: Attempt, rerun: Rerun) -> Attempt:
        """The attempt that speaks for the case. Raises DeviceLost if none can."""
        if isinstance(error := attempt.error, Failure) and was_killed(error):
            attempt = rerun(() if error.kind is Kind.COMPILE else None)  # the builder remembers a failed build
        for pause in _PAUSES:
            if isinstance(attempt.error, Unavailable) and attempt.result.seconds < _PATIENCE:
                time.sleep(pause)
                attempt = rerun()
        if device := attempt.device:
            if isinstance(attempt.error, Unavailable):
                raise DeviceLost(f"device {device.name} stopped working, and does not start again: {attempt.error}")
            self._watch(device, attempt.result.kind)
        return attempt

    def _watch(self, device: Device, kind: Kind | None) -> None:
        """A device may still open, yet fail every launch, and each of those may cost a whole deadline."""
        if kind not in (Kind.CRASH, Kind.TIMEOUT):
            self._in_a_row[device.name] *= not device._launches
            return
        self._in_a_row[device.name] += 1
        if self._in_a_row[device.name] % _SUSPICIOUS or EMPTY._unmet_by(device._capabilities):
            return
        try:
            Device(device._connection, [], built_in=False).launch(EMPTY, threads=1)
        except (Failure, Unavailable) as problem:
            if isinstance(problem, Unavailable) or problem.kind in (Kind.CRASH, Kind.TIMEOUT):
                raise DeviceLost(f"device {device.name} no longer runs even an empty kernel: {problem}") from None
