"""Tells a case's own failure from an accident to its compiler or device, and an accident from a dead device."""

import time
from collections import Counter
from dataclasses import replace

from lanewise.build.builder import Module
from lanewise.execute.call import Call
from lanewise.execute.device import Device
from lanewise.execute.probe import run_empty_kernel
from lanewise.model.errors import Failure, Kind, MachineFault, Unavailable
from lanewise.plugin.attempt import Attempt
from lanewise.plugin.triage import Rerun
from lanewise.process.subprocess import was_killed
from lanewise.support.exhaustion import killed_twice

_PAUSES = (0.5, 2)  # in seconds, before each new try to open a device
_PATIENCE = 10  # seconds; a start that hung is not waited out again
_SUSPICIOUS = 5  # crashes and timeouts in a row


class CannotGoOn(Exception):
    """The machine has failed, or a device is lost. A device is only ever opened again, never reset."""


class Recovery:
    def __init__(self) -> None:
        self._in_a_row: Counter[str] = Counter()
        self._last_sound: dict[str, Call] = {}  # on a device with no compiler

    def settle(self, attempt: Attempt, rerun: Rerun) -> Attempt:
        """The attempt that speaks for the case. Raises CannotGoOn if none can."""
        first, error = attempt, attempt.error
        alone_with = () if attempt.result.kind is Kind.COMPILE else None  # the builder remembers a failed build
        if isinstance(error, Failure) and was_killed(error):
            attempt = rerun(alone_with)
            again = attempt.error
            if isinstance(again, Failure) and was_killed(again):
                raise CannotGoOn(str(killed_twice(again.detail)))
        for pause in _PAUSES:
            if isinstance(attempt.error, Unavailable) and attempt.result.seconds < _PATIENCE:
                time.sleep(pause)
                attempt = rerun(alone_with)
        if isinstance(attempt.error, MachineFault):
            raise CannotGoOn(str(attempt.error))
        if isinstance(attempt.error, Unavailable):
            raise CannotGoOn(
                f"device {attempt.result.device} stopped working, and does not start again: {attempt.error}"
            )
        if device := attempt.device:
            self._watch(device, attempt.result.kind)
        if attempt is not first:
            attempt.replace_result(replace(attempt.result, retried=str(error).partition("\n")[0]))
        return attempt

    def _watch(self, device: Device, kind: Kind | None) -> None:
        """A device may still open, yet fail every launch, and each of those may cost a whole deadline."""
        if kind not in (Kind.CRASH, Kind.TIMEOUT):
            self._in_a_row[device.name] *= not device._launches
            if not kind and (call := device._last_call) and call.after and not device._connection.compiles:
                self._last_sound[device.name] = call
            return
        self._in_a_row[device.name] += 1
        if self._in_a_row[device.name] % _SUSPICIOUS == 0:
            self._probe(device)

    def _probe(self, device: Device) -> None:
        sound = self._last_sound.get(device.name)
        try:
            if sound and sound.launch and isinstance(sound.built.module, Module):
                device._connection.launch(sound.built.module, sound.launch)
            else:
                run_empty_kernel(device._connection)
        except (Failure, Unavailable) as problem:
            if isinstance(problem, Unavailable) or problem.kind in (Kind.CRASH, Kind.TIMEOUT):
                probe = "a kernel that passed before" if sound else "even an empty kernel"
                raise CannotGoOn(f"device {device.name} no longer runs {probe}: {problem}") from None
