"""Runs the waves of a launch, each in turn for a while, so that one may wait for another."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from lanewise.backends.simulator.code_object import CodeObject
from lanewise.backends.simulator.decoder import indexed
from lanewise.backends.simulator.dispatch import Dispatch
from lanewise.backends.simulator.faults import Stop
from lanewise.backends.simulator.memory import CODE_ADDRESS
from lanewise.backends.simulator.wave import Pause, Wave
from lanewise.model.errors import Failure
from lanewise.model.interface import Extent, Launch

_TURN = 20_000  # instructions
_MOST_RESIDENT = 64  # groups


@dataclass
class _Group:
    place: Extent
    waves: dict[int, Wave]  # those that have not ended
    waiting: set[int] = field(default_factory=set)  # at a barrier


def run(code: CodeObject, launch: Launch) -> None:
    """To the end, which changes `launch.memory`. Raises Failure."""
    try:
        groups = (_Group(place, dict(enumerate(waves))) for place, waves in Dispatch(code, launch).groups())
        resident: list[_Group] = []
        with np.errstate(all="ignore"):
            while resident := [*resident, *islice(groups, int(len(resident) < _MOST_RESIDENT))]:
                resident = [group for group in resident if _advance(group, code, launch)]
    except Stop as stop:
        raise Failure(stop.kind, f"{launch.entry} {stop}") from None


def _advance(group: _Group, code: CodeObject, launch: Launch) -> bool:
    """Give its waves turns, until all have ended or one is slow. Returns whether any is left."""
    waves, slow = group.waves, False
    while waves and not slow:
        for number, wave in list(waves.items()):
            # A barrier does not wait for waves that have ended.
            if number in group.waiting and any(other.arrivals < wave.arrivals for other in waves.values()):
                continue
            group.waiting.discard(number)
            try:
                with launch.clock.counting_processor_time():
                    pause = take_turn(wave, code)
            except Stop as stop:
                where = f"{launch.entry}, group {group.place}, wave {number}: {_described(code, wave.address)}"
                raise Failure(stop.kind, f"{where} {stop}") from None
            if pause is Pause.ENDED:
                del waves[number]
            elif pause is Pause.AT_BARRIER:
                group.waiting.add(number)
            else:
                slow = True
    return bool(waves)


def take_turn(wave: Wave, code: CodeObject) -> Pause:
    """Run one wave until it pauses, or has had its turn."""
    for _ in range(_TURN):
        wave.address = address = wave.next
        instruction, touches, size, text = code[address]
        wave.next = address + size
        if touches & wave.watched:
            if wave.indexing and text.startswith("v_"):
                instruction = indexed(text, *wave.indexing, wave, code.chip)
            wave.require_ready(instruction)
        if pause := instruction.run(wave):
            return pause
    return Pause.SLEEPING


def _described(code: CodeObject, address: int) -> str:
    try:
        return f"`{code.text_at(address)[0]}` at {address - CODE_ADDRESS:#x}"
    except Stop:
        return f"the instruction at {address - CODE_ADDRESS:#x}"
