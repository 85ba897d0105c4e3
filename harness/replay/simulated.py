"""What a replay can conclude on the simulator, and between the simulator and a real chip."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lanewise.build.builder import Module
from lanewise.execute.accuracy import SimulatedLaunch
from lanewise.execute.session import DeviceSession
from lanewise.model.interface import Launch
from lanewise.replay.script import NOT_CONFIRMED, Recording, Verdict


def judge_on_simulator(
    recording: Recording, simulator: DeviceSession, module: Module, launch_on: Callable[[bytearray], Launch]
) -> Verdict:
    """As `Recording.judge`, but never on bits that the ISA leaves open: another build may use other instructions."""
    launches = []

    def launch(memory: bytearray, bias: int) -> bytearray:
        return simulator.launch(module, replace(launch_on(memory), bias=bias))

    def unbiased(memory: bytearray) -> bytearray:
        launches.append(SimulatedLaunch(memory, launch(memory, 0), (), lambda bias: launch(memory, bias)))
        return launches[-1].after

    verdict = recording.judge(unbiased)
    last = launches[-1]
    if verdict.word != "fails" or not recording.compares_bits or recording.overrun(last.before, last.after):
        return verdict
    inexact = last.inexact(recording.compared_in(last.after), recording.about["compared"]["offset"])
    if np.any(recording.wrong_in(last.after) & ~inexact):
        return verdict
    return Verdict("undecided", "the ISA gives the elements that differ only to some accuracy")


def why_a_pass_proves_nothing(*, was_simulated: bool, is_simulated: bool, same_compiler: bool) -> str | None:
    """Where the failure was recorded on the simulator and passes on a GPU, or the other way round."""
    if is_simulated and not was_simulated:
        return "it is right on the simulator, which is not evidence about the GPU on which it failed"
    if was_simulated and not is_simulated and same_compiler:
        return NOT_CONFIRMED
    return None
