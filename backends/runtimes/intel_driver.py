"""Intel's GPU driver: a release that is unpacked under a toolchain, and its mode that needs no GPU.

In that mode, a *dry run*, the driver builds kernels and accepts launches as usual, but executes nothing.
"""

import importlib
import os
import re
from pathlib import Path
from typing import Any

from lanewise.backends.opencl import OpenclDevice
from lanewise.backends.targets.intel_chips import chip_name
from lanewise.model.errors import State, Unavailable
from lanewise.model.interface import Interpreter

_PRODUCTS = {"pvc": "pvc", "dg2": "dg2-g10", "bmg": "bmg"}  # as the driver calls each chip
_ROUTES = {"": "opencl", "-level-zero": "level_zero"}
# What follows `sycl:` in the name of each dry run's device, with its chip and SYCL's back end.
DRY_RUNS = {f"dry-{chip}{suffix}": (chip, backend) for suffix, backend in _ROUTES.items() for chip in _PRODUCTS}
DRY_RUN_FIX = (
    "install a release of Intel's GPU driver that supports this chip (intel-opencl-icd; for Level Zero also "
    "libze-intel-gpu1 and libze1), or set --toolchain to an unpacked driver (see ci/install-intel-driver)"
)

_OPENCL_DRIVER, _LEVEL_ZERO_DRIVER = "intel-opencl/libigdrcl.so", "libze_intel_gpu.so.1"
_LOADER = "ld-linux-x86-64.so.2"
_LIBRARY_FOLDERS = ("local/lib", "lib/x86_64-linux-gnu", "lib64", "lib")
_DEBUG_KEYS, _RECEIVER = "NEOReadDebugKeys", "SetCommandStreamReceiver"
_SETTINGS_FILES = ("igdrcl.config", "neo.config")  # the first in the current folder replaces all variables
_TO_A_FILE, _TO_NOWHERE = 1, 5
_TO_A_SIMULATOR = (2, 4)
_DRY_RUN_DEFAULTS = {
    "UseAubStream": "0",  # a library that packaged drivers lack
    "AUBDumpCaptureFileName": os.devnull,
    "HardwareInfoOverride": "2x4x16",  # slices, sub-slices and execution units; or 22.43 allows groups of 0 threads
    "EnableTimestampPacket": "0",  # or 22.43 waits for ever for a PVC to write one
    "UseExternalAllocatorForSshAndDsh": "0",  # or 26.27 aborts, for want of memory for its bindless heaps
    "SYCL_UR_USE_LEVEL_ZERO_V2": "0",  # SYCL's newer adapter, its default on Battlemage, does not start
}


def interpreter(toolchain: Path | None) -> Interpreter:
    """With the GPU driver that `toolchain` holds, if any. One that brings its own C library runs under that."""
    prefixes = (toolchain, toolchain / "usr") if toolchain else ()
    folders = [folder for prefix in prefixes for name in _LIBRARY_FOLDERS if (folder := prefix / name).is_dir()]

    def first(name: str) -> Path | None:
        return next((folder / name for folder in folders if (folder / name).exists()), None)

    if not (opencl := first(_OPENCL_DRIVER)):
        return Interpreter()
    variables = {"OCL_ICD_FILENAMES": _before("OCL_ICD_FILENAMES", opencl)}
    if level_zero := first(_LEVEL_ZERO_DRIVER):
        variables["ZE_ENABLE_ALT_DRIVERS"] = str(level_zero)
    search = _before("LD_LIBRARY_PATH", *folders)
    if loader := first(_LOADER):  # not by the variable, since the programs that it starts have the machine's loader
        return Interpreter(variables=variables, under=(str(loader), "--library-path", search))
    return Interpreter(variables=variables | {"LD_LIBRARY_PATH": search})


def _before(variable: str, *paths: Path) -> str:
    return os.pathsep.join(filter(None, [*map(str, paths), os.environ.get(variable)]))


def ask_for_dry_run(selector: str) -> None:
    """Before the driver is loaded. Filters are set aside, since there is no GPU for them to hide."""
    chip, backend = DRY_RUNS[selector]
    if file := _settings_file():
        cause = f"Intel's driver would read its settings from {file.resolve()} instead of from Lanewise"
        raise Unavailable(State.BROKEN, cause, "move that file, or run from another folder")
    asked = {"ProductFamilyOverride": _PRODUCTS[chip], _RECEIVER: str(_TO_A_FILE)}
    for name in ("ZE_AFFINITY_MASK", *(spelling for key in asked for spelling in _spellings(key))):
        os.environ.pop(name, None)
    os.environ.update(asked | {_DEBUG_KEYS: "1", "ONEAPI_DEVICE_SELECTOR": f"{backend}:gpu"})


def prepare() -> None:
    """Before the driver is loaded. Adds what a dry run needs to work, whoever asked for it."""
    if _receivers() & {_TO_A_FILE, _TO_NOWHERE}:
        for name, value in _DRY_RUN_DEFAULTS.items():
            os.environ.setdefault(name, value)


def is_dry_run(device: Any) -> bool:
    """Whether a dpctl device executes nothing. Raises Unavailable if it is a simulator that poses as a GPU."""
    receivers = _receivers() if device.is_gpu else set()
    if receivers.intersection(_TO_A_SIMULATOR):
        cause = f"{_RECEIVER} sends this GPU's work to a simulator, so its results are not hardware results"
        raise Unavailable(State.BROKEN, cause, f"unset {_DEBUG_KEYS}")
    return bool(receivers & {_TO_A_FILE, _TO_NOWHERE})


def architecture(device: Any, opencl: OpenclDevice | None = None) -> str:
    """A dpctl device's chip if it is a GPU, and else its kind. Raises Unavailable."""
    if not device.is_gpu:
        return str(device.device_type.name)
    opencl = opencl or on_opencl(device)
    return chip_name(opencl.ip_version, opencl.pci_id, device.name)


def on_opencl(device: Any) -> OpenclDevice:
    """Level Zero lists no extensions of the language. The same GPU does on OpenCL, with the same compiler behind it."""
    if device.backend.name != "level_zero":
        return OpenclDevice(device.name, device.driver_version)
    pci_id = importlib.import_module("dpctl.utils").intel_device_info(device).get("device_id")
    try:
        return OpenclDevice(device.name, None, pci_id)
    except LookupError as error:
        cause = f"{error}, so Lanewise cannot find out which instructions the GPU has"
        raise Unavailable(State.BROKEN, cause, "install intel-opencl-icd as well as the Level Zero driver") from None


def _receivers() -> set[int]:
    """Where the driver's debug settings send its commands. Releases differ in the spellings that they heed."""
    if not _number(os.environ.get(_DEBUG_KEYS, "")):
        return set()
    settings = dict(os.environ)
    if file := _settings_file():
        settings = dict(re.findall(r"(?m)^\s*(\w+)\s*=(.*)", file.read_text(errors="replace")))
    return {_number(settings[name]) for name in _spellings(_RECEIVER) if name in settings}


def _settings_file() -> Path | None:
    return next((Path(name) for name in _SETTINGS_FILES if os.access(name, os.R_OK) and Path(name).is_file()), None)


def _spellings(setting: str) -> list[str]:
    return [prefix + setting for prefix in ("", "NEO_", "NEO_OCL_", "NEO_L0_")]


def _number(text: str) -> int:
    """As C's atoi reads it."""
    return int(found[0]) if (found := re.match(r"\s*[-+]?[0-9]+", text)) else 0
