"""As `sitecustomize`, this has the CPU device pose as a GPU on Level Zero, which takes SPIR-V and nothing else."""

import _ctypes
import ctypes
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

HERE = Path(__file__).parent


class Gpu:
    backend, device_type, is_gpu = SimpleNamespace(name="level_zero"), SimpleNamespace(name="gpu"), True
    driver_version = "1.6.33276+16"

    def __init__(self, cpu):
        self.cpu, self.name = cpu, os.environ.get("GPU_NAME", cpu.name)

    def __getattr__(self, name):
        return getattr(self.cpu, name)


def pose(dpctl):
    import dpctl.program
    import dpctl.utils

    ctypes.CDLL(shutil.copy(_ctypes.__file__, HERE / f"libze_intel_gpu.so.{os.getpid()}"))
    (cpu,), queue, build = (
        dpctl.get_devices(device_type="cpu")[:1],
        dpctl.SyclQueue,
        dpctl.program.create_program_from_spirv,
    )

    def from_spirv(queue, module, options):
        with (HERE / "options").open("a") as log:
            print(options, file=log)
        return build(queue, module, options.replace("-ze-opt-disable", "-cl-opt-disable"))

    dpctl.get_devices = lambda: [Gpu(cpu), cpu]
    dpctl.SyclQueue = lambda device: queue(device.cpu)
    dpctl.utils.intel_device_info = lambda device: {}
    dpctl.program.create_program_from_spirv, dpctl.program.create_program_from_source = from_spirv, None
    return dpctl


if "lanewise.process.rpc_server" in sys.orig_argv:
    from lanewise.backends.runtimes import sycl_devices

    import_dpctl = sycl_devices.import_dpctl
    sycl_devices.import_dpctl = lambda runtime: pose(import_dpctl(runtime))
