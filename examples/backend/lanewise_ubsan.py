"""A back end of your own: `ubsan` runs CUDA source on the CPU, where undefined behaviour traps.

    pip install --no-deps examples/backend
    lanewise run examples/test_swap.py --device ubsan

It borrows `compile`, `load` and `launch` from the host devices. One for other hardware writes those itself, to the
protocols in lanewise.model.interface, and keeps the record in a module that imports no vendor's library.
"""

from dataclasses import replace
from pathlib import Path

from lanewise.backends.compilers.host import HostCompiler
from lanewise.backends.runtimes.host import HostDriver
from lanewise.backends.targets.host import ACCEPTED_FLAGS
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.interface import Backend
from lanewise.model.stages import Compiler, Unit

BACKEND = Backend(
    "ubsan",
    driver="lanewise_ubsan:Driver",
    compiler=Compiler(
        "c++",
        stage="lanewise_ubsan:TrappingCompiler",
        translates=(("cuda", "trapping library"),),
        optimiser_off=("-O0",),
        accepted_flags=ACCEPTED_FLAGS,  # any other --compiler-option is refused, and not silently dropped
    ),
    loads=("trapping library",),
    selectors="",  # there is one device, so nothing follows its name
    launcher="lanewise.backends.launchers.with_ctypes",  # for replay folders that run without Lanewise
)
TRAPPING = ("-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")


class TrappingCompiler(HostCompiler):
    def describe(self) -> CompilerInfo:
        """The cache tells compilers apart by these hashes, so they must cover all that shapes a binary."""
        host = super().describe()
        return replace(host, support_sha256=" ".join([host.support_sha256, *TRAPPING]))

    def compile(self, unit: Unit) -> bytes:
        return super().compile(unit.with_options(TRAPPING))


class Driver(HostDriver):
    def __init__(self, selector: str, toolchain: Path | None) -> None:
        super().__init__("32", toolchain)

    @classmethod
    def find(cls) -> list[str]:
        return [""]

    def describe(self) -> Capabilities:
        """What is not claimed here, cases skip for."""
        return replace(super().describe(), backend="ubsan")
