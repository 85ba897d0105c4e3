"""SYCL devices through dpctl, on OpenCL or Level Zero. The device's own runtime makes the machine code."""

import importlib
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from lanewise.backends import libraries
from lanewise.backends.compilers import opencl_runtime
from lanewise.backends.compilers.icpx import Icpx
from lanewise.backends.compilers.identity import Identity
from lanewise.backends.compilers.opencl_clang import OpenclClang
from lanewise.backends.compilers.rtc import compile_failure
from lanewise.backends.opencl import option_string, spirv_option_string
from lanewise.backends.runtimes import dpctl_launch, intel_driver, sycl_devices
from lanewise.backends.runtimes.intel_driver import DRY_RUN_FIX, DRY_RUNS
from lanewise.backends.runtimes.opencl_binaries import BinaryLoader
from lanewise.backends.runtimes.sycl_devices import CPU_BY_SPIRV, CPU_RUNTIME
from lanewise.backends.targets import intel_features
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.interface import SEGMENT_ALIGNMENT, Launch
from lanewise.model.kernel import source_bytes
from lanewise.model.stages import Unit
from lanewise.support import spirv

_LEVEL_ZERO_DRIVER = "libze_intel_gpu"
_SUB_GROUP_SIZES = (1, 2, 4, 8, 16, 32, 64)  # PoCL lists every number up to 4095, and 0
_PROBE = Unit("opencl", "gpu", "kernel void k(global uchar* mark) { *mark = 1; }", ("k",), ())


@dataclass
class _Loaded:
    bundle: Any
    entries: list[spirv.Entry] | None  # unless the runtime built it from source
    kernels: dict[str, Any] = field(default_factory=dict)  # dpctl never frees one, so each is made once


class SyclDriver:
    """Describes one SYCL device, and builds and launches kernels on it."""

    def __init__(self, selector: str, toolchain: Path | None) -> None:
        held = toolchain is None or any(libraries.compiler_in(toolchain, name) for name in (CPU_RUNTIME, "icpx"))
        if selector.startswith("cpu") and not held:
            fix = "set --toolchain to a oneAPI folder, or to a folder that contains Intel's OpenCL runtime or icpx"
            raise Unavailable(State.NOT_INSTALLED, f"there is no {CPU_RUNTIME} under {toolchain}, and no icpx", fix)
        if selector in DRY_RUNS:
            intel_driver.ask_for_dry_run(selector)
        runtime = sycl_devices.cpu_runtime(toolchain)
        self._dpctl = sycl_devices.import_dpctl(runtime)
        self._device = device = sycl_devices.choose(self._dpctl.get_devices(), selector)
        if not device.has_aspect_usm_device_allocations:
            raise Unavailable(State.BROKEN, f"{device.name.strip()} has no unified shared memory", "update its driver")
        self._on_level_zero = device.backend.name == "level_zero"
        self._opencl = intel_driver.on_opencl(device)
        self._arch, self._dry_run = intel_driver.architecture(device, self._opencl), intel_driver.is_dry_run(device)
        if selector in DRY_RUNS and self._arch != (chip := DRY_RUNS[selector][0]):
            cause = f"the driver {device.driver_version} was asked for {chip}, but reports {self._arch}"
            raise Unavailable(State.NOT_INSTALLED, cause, DRY_RUN_FIX)
        self._queue = self._dpctl.SyclQueue(device)
        self._front_ends: dict[str, Icpx | OpenclClang] = {}
        if self._on_level_zero or selector == CPU_BY_SPIRV:
            self._front_ends["opencl"] = OpenclClang(runtime, self._opencl.extensions, self._opencl.language_features)
        if icpx := Icpx.find(toolchain):
            self._front_ends["sycl"] = icpx
        self._standard = "3.0"
        if device.is_gpu:
            self._require_executing(self._probe())

    @classmethod
    def find(cls) -> list[str]:
        devices = sycl_devices.import_dpctl(sycl_devices.cpu_runtime(None)).get_devices()
        sycl_devices.choose(devices, "")
        return sycl_devices.selectors(devices)

    def describe(self) -> Capabilities:
        device, extensions = self._device, self._opencl.extensions
        # Without this extension a kernel cannot ask for a size, whatever the device lists.
        listed = device.sub_group_sizes if "cl_intel_required_subgroup_size" in extensions else ()
        sizes = tuple(size for size in listed if size in _SUB_GROUP_SIZES)
        return Capabilities(
            backend="sycl",
            arch=self._arch,
            model=device.name.strip(),
            dialects=intel_features.DIALECTS if "cl_khr_il_program" in extensions else ("opencl",),
            sub_group_sizes=sizes,
            shared_bytes=device.local_mem_size,
            group_size=device.max_work_group_size,
            types=frozenset(["f16"] * device.has_aspect_fp16 + ["f64"] * device.has_aspect_fp64),
            features=intel_features.offered_by(extensions, sizes, self._opencl.spirv_capabilities),
            gpu=device.is_gpu and not self._dry_run,
            dry_run=self._dry_run,
            driver=f"{device.driver_version}, dpctl {self._dpctl.__version__}"
            + ", OpenCL C 2.0" * (self._standard == "2.0"),
            compiler=self._compiler().behind(*(front_end.info for front_end in self._front_ends.values())),
            route=device.backend.name + "+spirv" * ("opencl" in self._front_ends),
        )

    def lower(self, unit: Unit) -> Unit:
        """As the runtime takes it."""
        front_end = self._front_ends.get(unit.dialect)
        return spirv.holding(front_end.to_spirv(unit), unit) if front_end else unit

    def prebuilding(self) -> CompilerInfo | None:
        """Only for Intel's CPU runtime. Its GPU driver has a cache of its own."""
        info = self.describe().compiler
        if self._device.is_gpu or not info or not Path(info.path).name.startswith(CPU_RUNTIME):
            return None
        try:
            _ = self._binaries
        except LookupError:
            return None
        return info

    def compile(self, unit: Unit) -> bytes:
        content, options, _ = _as_given_to_runtime(unit, self._standard)
        return zlib.compress(self._cpu_identity.undisturbed(lambda: self._opencl.binary(content, options)), 1)

    def load(self, module: Unit) -> _Loaded:
        lowered = module if module.binary else self.lower(module)
        content, options, entries = _as_given_to_runtime(lowered, self._standard)
        if module.binary:
            return _Loaded(self._binaries.load(zlib.decompress(module.binary), options), entries)
        if isinstance(content, str) and source_bytes(content) != content.encode(errors="replace"):
            return _Loaded(self._build_from_bytes(content, options), None)
        return _Loaded(self._build("source" if entries is None else "spirv", content, options), entries)

    @cached_property
    def _binaries(self) -> BinaryLoader:
        return BinaryLoader(self._queue, self._opencl)

    @cached_property
    def _cpu_identity(self) -> Identity:
        return Identity(lambda: opencl_runtime.cpu_parts(self._opencl.runtime))

    def launch(self, loaded: _Loaded, launch: Launch) -> None:
        entry = None if loaded.entries is None else spirv.entry_called(launch.entry, loaded.entries)
        symbol = entry.symbol if entry else launch.entry
        if symbol not in loaded.kernels:
            with dpctl_launch.complaints() as said:
                found = loaded.bundle.has_sycl_kernel(symbol)
            if not found:  # dpctl would hand out a null kernel
                lacking = "the runtime made no kernel" if entry else "the source has no kernel"
                raise Failure(Kind.LAUNCH, "\n".join([f"{lacking} called {symbol}", *said]))
            loaded.kernels[symbol] = loaded.bundle.get_sycl_kernel(symbol)
        dpctl_launch.run(self._queue, loaded.kernels[symbol], entry, launch)

    def _build(self, form: str, content: str | bytes, options: str) -> Any:
        program = importlib.import_module("dpctl.program")
        # Both the function and its exception are renamed after dpctl 0.22.
        noun, error = "kernel_bundle", getattr(program, "SyclKernelBundleCompilationError", None)
        if not hasattr(program, f"create_{noun}_from_{form}") or not error:
            noun, error = "program", program.SyclProgramCompilationError
        native = options.replace("-cl-opt-disable", "-ze-opt-disable") if self._on_level_zero else options
        with dpctl_launch.complaints() as said:
            try:
                return getattr(program, f"create_{noun}_from_{form}")(self._queue, content, native)
            except error:  # whose message is empty
                pass
        log = self._opencl.build_log(content, options.replace("-ze-opt-disable", "-cl-opt-disable"))
        if self._on_level_zero:
            raise compile_failure(
                "Level Zero", "\n".join([*said, "dpctl keeps no build log; OpenCL's log of the same source is:", log])
            )
        raise compile_failure("OpenCL", log)

    def _build_from_bytes(self, text: str, options: str) -> Any:
        """dpctl takes only UTF-8."""
        try:
            loader = self._binaries
        except LookupError:
            raise Failure(Kind.ERROR, "this release of dpctl accepts only UTF-8; save the source as UTF-8") from None
        return loader.load(self._opencl.binary(text, options), options)

    def _probe(self) -> _Loaded:
        """Build a first kernel, which also has a GPU's driver open the libraries of its compiler."""
        try:
            return self.load(_PROBE)
        except Failure as failure:
            cause = f"{self._device.name.strip()} cannot build a trivial kernel: {failure.detail}"
        self._standard = "2.0"  # as 3.0, the header of an old release does not compile for a GPU without images
        try:
            return self.load(_PROBE)
        except Failure:
            raise Unavailable(State.BROKEN, cause, "reinstall its driver and its compiler (IGC)") from None

    def _require_executing(self, probe: _Loaded) -> None:
        """Or every case would fail as `unwritten`, and the compiler would get the blame."""
        memory = bytearray(SEGMENT_ALIGNMENT)
        self.launch(probe, Launch("k", (1, 1, 1), (1, 1, 1), 0, None, (0,), memory, ((0, len(memory)),)))
        if memory[0] != 1 and not self._dry_run:
            cause = f"{self._device.name.strip()} accepts a trivial kernel, but does not execute it"
            raise Unavailable(State.BROKEN, cause, "check its driver, and that driver's debug settings")

    def _compiler(self) -> CompilerInfo:
        if not self._device.is_gpu:
            return self._cpu_identity.of(opencl_runtime.runtime_info(self._opencl.runtime, self._device.driver_version))
        drivers = libraries.loaded(_LEVEL_ZERO_DRIVER) if self._on_level_zero else [self._opencl.runtime]
        if not drivers:
            cause = f"{self._device.name.strip()} uses a Level Zero driver other than {_LEVEL_ZERO_DRIVER}"
            raise Unavailable(State.BROKEN, cause, "use it through OpenCL, by setting ONEAPI_DEVICE_SELECTOR=opencl:*")
        identity = Identity(lambda: opencl_runtime.gpu_parts(drivers))
        return identity.of(opencl_runtime.runtime_info(drivers[0], self._device.driver_version))


def _as_given_to_runtime(unit: Unit, standard: str) -> tuple[str | bytes, str, list[spirv.Entry] | None]:
    """A lowered unit's content and options; and its kernels, if it is SPIR-V."""
    if unit.dialect == "opencl":
        return unit.text, option_string(unit.options, standard), None
    content = spirv.module_of(unit)
    if not (entries := spirv.entries(content)):  # first, since a runtime may crash on what is not SPIR-V
        raise Failure(Kind.COMPILE, "the SPIR-V contains no kernel")
    return content, spirv_option_string(unit.options), entries
