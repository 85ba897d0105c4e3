"""Finds races on a device that runs one thread at a time, by also running each group's threads in the opposite order.

Every launch of a user's test is repeated in that order, in a second process. Only if some outputs differ is the test
itself run again, to judge those: sums of floats by atomics differ too, and a sound test allows for that.
"""

import io
import time
from contextlib import redirect_stdout
from dataclasses import replace
from enum import Enum, auto

from lanewise.build.builder import Module
from lanewise.execute.outputs import LARGEST_RECORDED
from lanewise.execute.session import DeviceSession
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch

# A kernel whose threads wait for lower ones never ends in the opposite order, and must not cost a whole deadline.
_LEAST_SECONDS, _TIMES_THE_USUAL = 5, 10


class Order(Enum):
    """Which outputs a run of a case gets."""

    USUAL = auto()
    COMPARED = auto()  # the usual ones, after they are compared with those of the opposite order
    OPPOSITE = auto()


class OrderedLaunches:
    """Those of one run of a case."""

    def __init__(self, session: DeviceSession, order: Order) -> None:
        self._session = session
        self.order = order if session.backend.orders_threads else Order.USUAL
        self.differ = False  # whether the order has changed some launch's outputs
        self.uncompared = False  # whether some launch was too large to hold twice
        self.last_was_opposite = False

    def launch(self, module: Module, launch: Launch) -> bytearray:
        """As `DeviceSession.launch`. One that times out in the opposite order gives its usual outputs."""
        session, self.last_was_opposite = self._session, False
        if self.order is Order.USUAL:
            return session.launch(module, launch)
        if len(launch.memory) > LARGEST_RECORDED:
            self.uncompared = True
            opposite = self._opposite(module, launch, session.launch_seconds) if self.order is Order.OPPOSITE else None
            return opposite or session.launch(module, launch)
        started, usual = time.perf_counter(), session.launch(module, launch)
        seconds = min(session.launch_seconds, _LEAST_SECONDS + _TIMES_THE_USUAL * (time.perf_counter() - started))
        if self.order is Order.OPPOSITE:
            return self._opposite(module, launch, seconds) or usual
        try:
            self.differ = self.differ or self._opposite(module, launch, seconds) not in (None, usual)
        except Failure:
            self.differ = True
        return usual

    def _opposite(self, module: Module, launch: Launch, seconds: float) -> bytearray | None:
        self.last_was_opposite = self.order is Order.OPPOSITE
        try:
            with redirect_stdout(io.StringIO()):  # the kernel has printed it all once
                return self._session.twin.launch(module, replace(launch, opposite_order=True), seconds=seconds)
        except Failure as failure:
            if failure.kind is not Kind.TIMEOUT:
                raise
        self.last_was_opposite = False
        return None
