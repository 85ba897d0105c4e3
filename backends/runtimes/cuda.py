"""NVIDIA GPUs through CuPy."""

import ctypes
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lanewise.backends import libraries
from lanewise.backends.runtimes.cuda_context import libcuda, opening
from lanewise.backends.runtimes.cuda_memory import GuardedMemory
from lanewise.backends.runtimes.cupy_base import CupyDriver
from lanewise.backends.runtimes.placement import Placement
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.interface import Launch
from lanewise.model.stages import DRIVER
from lanewise.support.hashes import file_sha256
from lanewise.support.signature import check_sizes

_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8  # a CUfunction_attribute


class CudaDriver(CupyDriver):
    """Describes one NVIDIA GPU, and loads and launches cubins and PTX on it."""

    is_hip = False
    install = "install Lanewise with its cuda13 extra (cuda12 before driver 580)"
    repair = "check that nvidia-smi works, that CUDA_VISIBLE_DEVICES lists the GPU, and that CuPy supports the driver"

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        thread = opening(selector)
        try:
            self._binding()
        finally:
            thread.join()
        super().__init__(selector, toolchain)

    @classmethod
    def _has_driver(cls) -> bool:
        return bool(cls._binding().runtime.driverGetVersion())

    def describe(self) -> Capabilities:
        properties, driver = self._properties, self._runtime.driverGetVersion()
        return replace(
            nvidia_targets.capabilities(f"sm_{properties['major']}{properties['minor']}"),
            model=properties["name"].decode(),
            sub_group_sizes=(properties["warpSize"],),
            shared_bytes=max(properties["sharedMemPerBlock"], properties["sharedMemPerBlockOptin"]),
            group_size=properties["maxThreadsPerBlock"],
            driver=f"CUDA {driver // 1000}.{driver % 1000 // 10}, CuPy {importlib.import_module('cupy').__version__}",
        )

    def assembler(self) -> CompilerInfo:
        """The driver, as the stage that turns PTX into machine code. Its library's name ends in its release."""
        path = libraries.file_defining(libcuda(), "cuInit")
        release = path.name.removeprefix("libcuda.so.")
        return CompilerInfo(DRIVER, release, self.describe().driver, str(path), file_sha256(path))

    @cached_property
    def _memory(self) -> GuardedMemory:
        return GuardedMemory(libcuda(), self._runtime.getDevice(), self.load)

    @contextmanager
    def _placed(self, launch: Launch) -> Iterator[list[Placement]]:
        yield self._memory.place(launch)

    def _wait(self, launch: Launch, placements: list[Placement]) -> None:
        self._memory.start_check(placements)
        super()._wait(launch, placements)
        self._memory.finish_check(launch, placements)

    def _prepare(self, function: Any, launch: Launch) -> None:
        self._check_parameters(function, launch)
        if launch.shared_bytes:  # beyond 48 KiB a kernel has to opt in
            self._cuda.driver.funcSetAttribute(function.ptr, _MAX_DYNAMIC_SHARED_SIZE_BYTES, launch.shared_bytes)

    def _check_parameters(self, function: Any, launch: Launch) -> None:
        """CuPy checks no arguments. Drivers from CUDA 12.4 on know each parameter's size."""
        if not (query := getattr(libcuda(), "cuFuncGetParamInfo", None)):
            return
        sizes: list[int] = []
        offset, size = ctypes.c_size_t(), ctypes.c_size_t()
        while not query(
            ctypes.c_void_p(function.ptr), ctypes.c_size_t(len(sizes)), ctypes.byref(offset), ctypes.byref(size)
        ):
            sizes.append(size.value)
        check_sizes(launch, sizes)
