"""SYCL devices through dpctl. Their OpenCL runtime is also their compiler."""

import ctypes
import importlib
import importlib.util
import os
import re
from importlib import metadata
from pathlib import Path
from typing import Any

from lanewise.backends import intel_features, libraries
from lanewise.backends.opencl import OpenclDevice, option_string
from lanewise.backends.rtc import compile_failure
from lanewise.build.cache import file_sha256
from lanewise.capabilities import Capabilities, CompilerInfo
from lanewise.errors import Failure, Kind, State, Unavailable
from lanewise.runtime.interface import Launch, Unit
from lanewise.runtime.signature import wrong_count

_INSTALL = "install Lanewise with its sycl extra (x86-64 only)"
_CPU_WHEEL, _CPU_RUNTIME = "intel-opencl-rt", "libintelocl.so"
_SCALARS = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}


class SyclDriver:
    def __init__(self, selector: str, toolchain: Path | None) -> None:
        if toolchain and selector == "cpu" and not libraries.compiler_in(toolchain, _CPU_RUNTIME):
            fix = "give --toolchain a prefix with Intel's OpenCL runtime, or a oneAPI folder"
            raise Unavailable(State.NOT_INSTALLED, f"there is no {_CPU_RUNTIME} under {toolchain}", fix)
        self._dpctl = _import_dpctl(toolchain)
        self._device = _choose(self._dpctl.get_devices(backend="opencl"), selector)
        self._opencl = OpenclDevice(self._device.name, self._device.driver_version)
        self._queue = self._dpctl.SyclQueue(self._device)

    @classmethod
    def find(cls) -> list[str]:
        devices = _import_dpctl(None).get_devices(backend="opencl")
        _choose(devices, "")
        kinds = [device.device_type.name for device in devices]
        return [kind if kind in ("cpu", "gpu") and kinds.index(kind) == n else str(n) for n, kind in enumerate(kinds)]

    def describe(self) -> Capabilities:
        device, extensions = self._device, self._opencl.extensions
        # Without this extension a kernel cannot ask for a size, whatever the device lists.
        sizes = tuple(device.sub_group_sizes) if "cl_intel_required_subgroup_size" in extensions else ()
        return Capabilities(
            backend="sycl",
            arch=device.device_type.name,
            model=device.name.strip(),
            dialects=("opencl",),
            sub_group_sizes=sizes,
            shared_bytes=device.local_mem_size,
            group_size=device.max_work_group_size,
            types=frozenset(["f16"] * device.has_aspect_fp16 + ["f64"] * device.has_aspect_fp64),
            features=intel_features.offered_by(extensions, sizes),
            gpu=device.is_gpu,
            driver=f"{device.driver_version}, dpctl {self._dpctl.__version__}",
            compiler=_compiler(self._opencl.runtime, device.driver_version),
        )

    def load(self, module: Unit) -> Any:
        program = importlib.import_module("dpctl.program")
        build = getattr(program, "create_kernel_bundle_from_source", None) or program.create_program_from_source
        options = option_string(module.options)
        try:
            return build(self._queue, module.text, options)
        except Exception:  # whose message is empty
            raise compile_failure("OpenCL", self._opencl.build_log(module.text, options)) from None

    def launch(self, loaded: Any, launch: Launch) -> None:
        if not loaded.has_sycl_kernel(launch.entry):
            raise Failure(Kind.LAUNCH, f"the source has no kernel called {launch.entry}")
        kernel = loaded.get_sycl_kernel(launch.entry)
        _check_sub_group_size(kernel, launch)
        usm = importlib.import_module("dpctl.memory").MemoryUSMDevice
        memory = usm(len(launch.memory), alignment=256, queue=self._queue)
        memory.copy_from_host(launch.memory)
        arguments = [usm(_From(memory, each)) if isinstance(each, int) else _scalar(each) for each in launch.arguments]
        if launch.shared_bytes and kernel.num_args == len(arguments) + 1:
            arguments.append(self._dpctl.LocalAccessor("u1", (launch.shared_bytes,)))
        if kernel.num_args != len(arguments):
            raise wrong_count(launch.entry, kernel.num_args, len(arguments))
        # SYCL lists the fastest dimension last.
        extent = [groups * threads for groups, threads in zip(launch.groups, launch.threads, strict=True)]
        try:
            self._queue.submit(kernel, arguments, extent[::-1], list(launch.threads[::-1]))
        except (self._dpctl.SyclKernelSubmitError, self._dpctl.SyclKernelInvalidRangeError):
            likely = "check its required group size, its local memory and the sizes of its arguments"
            raise Failure(Kind.LAUNCH, f"the runtime refused to launch {launch.entry}; {likely}") from None
        memory.copy_to_host(launch.memory)


class _From:
    """Device memory from an offset on."""

    def __init__(self, memory: Any, offset: int) -> None:
        interface = memory.__sycl_usm_array_interface__
        start = {"data": (interface["data"][0] + offset, True), "shape": (memory.nbytes - offset,)}
        self.__sycl_usm_array_interface__ = interface | start


def _scalar(value: bytes) -> object:
    if len(value) not in _SCALARS:
        raise Failure(Kind.LAUNCH, f"dpctl cannot pass a scalar of {len(value)} bytes; put it in an array")
    return _SCALARS[len(value)].from_buffer_copy(value)


def _check_sub_group_size(kernel: Any, launch: Launch) -> None:
    built_for = kernel.compile_sub_group_size or kernel.max_sub_group_size
    if launch.sub_group_size and built_for != launch.sub_group_size:
        raise Failure(
            Kind.SUB_GROUP_SIZE,
            f"{launch.entry} needs sub-group size {launch.sub_group_size}, but was built for {built_for}\n"
            f"its source must ask for it, with __attribute__((intel_reqd_sub_group_size({launch.sub_group_size})))",
        )


def _import_dpctl(toolchain: Path | None) -> Any:
    if not importlib.util.find_spec("dpctl"):
        raise Unavailable(State.NOT_INSTALLED, "dpctl is not installed", _INSTALL)
    runtime = (
        libraries.compiler_in(toolchain, _CPU_RUNTIME) if toolchain else libraries.in_wheel(_CPU_WHEEL, _CPU_RUNTIME)
    )
    if runtime:  # the loader does not find the wheel by itself; the user's own drivers stay listed
        listed = [str(runtime), os.environ.get("OCL_ICD_FILENAMES", "")]
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(filter(None, listed))
    try:
        return importlib.import_module("dpctl")
    except Exception as error:
        raise Unavailable(State.BROKEN, f"dpctl does not import: {error}", _INSTALL) from None


def _choose(devices: list[Any], selector: str) -> Any:
    if selector.isdigit():
        fitting = devices[int(selector) :]
    else:
        kinds = [selector] if selector else ["gpu", "cpu"]
        fitting = [device for kind in kinds for device in devices if device.device_type.name == kind]
    if not fitting:
        fix = "install Intel's GPU compute runtime (intel-opencl-icd)" if selector == "gpu" else _INSTALL
        cause = f"dpctl lists {len(devices)} OpenCL devices, and none is {selector or 'usable'}"
        raise Unavailable(State.NO_DEVICE, cause, f"{fix}, and check that ONEAPI_DEVICE_SELECTOR hides nothing")
    return fitting[0]


def _compiler(runtime: Path, driver_version: str) -> CompilerInfo:
    """Releases go by the wheel's version, which is not the one that the driver reports."""
    prefix = runtime.parent.parent
    folders = [str(folder) for folder in (prefix, *prefix.glob("lib*/python*/*-packages"))]
    wheel = next(iter(metadata.distributions(name=_CPU_WHEEL, path=folders)), None)
    if wheel and runtime.name.startswith(_CPU_RUNTIME):
        name, version = _CPU_WHEEL, wheel.version
    else:
        numbers = re.match(r"\d+(\.\d+)*", driver_version)
        name, version = runtime.name.partition(".")[0].removeprefix("lib"), numbers[0] if numbers else "0"
    return CompilerInfo(name, version, driver_version, str(runtime), file_sha256(runtime))
