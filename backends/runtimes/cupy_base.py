"""What NVIDIA and AMD GPUs share: CuPy, which here only loads, copies and launches."""

import importlib
import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from lanewise.backends.launchers import with_cupy
from lanewise.backends.runtimes import tensor_map
from lanewise.backends.runtimes.placement import Placement, address_of
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.interface import Launch, Passed, PendingTensorMap, as_bytes

_NO_DEVICE = 100  # cudaErrorNoDevice and hipErrorNoDevice


class CupyDriver(ABC):
    """The base of the CUDA and HIP drivers."""

    is_hip: ClassVar[bool]
    install: ClassVar[str]
    repair: ClassVar[str]

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        count, index = len(self.find()), int(selector or 0)
        if index >= count:
            raise Unavailable(State.NO_DEVICE, f"there is no GPU {index}", f"use a GPU from 0 to {count - 1}")
        self._cuda = self._binding()
        self._runtime = self._cuda.runtime
        try:
            self._runtime.setDevice(index)
            self._runtime.free(0)  # makes the context, so that a broken device shows now
        except self._runtime.CUDARuntimeError as error:
            raise Unavailable(State.BROKEN, f"GPU {index} cannot be opened: {error}", self.repair) from None
        self._properties = self._runtime.getDeviceProperties(index)
        self._address, self._capacity = 0, 0

    @classmethod
    def find(cls) -> list[str]:
        runtime = cls._binding().runtime
        try:  # not is_available(), which swallows the cause
            return [str(index) for index in range(runtime.getDeviceCount())]
        except runtime.CUDARuntimeError as error:
            state = State.NO_DEVICE if error.status == _NO_DEVICE or not cls._has_driver() else State.BROKEN
            raise Unavailable(state, f"the driver reports no GPU: {error}", cls.repair) from None

    @classmethod
    def _binding(cls) -> Any:
        if not importlib.util.find_spec("cupy"):
            raise Unavailable(State.NOT_INSTALLED, "CuPy is not installed", cls.install)
        try:
            cuda = importlib.import_module("cupy.cuda")
        except Exception as error:
            raise Unavailable(State.BROKEN, f"CuPy cannot be imported: {str(error).strip()}", cls.install) from None
        if bool(cuda.runtime.is_hip) != cls.is_hip:
            cause = f"the installed CuPy is built for {'ROCm' if cuda.runtime.is_hip else 'CUDA'}"
            raise Unavailable(State.NOT_INSTALLED, cause, f"in another environment, {cls.install}")
        return cuda

    @classmethod
    def _has_driver(cls) -> bool:
        return True

    @abstractmethod
    def describe(self) -> Capabilities: ...

    @abstractmethod
    def _prepare(self, function: Any, launch: Launch) -> None: ...

    def load(self, module: bytes) -> Any:
        loaded = self._cuda.Module()  # not RawModule(path=), which remembers by path
        try:
            loaded.load(module)
        except self._cuda.driver.CUDADriverError as error:
            raise Failure(Kind.LAUNCH, f"the driver refused the module: {error}") from None
        return loaded

    def launch(self, loaded: Any, launch: Launch) -> None:
        runtime, on_host = self._runtime, np.frombuffer(launch.memory, np.uint8).ctypes.data
        try:
            function = loaded.get_function(launch.entry)
        except self._cuda.driver.CUDADriverError as error:
            raise Failure(Kind.LAUNCH, f"the driver finds no kernel {launch.entry}: {error}") from None
        with launch.clock.paused(), self._placed(launch) as placements:
            for start, end, address in placements:
                runtime.memcpy(address, on_host + start, end - start, runtime.memcpyHostToDevice)
            arguments = tuple(_passed(argument, placements) for argument in launch.arguments)
            try:
                with launch.clock.running():
                    self._start(function, arguments, launch)
                    self._wait(launch, placements)
                for start, end, address in placements:
                    runtime.memcpy(on_host + start, address, end - start, runtime.memcpyDeviceToHost)
            except (runtime.CUDARuntimeError, self._cuda.driver.CUDADriverError) as error:
                raise Failure(Kind.CRASH, f"kernel {launch.entry} faulted: {error}") from None

    def _start(self, function: Any, arguments: tuple[bytes, ...], launch: Launch) -> None:
        try:
            self._prepare(function, launch)
            with_cupy.start(self._cuda, function, arguments, vars(launch))
        except self._cuda.driver.CUDADriverError as error:
            raise Failure(Kind.LAUNCH, f"the driver refused to launch {launch.entry}: {error}") from None

    def _wait(self, launch: Launch, placements: list[Placement]) -> None:
        self._runtime.deviceSynchronize()

    @contextmanager
    def _placed(self, launch: Launch) -> Iterator[list[Placement]]:
        """All in one piece, which is kept for the next launch."""
        if (size := len(launch.memory)) > self._capacity:
            self._runtime.free(self._address)
            self._address, self._capacity, wanted = 0, 0, max(size, 1 << 24)
            self._address, self._capacity = self._allocate(wanted), wanted
        yield [Placement(0, size, self._address)]

    def _allocate(self, size: int) -> int:
        try:
            return int(self._runtime.malloc(size))
        except self._runtime.CUDARuntimeError as error:
            raise Failure(
                Kind.LAUNCH, f"the GPU does not have enough free memory for {size} bytes of buffers: {error}"
            ) from None


def _passed(argument: Passed, placements: list[Placement]) -> bytes:
    if isinstance(argument, PendingTensorMap):
        return tensor_map.encode(argument, address_of(argument.offset, placements))
    return as_bytes(argument, lambda offset: address_of(offset, placements))
