"""Runs the waves of a launch, each in turn for a while, so that one may wait for another."""

import time
from collections import deque
from itertools import islice

import numpy as np

from lanewise.backends.simulator.code_object import CodeObject, Line
from lanewise.backends.simulator.decoder import indexed
from lanewise.backends.simulator.dispatch import Dispatch
from lanewise.backends.simulator.faults import Fault, Stop
from lanewise.backends.simulator.lockstep import Diverged, uniform
from lanewise.backends.simulator.memory import CODE_ADDRESS
from lanewise.backends.simulator.wave import Pause, Wave
from lanewise.model.clock import Clock
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch

_TURN = 100_000  # instructions
_MOST_RESIDENT = 8  # batches
_ENDED = 2**62  # as a count of arrivals: a barrier does not wait for a wave that has ended


def run(code: CodeObject, launch: Launch) -> None:
    """To the end, which changes `launch.memory`. Raises Failure."""
    try:
        deadline = _Deadline(launch.clock)
        batches = (_Batch(waves, code, launch.entry, deadline) for waves in Dispatch(code, launch).batches())
        resident = list(batches) if launch.cooperative else []
        with np.errstate(all="ignore"), code.variables_for(launch):
            while resident := [*resident, *islice(batches, int(len(resident) < _MOST_RESIDENT))]:
                resident = [batch for batch in resident if batch.advance()]
    except Stop as stop:
        raise Failure(stop.kind, f"{launch.entry} {stop}") from None


class _Deadline:
    """It counts the processor time since a wave last ended. So neither a large grid nor a busy machine is a hang."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._began, self._excused = clock, time.monotonic(), 0.0
        self._last_end = time.process_time()

    def after_turn(self, *, ended: bool) -> None:
        if ended:
            self._last_end = time.process_time()
        excused = time.monotonic() - self._began - (time.process_time() - self._last_end)
        self._clock.excuse(excused - self._excused)
        self._excused = excused


class _Batch:
    """The waves of some groups that start together."""

    def __init__(self, waves: list[Wave], code: CodeObject, entry: str, deadline: _Deadline) -> None:
        self._code, self._entry, self._deadline, self._first_group = code, entry, deadline, waves[0].groups[0]
        self._arrivals = np.zeros((len(waves[0].groups), len(waves)), np.int64)  # by group and wave
        self._queue = deque(waves)

    def advance(self) -> bool:
        """Give the waves turns, until all have ended or one is slow. Returns whether any is left."""
        while self._queue:
            wave = self._queue.popleft()
            rows = wave.groups - self._first_group
            try:
                if wave.pause is not Pause.AT_BARRIER or uniform(self._arrivals[rows].min(1) >= wave.arrivals):
                    self._turn(wave)
            except Diverged as diverged:
                self._queue.extendleft(map(wave.part, (~diverged.chosen, diverged.chosen)))
                continue
            self._arrivals[rows, wave.number] = _ENDED if wave.pause is Pause.ENDED else wave.arrivals
            if wave.pause is not Pause.ENDED:
                self._queue.append(wave)
            if wave.pause is Pause.SLEEPING:
                return True
        return False

    def _turn(self, wave: Wave) -> None:
        wave.pause = None
        try:
            wave.pause = _run_until_pause(wave, self._code)
            self._deadline.after_turn(ended=wave.pause is Pause.ENDED)
        except Diverged:
            wave.next = wave.address
            raise
        except Stop as stop:
            if (count := wave.shape.waves) > 1 and stop.kind is Kind.OVERRUN:  # find the group and the lane
                wave.next = wave.address
                raise Diverged(np.arange(count) < count // 2) from None
            where = f"{self._entry}, group {wave.groups[0]}, wave {wave.number}"
            raise Failure(stop.kind, f"{where}: {_described(self._code, wave.address)} {stop}") from None


def _run_until_pause(wave: Wave, code: CodeObject) -> Pause:
    for _ in range(_TURN):
        address = wave.next
        instruction, touches, size, text = code.get(address) or _fetched(wave, code)
        wave.address, wave.next = address, address + size
        if touches & wave.watched:
            if wave.indexing and text.startswith("v_"):
                instruction = indexed(text, *wave.indexing, wave, code.chip)
            wave.require_ready(instruction)
        if pause := instruction.run(wave):
            return pause
    return Pause.SLEEPING


def _fetched(wave: Wave, code: CodeObject) -> Line:
    """A stray jump is the fault of the instruction that made it."""
    if not code.holds_code(wave.next):
        raise Fault(Kind.CRASH, f"leads to {wave.next:#x}, where the module has no code")
    wave.address = wave.next
    return code[wave.next]


def _described(code: CodeObject, address: int) -> str:
    try:
        return f"`{code.text_at(address)[0]}` at {address - CODE_ADDRESS:#x}"
    except Stop:
        return f"the instruction at {address - CODE_ADDRESS:#x}"
