"""The built-in back ends. Only the modules that these records name import a vendor's library."""

from lanewise.backends import (
    amd_targets,
    environments,
    hardware,
    host_targets,
    intel_targets,
    nvidia_targets,
    releases,
    sanitizer,
    sycl_devices,
)
from lanewise.runtime.interface import Backend

_INTEL_CPU_TARGET = ("CL_CONFIG_CPU_TARGET_ARCH",)  # without which an old runtime aborts on a new processor

CUDA = Backend(
    "cuda",
    driver="lanewise.backends.cuda_driver:CudaDriver",
    compiler="lanewise.backends.nvrtc:Nvrtc",
    selectors=r"\d+",
    visible_gpu=lambda: "cuda" if hardware.nvidia_visible() else None,
    targets=nvidia_targets.targets,
    releases={"nvrtc": releases.nvrtc},
    # -G is for NVVM, and for the driver where that assembles; but ptxas refuses it after a level of the kernel's own.
    optimiser_off=("-G", "-Xptxas=-O0"),
    guard_pages=lambda device: True,
    launcher="lanewise.backends.launchers.with_cupy",
    sanitized=lambda tool: ("lanewise.backends.sanitized_driver:SanitizedDriver", sanitizer.interpreter(tool)),
)
HIP = Backend(
    "hip",
    driver="lanewise.backends.hip_driver:HipDriver",
    compiler="lanewise.backends.hiprtc:Hiprtc",
    selectors=r"\d+",
    visible_gpu=lambda: "hip" if hardware.amd_visible() else None,
    targets=amd_targets.targets,
    optimiser_off=("-O0",),
    launcher="lanewise.backends.launchers.with_cupy",
)
SYCL = Backend(
    "sycl",
    driver="lanewise.backends.dpctl_driver:SyclDriver",
    compiler=None,
    selectors=sycl_devices.SELECTORS,
    visible_gpu=sycl_devices.visible_gpu,
    targets=intel_targets.targets,
    checking_compiler="lanewise.backends.ocloc:Ocloc",
    releases={"intel-opencl-rt": releases.intel_opencl_rt},
    optimiser_off=("-cl-opt-disable",),
    guard_pages=lambda device: device.arch == "cpu",
    launcher="lanewise.backends.launchers.with_dpctl",
    prebuilds=True,
    target_variables=_INTEL_CPU_TARGET,
)
HOST = Backend(
    "host",
    driver="lanewise.backends.host_driver:HostDriver",
    compiler="lanewise.backends.host_compiler:HostCompiler",
    selectors="32|64",
    targets=host_targets.targets,
    heeded=host_targets.HEEDED_OPTIONS,
    optimiser_off=("-O0",),
    guard_pages=lambda device: True,
    launcher="lanewise.backends.launchers.with_ctypes",
)
# These two claim no GPU, so they run only when they are named, and cost other runs nothing.
NUMBA_CUDA = Backend(
    "numba-cuda",
    driver="lanewise.backends.numba_cuda_driver:NumbaCudaDriver",
    compiler=None,
    selectors=r"\d+",
    heeded=("-O0", "-I"),
    optimiser_off=("-O0",),
    launcher="lanewise.backends.launchers.with_numba_cuda",
    interpreter=environments.numba_cuda,
)
DPEX = Backend(
    "dpex",
    driver="lanewise.backends.dpex_driver:DpexDriver",
    compiler=None,
    selectors="",
    heeded=("-O0", "-I"),
    optimiser_off=("-O0",),
    launcher="lanewise.backends.launchers.with_dpex",
    interpreter=environments.dpex,
    target_variables=_INTEL_CPU_TARGET,
)
