"""The built-in back ends. Only the modules that these records name import a vendor's library."""

from dataclasses import replace

from lanewise.backends import compilers
from lanewise.backends.runtimes import environments, intel_driver, sanitizer, sycl_devices
from lanewise.backends.targets import amd as amd_targets
from lanewise.backends.targets import hardware
from lanewise.backends.targets import host as host_targets
from lanewise.backends.targets import intel as intel_targets
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.model.errors import State, Unavailable
from lanewise.model.interface import Backend
from lanewise.model.stages import PTX

_INTEL_CPU_TARGET = ("CL_CONFIG_CPU_TARGET_ARCH",)  # without which an old runtime aborts on a new processor

CUDA: Backend = Backend(
    "cuda",
    driver="lanewise.backends.runtimes.cuda_context:EarlyDriver",
    compiler=compilers.NVRTC,
    loads=("cubin", PTX),
    selectors=r"\d+",
    visible_gpu=lambda: "cuda" if hardware.nvidia_visible() else None,
    targets=nvidia_targets.targets,
    guard_pages=lambda device: True,
    launcher="lanewise.backends.launchers.with_cupy",
    sanitized=lambda tool: replace(
        CUDA,
        driver="lanewise.backends.runtimes.cuda_sanitized:SanitizedDriver",
        interpreter=lambda toolchain: sanitizer.interpreter(tool),
        guard_pages=lambda device: False,
    ),
)
HIP = Backend(
    "hip",
    driver="lanewise.backends.runtimes.hip:HipDriver",
    compiler=compilers.HIPRTC,
    loads=("hsaco",),
    selectors=r"\d+",
    visible_gpu=lambda: "hip" if hardware.amd_visible() else None,
    targets=amd_targets.targets,
    launcher="lanewise.backends.launchers.with_cupy",
)
SIM = Backend(
    "sim",
    driver="lanewise.backends.runtimes.simulator:SimulatorDriver",
    compiler=compilers.HIPRTC,
    loads=("hsaco",),
    selectors="|".join(amd_targets.SIMULATED),
    usual=("gfx942", "gfx1100"),  # one for each size of wave, which every hiprtc knows
    simulates=HIP.name,
    guard_pages=lambda device: True,
    launcher="lanewise.backends.launchers.with_simulator",
)
SYCL = Backend(
    "sycl",
    driver="lanewise.backends.runtimes.sycl:SyclDriver",
    compiler=compilers.OPENCL,
    selectors=sycl_devices.SELECTORS,
    visible_gpu=sycl_devices.visible_gpu,
    targets=intel_targets.targets,
    guard_pages=lambda device: device.arch == "cpu",
    launcher="lanewise.backends.launchers.with_dpctl",
    interpreter=intel_driver.interpreter,
    target_variables=_INTEL_CPU_TARGET,
)
HOST: Backend = Backend(
    "host",
    driver="lanewise.backends.runtimes.host:HostDriver",
    compiler=compilers.HOST,
    loads=("host library",),
    selectors="32|64",
    usual=("32", "64"),
    targets=host_targets.targets,
    guard_pages=lambda device: True,
    launcher="lanewise.backends.launchers.with_ctypes",
    orders_threads=True,
    sanitized=lambda tool: _sanitized_host(tool),
)
# These two claim no GPU, so they run only when they are named, and cost other runs nothing.
NUMBA_CUDA = Backend(
    "numba-cuda",
    driver="lanewise.backends.runtimes.numba_cuda:NumbaCudaDriver",
    compiler=compilers.NUMBA_CUDA,
    selectors=r"\d+",
    launcher="lanewise.backends.launchers.with_numba_cuda",
    interpreter=environments.numba_cuda,
)
DPEX = Backend(
    "dpex",
    driver="lanewise.backends.runtimes.dpex:DpexDriver",
    compiler=compilers.NUMBA_DPEX,
    selectors="",
    launcher="lanewise.backends.launchers.with_dpex",
    interpreter=environments.dpex,
    target_variables=_INTEL_CPU_TARGET,
)


def _sanitized_host(tool: str) -> Backend:
    from lanewise.backends.compilers import host_sanitized  # only now, since it imports pyelftools

    if tool != "memcheck":
        fix = "remove --sanitize: host devices already look for races, by running the threads in both orders"
        raise Unavailable(State.NO_DEVICE, f"host devices cannot run under {tool}", fix)
    return replace(
        HOST,
        driver="lanewise.backends.runtimes.host_sanitized:SanitizedDriver",
        compiler=replace(compilers.HOST, stage=f"{host_sanitized.__name__}:SanitizingCompiler"),
        interpreter=host_sanitized.interpreter,
        launcher=None,  # its modules load only under the sanitizers
        sanitizes_modules=True,
    )
