"""NVIDIA and AMD GPUs through CuPy, which here only loads, copies and launches."""

import ctypes
import importlib
import importlib.util
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lanewise.backends import amd_code_object, amd_targets, nvidia_targets, tensor_map
from lanewise.build.shared_memory import require_room
from lanewise.capabilities import Capabilities
from lanewise.errors import Failure, Kind, State, Unavailable
from lanewise.runtime.interface import Launch, PendingTensorMap
from lanewise.runtime.signature import wrong_count

_NO_DEVICE = 100  # cudaErrorNoDevice and hipErrorNoDevice
_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8  # a CUfunction_attribute


class Placement(NamedTuple):
    """A part of a launch's memory, and where it lies on the device."""

    start: int
    end: int
    address: int


class CupyDriver(ABC):
    is_hip: ClassVar[bool]
    install: ClassVar[str]
    repair: ClassVar[str]

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        count, index = len(self.find()), int(selector or 0)
        if index >= count:
            raise Unavailable(State.NO_DEVICE, f"there is no GPU {index}", f"name one from 0 to {count - 1}")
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
            raise Unavailable(state, f"the driver offers no GPU: {error}", cls.repair) from None

    @classmethod
    def _binding(cls) -> Any:
        if not importlib.util.find_spec("cupy"):
            raise Unavailable(State.NOT_INSTALLED, "CuPy is not installed", cls.install)
        try:
            cuda = importlib.import_module("cupy.cuda")
        except Exception as error:
            raise Unavailable(State.BROKEN, f"CuPy does not import: {str(error).strip()}", cls.install) from None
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
            raise Failure(Kind.LAUNCH, f'no kernel {launch.entry}; is it declared extern "C"? ({error})') from None
        with self._placed(launch) as placements:
            for start, end, address in placements:
                runtime.memcpy(address, on_host + start, end - start, runtime.memcpyHostToDevice)
            arguments = tuple(_passed(argument, placements) for argument in launch.arguments)
            try:
                self._prepare(function, launch)
                function(launch.groups, launch.threads, arguments, launch.shared_bytes)
            except self._cuda.driver.CUDADriverError as error:
                raise Failure(Kind.LAUNCH, f"the driver refused to launch {launch.entry}: {error}") from None
            try:
                runtime.deviceSynchronize()
                for start, end, address in placements:
                    runtime.memcpy(on_host + start, address, end - start, runtime.memcpyDeviceToHost)
            except runtime.CUDARuntimeError as error:
                raise Failure(Kind.CRASH, f"kernel {launch.entry} faulted: {error}") from None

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
            raise Failure(Kind.LAUNCH, f"the GPU has no room for {size} bytes of buffers: {error}") from None


def _origin(offset: int, placements: list[Placement]) -> int:
    """Where the launch's memory would start on the device, were it all laid out as it is around `offset`."""
    return next(address - start for start, end, address in placements if start <= offset <= end)


def _passed(argument: int | bytes, placements: list[Placement]) -> Any:
    if isinstance(argument, int):
        return np.uint64(_origin(argument, placements) + argument)
    scalar = argument
    if isinstance(argument, PendingTensorMap):
        scalar = tensor_map.encode(argument, _origin(argument.offset, placements))
    # CuPy passes a one-element array as the struct that it holds.
    words = np.frombuffer(scalar, f"u{len(scalar)}" if len(scalar) in (1, 2, 4, 8) else f"V{len(scalar)}")
    return words[0] if words.dtype.kind == "u" else words


@cache
def _libcuda() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _open_early(index: int) -> None:
    """Make the context that CuPy will use. Whatever fails here fails again there, and is reported then."""
    with suppress(OSError, AttributeError):
        cuda, device = _libcuda(), ctypes.c_int()
        if not (cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(device), index)):
            cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), device)


class CudaDriver(CupyDriver):
    is_hip = False
    install = "install Lanewise with its cuda13 extra (cuda12 before driver 580)"
    repair = "check that nvidia-smi works, that CUDA_VISIBLE_DEVICES hides nothing, and that CuPy fits the driver"

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        opening = threading.Thread(target=_open_early, args=[int(selector or 0)])  # it takes as long as CuPy's import
        opening.start()
        try:
            self._binding()
        finally:
            opening.join()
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

    def _prepare(self, function: Any, launch: Launch) -> None:
        self._check_parameters(function, launch)
        if launch.shared_bytes:  # beyond 48 KiB a kernel has to opt in
            self._cuda.driver.funcSetAttribute(function.ptr, _MAX_DYNAMIC_SHARED_SIZE_BYTES, launch.shared_bytes)

    def _check_parameters(self, function: Any, launch: Launch) -> None:
        """CuPy checks no arguments. Drivers from CUDA 12.4 on know each parameter's size."""
        if not (query := getattr(_libcuda(), "cuFuncGetParamInfo", None)):
            return
        sizes: list[int] = []
        offset, size = ctypes.c_size_t(), ctypes.c_size_t()
        while not query(
            ctypes.c_void_p(function.ptr), ctypes.c_size_t(len(sizes)), ctypes.byref(offset), ctypes.byref(size)
        ):
            sizes.append(size.value)
        if len(sizes) != len(launch.arguments):
            raise wrong_count(launch.entry, len(sizes), len(launch.arguments))
        for position, (declared, argument) in enumerate(zip(sizes, launch.arguments, strict=True), 1):
            if declared != (given := 8 if isinstance(argument, int) else len(argument)):
                raise Failure(
                    Kind.LAUNCH, f"argument {position} of {launch.entry} takes {declared} bytes, but got {given}"
                )


class HipDriver(CupyDriver):
    is_hip = True
    install = "install ROCm 7, and Lanewise with its rocm extra"
    repair = (
        "check that rocminfo works, that you may open /dev/kfd, "
        "and that none of ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES hides the GPU"
    )

    def describe(self) -> Capabilities:
        properties, version = self._properties, self._runtime.driverGetVersion()
        # As in gfx942:sramecc+:xnack-. A module built for the bare name loads under any of these modes.
        arch, *modes = properties["gcnArchName"].decode().split(":")
        release = f"HIP {version // 10**7}.{version // 10**5 % 100}.{version % 10**5}"
        return replace(
            amd_targets.capabilities(arch),
            model=properties["name"].decode(),
            sub_group_sizes=(properties["warpSize"],),
            shared_bytes=properties["sharedMemPerBlock"],
            group_size=properties["maxThreadsPerBlock"],
            driver=", ".join([release, *modes, f"CuPy {importlib.import_module('cupy').__version__}"]),
        )

    def load(self, module: bytes) -> Any:
        # The bytes go with the handle, since HIP may read them as late as the first launch.
        return super().load(module), amd_code_object.kernels(module), module

    def launch(self, loaded: Any, launch: Launch) -> None:
        handle, kernels, _ = loaded
        if kernel := kernels.get(launch.entry):
            device = self.describe()
            kernel.require_waves_of(launch.entry, device)
            require_room(launch.entry, device, kernel.static_shared_bytes, launch.shared_bytes)
        super().launch(handle, launch)

    def _prepare(self, function: Any, launch: Launch) -> None:
        """HIP needs no opting in to shared memory, and cannot be asked about parameters."""
        for axis, groups, threads in zip("xyz", launch.groups, launch.threads, strict=True):
            if groups * threads >= 1 << 32:  # a dispatch counts threads, not groups, in 32 bits
                asked = f"{groups} groups of {threads} threads along {axis}"
                raise Failure(Kind.LAUNCH, f"{launch.entry} has {asked}, but HIP takes fewer than 2**32 threads there")
