"""AMD GPUs that are simulated on the CPU, from their real machine code."""

from dataclasses import replace
from pathlib import Path

from lanewise.backends.formats import amd_code_object, amd_disassembler
from lanewise.backends.simulator import scheduler
from lanewise.backends.simulator.code_object import CodeObject
from lanewise.backends.simulator.wave import Chip
from lanewise.backends.targets import amd as amd_targets
from lanewise.model.capabilities import Capabilities
from lanewise.model.interface import Launch
from lanewise.support.shared_memory import require_room

Loaded = tuple[CodeObject, dict[str, amd_code_object.CompiledKernel]]


class SimulatorDriver:
    """Its selector is the architecture."""

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        self._chip = Chip(selector)
        self._disassembler = amd_disassembler.newest(toolchain)

    @classmethod
    def find(cls) -> list[str]:
        return list(amd_targets.SIMULATED)

    def describe(self) -> Capabilities:
        return replace(
            amd_targets.simulated(self._chip.arch), driver=f"LLVM {self._disassembler.release}'s disassembler"
        )

    def load(self, module: bytes) -> Loaded:
        kernels = amd_code_object.kernels(module)
        return CodeObject(module, self._chip, self._disassembler), kernels

    def launch(self, loaded: Loaded, launch: Launch) -> None:
        code, kernels = loaded
        if kernel := kernels.get(launch.entry):
            device = self.describe()
            kernel.require_waves_of(launch.entry, device)
            require_room(launch.entry, device, kernel.static_shared_bytes, launch.shared_bytes)
        scheduler.run(code, launch)
