"""The built-in back ends. Only the modules that these records name import a vendor's library."""

from lanewise.backends.compilers import releases
from lanewise.backends.runtimes import environments, sanitizer, sycl_devices
from lanewise.backends.targets import amd as amd_targets
from lanewise.backends.targets import hardware
from lanewise.backends.targets import host as host_targets
from lanewise.backends.targets import intel as intel_targets
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.model.interface import Backend

_INTEL_CPU_TARGET = ("CL_CONFIG_CPU_TARGET_ARCH",)  # without which an old runtime aborts on a new processor

CUDA = Backend(
    "cuda",
    driver="lanewise.backends.runtimes.cuda:CudaDriver",
    compiler="lanewise.backends.compilers.nvrtc:Nvrtc",
    selectors=r"\d+",
    visible_gpu=lambda: "cuda" if hardware.nvidia_visible() else None,
    targets=nvidia_targets.targets,
    releases={"nvrtc": releases.nvrtc},
    # -G is for NVVM, and for the driver where that assembles; but ptxas refuses it after a level of the kernel's own.
    optimiser_off=("-G", "-Xptxas=-O0"),
    guard_pages=lambda device: True,
    launcher="lanewise.backends.launchers.with_cupy",
    sanitized=lambda tool: ("lanewise.backends.runtimes.cuda_sanitized:SanitizedDriver", sanitizer.interpreter(tool)),
)
HIP = Backend(
    "hip",
    driver="lanewise.backends.runtimes.hip:HipDriver",
    compiler="lanewise.backends.compilers.hiprtc:Hiprtc",
    selectors=r"\d+",
    visible_gpu=lambda: "hip" if hardware.amd_visible() else None,
    targets=amd_targets.targets,
    optimiser_off=("-O0",),
    launcher="lanewise.backends.launchers.with_cupy",
)
SYCL = Backend(
    "sycl",
    driver="lanewise.backends.runtimes.sycl:SyclDriver",
    compiler=None,
    selectors=sycl_devices.SELECTORS,
    visible_gpu=sycl_devices.visible_gpu,
    targets=intel_targets.targets,
    checking_compiler="lanewise.backends.compilers.ocloc:Ocloc",
    releases={"intel-opencl-rt": releases.intel_opencl_rt},
    optimiser_off=("-cl-opt-disable",),
    guard_pages=lambda device: device.arch == "cpu",
    launcher="lanewise.backends.launchers.with_dpctl",
    prebuilds=True,
    target_variables=_INTEL_CPU_TARGET,
)
HOST = Backend(
    "host",
    driver="lanewise.backends.runtimes.host:HostDriver",
    compiler="lanewise.backends.compilers.host:HostCompiler",
    selectors="32|64",
    targets=host_targets.targets,
    accepted_flags=host_targets.ACCEPTED_FLAGS,
    optimiser_off=("-O0",),
    guard_pages=lambda device: True,
    launcher="lanewise.backends.launchers.with_ctypes",
)
# These two claim no GPU, so they run only when they are named, and cost other runs nothing.
NUMBA_CUDA = Backend(
    "numba-cuda",
    driver="lanewise.backends.runtimes.numba_cuda:NumbaCudaDriver",
    compiler=None,
    selectors=r"\d+",
    accepted_flags=("-O0", "-I"),
    optimiser_off=("-O0",),
    launcher="lanewise.backends.launchers.with_numba_cuda",
    interpreter=environments.numba_cuda,
)
DPEX = Backend(
    "dpex",
    driver="lanewise.backends.runtimes.dpex:DpexDriver",
    compiler=None,
    selectors="",
    accepted_flags=("-O0", "-I"),
    optimiser_off=("-O0",),
    launcher="lanewise.backends.launchers.with_dpex",
    interpreter=environments.dpex,
    target_variables=_INTEL_CPU_TARGET,
)
