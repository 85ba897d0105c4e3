"""SYCL's default device through numba-dpex, which compiles to SPIR-V for the device's runtime to finish."""

import importlib
import importlib.util
import inspect
import math
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lanewise.backends import libraries
from lanewise.backends.compilers import opencl_runtime
from lanewise.backends.compilers.python_module import PythonModule, check_count, describe_compiler, optimises
from lanewise.backends.opencl import OpenclDevice
from lanewise.backends.runtimes import intel_driver
from lanewise.backends.runtimes.dpctl_launch import complaints
from lanewise.backends.runtimes.environments import DPEX_FIX
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.interface import Launch
from lanewise.model.stages import Unit

_SCALARS = {"bool", "int32", "uint32", "int64", "uint64", "float32", "float64"}


class Loaded(NamedTuple):
    """An imported file of Python kernels, and whether they are to be optimised."""

    imported: PythonModule
    kernels: dict[str, Any]
    optimise: bool


class DpexDriver:
    """Compiles and launches Python kernels on a SYCL device."""

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        self._launcher = _binding()
        self._device = self._launcher.queue().sycl_device

    @classmethod
    def find(cls) -> list[str]:
        _binding()
        return [""]

    def describe(self) -> Capabilities:
        device, dry_run = self._device, intel_driver.is_dry_run(self._device)
        return Capabilities(
            backend="dpex",
            arch=intel_driver.architecture(device),
            model=device.name.strip(),
            dialects=("dpex",),
            sub_group_sizes=(),  # a kernel can neither ask for one nor see its sub-group
            shared_bytes=device.local_mem_size,
            group_size=device.max_work_group_size,
            types=frozenset(["f64"] * device.has_aspect_fp64),
            features=frozenset(),
            gpu=device.is_gpu and not dry_run,
            dry_run=dry_run,
            driver=f"{device.driver_version}, dpctl {metadata.version('dpctl')}",
            compiler=self._compiler(),
        )

    def _compiler(self) -> CompilerInfo:
        device, backend = self._device, self._device.backend.name
        components = {wheel: metadata.version(wheel) for wheel in ("intel-sycl-rt", "dpcpp-llvm-spirv")}
        beneath = [f"{backend} runtime {device.driver_version}", *map(" ".join, components.items())]
        opencl = backend == "opencl"
        runtimes = (
            [OpenclDevice(device.name, device.driver_version).runtime]
            if opencl
            else libraries.loaded("libze_intel_gpu")
        )
        if opencl and not device.is_gpu:
            parts = opencl_runtime.cpu_parts(runtimes[0])
        else:
            parts = opencl_runtime.gpu_parts(runtimes)
        for runtime in runtimes[:1]:
            info = opencl_runtime.runtime_info(runtime, device.driver_version)
            components[info.name] = info.version
        parts.files.append(Path(importlib.import_module("dpcpp_llvm_spirv").get_llvm_spirv_path()))
        return describe_compiler("numba-dpex", importlib.import_module("numba_dpex"), beneath, components, parts)

    def load(self, module: Unit) -> Loaded:
        self._launcher.set_optimiser(on=(optimise := optimises(module)))
        imported = PythonModule(module, "numba-dpex")
        kernels = {name: self._launcher.decorated(imported.function(name)) for name in module.entries}
        return Loaded(imported, kernels, optimise)

    def specialise(self, loaded: Loaded, launch: Launch) -> None:
        kernel = loaded.kernels[launch.entry]
        self._check_fit(kernel, launch)
        try:
            arguments = self._launcher.stand_ins(launch.types)
        except (TypeError, ValueError) as error:
            raise Failure(Kind.LAUNCH, f"numba-dpex cannot take the arguments of {launch.entry}: {error}") from None
        self._launcher.set_optimiser(on=loaded.optimise)
        with loaded.imported.compiling():
            self._launcher.prepare(kernel, arguments, launch.dimensions)

    def launch(self, loaded: Loaded, launch: Launch) -> None:
        extents = launch.groups[: launch.dimensions], launch.threads[: launch.dimensions]
        passed = launch.memory, launch.arguments, launch.types
        with launch.clock.paused(), complaints() as said:
            self._launcher.run(loaded.kernels[launch.entry], *passed, *extents, launch.clock.running)
        if said:  # the memory may then be just as it went in, which could pass for right
            raise Failure(Kind.CRASH, f"the runtime refused or failed to run {launch.entry}: {'; '.join(said)}")

    def _check_fit(self, kernel: Any, launch: Launch) -> None:
        """numba-dpex does not look at whether its runtime accepts a launch, so all the limits are checked here."""
        accessors, device = self._launcher.local_memory(kernel), self._device
        own = 1 + len(accessors)  # the item, and the local memory
        check_count(launch.entry, len(inspect.signature(kernel.py_func).parameters) - own, len(launch.arguments))
        shared = sum(math.prod(each._shape) * np.dtype(each._dtype).itemsize for each in accessors)
        sizes = getattr(device, f"max_work_item_sizes{launch.dimensions}d")
        extents = [groups * threads for groups, threads in zip(launch.groups, launch.threads, strict=True)]
        if shared > device.local_mem_size:
            problem = f"its local accessors need {shared} bytes, but the device has {device.local_mem_size}"
        elif any(threads > most for threads, most in zip(launch.threads, sizes, strict=False)):
            problem = f"a group's extents can be at most {sizes}"
        elif math.prod(extents) >= 2**31:
            problem = "it has 2**31 threads or more"
        elif refused := {type.dtype for type in launch.types if type.shape is None} - _SCALARS:
            problem = f"numba-dpex cannot pass a scalar of {' or '.join(sorted(refused))}; put it in an array"
        elif any(type.shape == () for type in launch.types):
            problem = "numba-dpex cannot pass an array of no dimensions; give it the shape (1,)"
        elif all(type.shape is None for type in launch.types):
            problem = "numba-dpex needs an array among its arguments, to choose the device from"
        else:
            return
        raise Failure(Kind.LAUNCH, f"cannot launch {launch.entry}: {problem}")


def _binding() -> Any:
    if not importlib.util.find_spec("numba_dpex"):
        raise Unavailable(State.NOT_INSTALLED, "numba-dpex is not installed", DPEX_FIX)
    intel_driver.prepare()
    try:
        dpctl = importlib.import_module("dpctl")
        if dpctl.get_devices():  # without one, importing the rest fails and does not say why
            launcher = importlib.import_module("lanewise.backends.launchers.with_dpex")
    except Exception as error:
        raise Unavailable(State.BROKEN, f"numba-dpex cannot be imported: {error}", DPEX_FIX) from None
    if not dpctl.get_devices():
        raise Unavailable(
            State.NO_DEVICE, "dpctl lists no device", "check that ONEAPI_DEVICE_SELECTOR includes the device"
        )
    if importlib.import_module("numba").config.DISABLE_JIT:
        raise Unavailable(State.BROKEN, "numba's JIT compiler is disabled", "unset NUMBA_DISABLE_JIT")
    return launcher
