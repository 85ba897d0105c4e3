"""Which of SYCL's devices a name means.

SYCL itself applies ONEAPI_DEVICE_SELECTOR, and Intel's driver ZE_AFFINITY_MASK. Both are only read here.
"""

import importlib
import importlib.util
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lanewise.backends import libraries
from lanewise.backends.runtimes import intel_driver
from lanewise.backends.runtimes.intel_driver import DRY_RUN_FIX, DRY_RUNS
from lanewise.backends.targets import hardware
from lanewise.model.errors import State, Unavailable

INSTALL = "install Lanewise with its sycl extra (x86-64 only)"
CPU_WHEEL, CPU_RUNTIME = "intel-opencl-rt", "libintelocl.so"
LEVEL_ZERO, CPU_BY_SPIRV = "level-zero", "cpu-spirv"
SELECTORS = "|".join(["cpu", "gpu", r"\d+", LEVEL_ZERO, CPU_BY_SPIRV, *DRY_RUNS])
_FILTERS = ("ONEAPI_DEVICE_SELECTOR", "ZE_AFFINITY_MASK")
_NEEDED_BY_LOADER = ("libintlc.so.5", "libimf.so", "libsvml.so", "libirng.so")
_DRIVERS = {
    "gpu": "install Intel's GPU compute runtime (intel-opencl-icd)",
    LEVEL_ZERO: "install Level Zero's loader and Intel's driver for it (libze1, libze-intel-gpu1)",
}


def visible_gpu() -> str | None:
    """Not if the user has asked SYCL for CPUs alone."""
    terms = [term.strip() for term in os.environ.get("ONEAPI_DEVICE_SELECTOR", "").lower().split(";") if term.strip()]
    wanted = [term for term in terms if not term.startswith("!")]
    hidden = "!*:gpu" in terms or (wanted and all(term.endswith(":cpu") for term in wanted))
    return "sycl:gpu" if hardware.intel_visible() and not hidden else None


def cpu_runtime(toolchain: Path | None) -> Path | None:
    """The toolchain's, or else the wheel's. conda's icpx comes with one that needs conda's own C++ library."""
    own = toolchain and libraries.compiler_in(toolchain, CPU_RUNTIME)
    if toolchain and own and (not libraries.compiler_in(toolchain, "icpx") or _loads(own)):
        return own
    return libraries.in_wheel(CPU_WHEEL, CPU_RUNTIME)


def _loads(library: Path) -> bool:
    """Tried in a process of its own, since what it brings with it would stay."""
    trial = "import ctypes, sys; ctypes.CDLL('libstdc++.so.6'); ctypes.CDLL(sys.argv[1])"
    return not subprocess.run([sys.executable, "-I", "-c", trial, library], capture_output=True).returncode


def import_dpctl(runtime: Path | None) -> Any:
    """The dpctl module, once the OpenCL loader has been told of `runtime`. Raises Unavailable."""
    if not importlib.util.find_spec("dpctl"):
        raise Unavailable(State.NOT_INSTALLED, "dpctl is not installed", INSTALL)
    if runtime:  # the loader does not find the wheel by itself; the user's own drivers stay listed
        listed = [str(runtime), os.environ.get("OCL_ICD_FILENAMES", "")]
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(filter(None, listed))
    intel_driver.prepare()
    try:
        dpctl = importlib.import_module("dpctl")
    except Exception as error:
        raise Unavailable(State.BROKEN, f"dpctl cannot be imported: {error}", INSTALL) from None
    if os.environ.get("ONEAPI_DEVICE_SELECTOR"):
        _load_opencl_loader()
    return dpctl


def _load_opencl_loader() -> None:
    """The wheel's does not say where its own needs lie. With no filter, SYCL's other back ends happen to load them."""
    if loader := libraries.in_wheel(CPU_WHEEL, "libOpenCL.so.1"):
        for file in filter(Path.exists, [*map(loader.with_name, _NEEDED_BY_LOADER), loader]):
            libraries.load(file, INSTALL)


def each_once(devices: Sequence[Any]) -> list[Any]:
    """SYCL shows a GPU once for each back end, and dpctl cannot tell twins from a pair, so one back end lists all.

    That is OpenCL, where the driver compiles the source itself; unless there is a mask, which is Level Zero's.
    """
    on_opencl, on_level_zero = _of(devices, "opencl", "gpu"), _of(devices, "level_zero", "gpu")
    gpus = (on_level_zero or on_opencl) if os.environ.get("ZE_AFFINITY_MASK") else (on_opencl or on_level_zero)
    return [*gpus, *(device for device in devices if device.backend.name == "opencl" and not device.is_gpu)]


def selectors(devices: Sequence[Any]) -> list[str]:
    """What follows `sycl:` in each device's name: `cpu` or `gpu` for the first of its kind, else a number."""
    kinds = [device.device_type.name for device in each_once(devices)]
    return [kind if kind in ("cpu", "gpu") and kinds.index(kind) == n else str(n) for n, kind in enumerate(kinds)]


def choose(devices: Sequence[Any], selector: str) -> Any:
    """The device that `selector` names; with none, a GPU before a CPU. Raises Unavailable."""
    listed = each_once(devices)
    if selector in DRY_RUNS:
        chip, backend = DRY_RUNS[selector]
        if not (fitting := _of(devices, backend, "gpu")):
            raise Unavailable(
                State.NOT_INSTALLED, f"no installed driver supports a dry run of {chip} on {backend}", DRY_RUN_FIX
            )
    elif selector.isdigit():
        fitting = listed[int(selector) :]
    elif selector == LEVEL_ZERO:
        fitting = _of(devices, "level_zero", "gpu")
    else:
        kinds = ["cpu"] if selector == CPU_BY_SPIRV else [selector] if selector else ["gpu", "cpu"]
        fitting = [device for kind in kinds for device in listed if device.device_type.name == kind]
    if not fitting:
        cause = f"dpctl lists {len(listed)} devices, and none is {selector or 'usable'}"
        filters = " and ".join(f"{name}={os.environ[name]}" for name in _FILTERS if name in os.environ)
        fix = _DRIVERS.get(selector, INSTALL)
        raise Unavailable(
            State.NO_DEVICE, cause, f"check that {filters} does not hide it; or {fix}" if filters else fix
        )
    return fitting[0]


def _of(devices: Sequence[Any], backend: str, kind: str) -> list[Any]:
    return [device for device in devices if (device.backend.name, device.device_type.name) == (backend, kind)]
