"""The built-in back ends. Only the modules that these records name import a vendor's library."""

from lanewise.backends import hardware, nvidia_targets
from lanewise.runtime.interface import Backend

CUDA = Backend(
    "cuda",
    driver="lanewise.backends.cupy_driver:CudaDriver",
    compiler="lanewise.backends.nvrtc:Nvrtc",
    selectors=r"\d+",
    visible_gpu=lambda: "cuda" if hardware.nvidia_visible() else None,
    targets=nvidia_targets.targets,
)
HIP = Backend(
    "hip",
    driver="lanewise.backends.cupy_driver:HipDriver",
    compiler="lanewise.backends.hiprtc:Hiprtc",
    selectors=r"\d+",
    visible_gpu=lambda: "hip" if hardware.amd_visible() else None,
)
SYCL = Backend(
    "sycl",
    driver="lanewise.backends.dpctl_driver:SyclDriver",
    compiler=None,
    selectors=r"cpu|gpu|\d+",
    visible_gpu=lambda: "sycl:gpu" if hardware.intel_visible() else None,
)
HOST = Backend(
    "host",
    driver="lanewise.backends.host_driver:HostDriver",
    compiler="lanewise.backends.host_compiler:HostCompiler",
    selectors="32|64",
)
