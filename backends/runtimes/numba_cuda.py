"""NVIDIA GPUs through numba-cuda, which compiles with NVVM and nvJitLink, and launches."""

import importlib
import importlib.util
import inspect
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from lanewise.backends import libraries
from lanewise.backends.compilers.identity import Parts
from lanewise.backends.compilers.python_module import PythonModule, check_count, describe_compiler, optimises
from lanewise.backends.runtimes.environments import NUMBA_CUDA_FIX
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.interface import Launch
from lanewise.model.stages import Unit
from lanewise.support.includes import is_system_folder

_REPAIR = (
    "check that nvidia-smi works, that CUDA_VISIBLE_DEVICES lists the GPU, and that numba-cuda supports the driver"
)
Loaded = tuple[PythonModule, dict[str, Any]]


class NumbaCudaDriver:
    """Compiles and launches Python kernels on one NVIDIA GPU."""

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        count, index = len(self.find()), int(selector or 0)
        if index >= count:
            raise Unavailable(State.NO_DEVICE, f"there is no GPU {index}", f"use a GPU from 0 to {count - 1}")
        self._cuda = _binding()
        try:
            self._device = self._cuda.select_device(index)
        except Exception as error:
            raise Unavailable(State.BROKEN, f"GPU {index} cannot be opened: {error}", _REPAIR) from None
        self._compiler = working_compiler(self._device.compute_capability)
        self._launcher = importlib.import_module("lanewise.backends.launchers.with_numba_cuda")
        self._default_level = self._cuda.config.OPT

    @classmethod
    def find(cls) -> list[str]:
        cuda = _binding()
        try:  # not is_available(), which swallows the cause
            return [str(index) for index in range(len(cuda.gpus))]
        except Exception as error:
            cause = " ".join(str(error).split())
            state = State.NO_DEVICE if re.search("NO_DEVICE|cannot be found", cause) else State.BROKEN
            raise Unavailable(state, f"the driver reports no GPU: {cause.partition('. ')[0]}", _REPAIR) from None

    def describe(self) -> Capabilities:
        device, version = self._device, self._cuda.cudadrv.driver.get_version()
        chip = nvidia_targets.capabilities("sm_{}{}".format(*device.compute_capability))
        return replace(
            chip,
            backend="numba-cuda",
            model=device.name.decode() if isinstance(device.name, bytes) else device.name,
            dialects=("numba_cuda",),
            sub_group_sizes=(device.WARP_SIZE,),
            shared_bytes=max(device.MAX_SHARED_MEMORY_PER_BLOCK, device.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
            group_size=device.MAX_THREADS_PER_BLOCK,
            types=frozenset({"f16", "f64"}),
            features=chip.features & {"shuffle", "ballot", "vote", "match", "cooperative"},  # numba sees who needs it
            driver="CUDA {}.{}".format(*version),
            compiler=self._compiler,
        )

    def load(self, module: Unit) -> Loaded:
        optimise = optimises(module)
        self._cuda.config.OPT = self._default_level if optimise else 0  # for the device functions' decorators
        imported = PythonModule(module, "numba-cuda")
        with imported.compiling():
            kernels = {
                name: self._launcher.afresh(imported.function(name), optimise=optimise) for name in module.entries
            }
        return imported, kernels

    def specialise(self, loaded: Loaded, launch: Launch) -> None:
        imported, kernel = loaded[0], loaded[1][launch.entry]
        check_count(launch.entry, len(inspect.signature(kernel.py_func).parameters), len(launch.arguments))
        try:
            arguments = self._launcher.stand_ins(launch.types)
        except TypeError as error:
            raise Failure(Kind.LAUNCH, f"numba-cuda cannot take the arguments of {launch.entry}: {error}") from None
        with imported.compiling():
            try:
                self._launcher.prepare(kernel, arguments, launch.shared_bytes)
            except self._cuda.cudadrv.driver.CudaAPIError as error:
                raise Failure(Kind.LAUNCH, f"the driver refused {launch.entry}: {error}") from None

    def launch(self, loaded: Loaded, launch: Launch) -> None:
        kernel, on_host = loaded[1][launch.entry], np.frombuffer(launch.memory, np.uint8)
        with launch.clock.paused():
            on_device = self._cuda.to_device(on_host)
        pairs = zip(launch.arguments, launch.types, strict=True)
        arguments = [self._launcher.typed(on_device, passed, *type) for passed, type in pairs]
        try:
            kernel[launch.groups, launch.threads, 0, launch.shared_bytes](*arguments)
        except Exception as error:
            if kernel.targetoptions.get("debug"):  # only then does the call wait, and raise what the kernel raised
                raise Failure(Kind.CRASH, f"kernel {launch.entry} raised {type(error).__name__}: {error}") from None
            raise Failure(Kind.LAUNCH, f"numba-cuda refused to launch {launch.entry}: {error}") from None
        try:
            self._cuda.synchronize()
            with launch.clock.paused():
                on_device.copy_to_host(on_host)
        except Exception as error:
            raise Failure(Kind.CRASH, f"kernel {launch.entry} faulted: {error}") from None


def _binding() -> Any:
    if not importlib.util.find_spec("numba_cuda"):
        raise Unavailable(State.NOT_INSTALLED, "numba-cuda is not installed", NUMBA_CUDA_FIX)
    try:
        cuda = importlib.import_module("numba.cuda")
    except Exception as error:
        raise _broken("import", error) from None
    if getattr(cuda, "implementation", None) != "NVIDIA":
        cause = "numba.cuda is numba's old built-in target, because numba-cuda's .pth file was not read"
        raise Unavailable(State.BROKEN, cause, "install numba-cuda into the environment, not a folder on PYTHONPATH")
    if cuda.config.ENABLE_CUDASIM:
        raise Unavailable(
            State.BROKEN, "numba's CUDA simulator is enabled, so no GPU would be tested", "unset NUMBA_ENABLE_CUDASIM"
        )
    warnings.filterwarnings("ignore", "Grid size .* under-utilization")
    return cuda


def working_compiler(compute_capability: tuple[int, int]) -> CompilerInfo:
    """Compiles an empty kernel, with no need of a GPU: much of numba-cuda is only imported then."""
    try:
        ptx, _ = _binding().compile_ptx(lambda: None, (), cc=tuple(compute_capability))
        linker = "{}.{}".format(*importlib.import_module("cuda.bindings.nvjitlink").version())
    except Exception as error:
        raise _broken("compile", error) from None
    mapped = re.findall(r"/.*/lib(?:nvvm|nvJitLink)\.so.*", Path("/proc/self/maps").read_text())
    files = [Path(name).resolve() for name in sorted(set(mapped))]
    for wheel in ("nvidia-nvjitlink", "nvidia-nvjitlink-cu12"):  # the library knows only its minor release
        if libraries.in_wheel(wheel, "libnvJitLink.so*") in files:
            linker = metadata.version(wheel)
    nvvm = re.search(r"Cuda compilation tools, release .*V([\d.]+)", ptx)
    beneath = [f"NVVM {nvvm[1] if nvvm else 'unknown'}", f"nvJitLink {linker}"]
    components = {"nvjitlink": linker} | ({"nvvm": nvvm[1]} if nvvm else {})
    # Half precision and the like are C++, which NVRTC compiles with CUDA's headers.
    with suppress(Exception):  # a kernel that needs it will say that it is missing
        importlib.import_module("cuda.bindings.nvrtc").nvrtcVersion()
    for nvrtc in libraries.loaded("libnvrtc.so"):
        files += [nvrtc, *nvrtc.parent.glob("libnvrtc-builtins.so.*")]
    found = importlib.import_module("numba.cuda.cudadrv.libs")
    headers = found.get_cuda_include_dir()
    folders = [Path(headers)] if headers and not is_system_folder(Path(headers)) else []
    parts = Parts([*files, Path(found.get_libdevice())], folders)
    return describe_compiler("numba-cuda", importlib.import_module("numba_cuda"), beneath, components, parts)


def _broken(doing: str, error: Exception) -> Unavailable:
    cause = f"numba-cuda {metadata.version('numba-cuda')} does not {doing} with NumPy {np.__version__}: {error}"
    too_new = isinstance(error, AttributeError) and "numpy" in str(error)
    return Unavailable(
        State.BROKEN, cause, f"pip install 'numpy<2.5', or {NUMBA_CUDA_FIX}" if too_new else NUMBA_CUDA_FIX
    )
