"""Tells a case's own failure from an accident to its compiler or device, and an accident from a dead device."""

import time
from collections import Counter

from lanewise.execute.device import Device
from lanewise.execute.run import Attempt, Rerun
from lanewise.model.errors import Failure, Killed, Kind, MachineFault, Unavailable
from lanewise.support.exhaustion import killed_twice

_PAUSES = (0.5, 2)  # in seconds, before each new try to open a device
_PATIENCE = 10  # seconds; a start that hung is not waited out again
_SUSPICIOUS = 5  # crashes and timeouts in a row
_FATAL = (Kind.CRASH, Kind.TIMEOUT)


class CannotGoOn(Exception):
    """The machine has failed, or a device is lost. A device is only ever opened again, never reset."""


class Recovery:
    """Watches the attempts of a run."""

    def __init__(self) -> None:
        self._in_a_row: Counter[str] = Counter()

    def settle(self, first: Attempt, rerun: Rerun) -> Attempt:
        """The attempt that speaks for the case. Raises CannotGoOn if none can."""
        attempt = first
        alone_with = () if first.result.kind is Kind.COMPILE else None  # the builder remembers a failed build
        if isinstance(first.error, Killed) and isinstance((attempt := rerun(alone_with)).error, Killed):
            raise CannotGoOn(str(killed_twice(attempt.error.detail)))
        for pause in _PAUSES:
            if isinstance(attempt.error, Unavailable) and attempt.result.seconds < _PATIENCE:
                time.sleep(pause)
                attempt = rerun(alone_with)
        if isinstance(error := attempt.error, Unavailable):
            lost = f"device {attempt.result.device} stopped working, and does not start again: {error}"
            raise CannotGoOn(str(error) if isinstance(error, MachineFault) else lost)
        if attempt.device:
            self._watch(attempt.device, attempt.result.kind)
        if attempt is not first:
            attempt.amend(retried=str(first.error).partition("\n")[0])
        return attempt

    def _watch(self, device: Device, kind: Kind | None) -> None:
        """A device may still open, yet fail every launch, and each of those may cost a whole deadline."""
        if kind not in _FATAL:
            self._in_a_row[device.name] *= not device._launches
            return
        self._in_a_row[device.name] += 1
        try:
            if self._in_a_row[device.name] % _SUSPICIOUS == 0:
                device._session.probe()
        except (Failure, Unavailable) as problem:
            if isinstance(problem, Unavailable) or problem.kind in _FATAL:
                raise CannotGoOn(f"device {device.name} no longer runs a kernel that ran before: {problem}") from None
