"""Builds OpenCL C or SPIR-V, and launches its kernel with dpctl.

The runtime is the compiler. To choose one, set OCL_ICD_FILENAMES to its libintelocl.so.
"""

import ctypes
import importlib
import os
import tempfile
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

SCALARS = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}
POCL = "Portable Computing Language"
SPIRV = b"\x03\x02\x23\x07"


def load(module: bytes, about: dict[str, Any], options: list[str]) -> Callable[..., str | None]:
    """Build the module, and return a function that launches its kernel."""
    if about["arch"] != "cpu":
        require_hardware()
    backend = (about.get("route") or "opencl").partition("+")[0]
    if backend == "opencl" and (runtime := find_runtime(Path(about["compiler"]["path"]))):
        os.environ.setdefault("OCL_ICD_FILENAMES", str(runtime))  # before dpctl is imported
    os.environ.setdefault("DPCTL_VERBOSITY", "warning")  # or it keeps quiet about what the runtime throws
    dpctl, program, memory = map(importlib.import_module, ("dpctl", "dpctl.program", "dpctl.memory"))
    kind = about["arch"] if about["arch"] in ("cpu", "accelerator") else "gpu"  # which goes by the name of its chip
    launch, queue, usm = about["launch"], dpctl.SyclQueue(f"{backend}:{kind}"), memory.MemoryUSMDevice
    print(f"now on driver {queue.sycl_device.driver_version}; the recorded one is {about['compiler']['build']}")
    if module.startswith(SPIRV):
        form, symbol = "spirv", about.get("symbol", about["entry"])
        others = ("-D", "-I", "-cl-std") if about["dialect"] == "spirv" else ("-cl-std",)
        ours = ("",) if about["dialect"] == "spirv" else ("-cl-", "-ze-")  # the rest were a front end's
        words = [option for option in options if option.startswith(ours) and not option.startswith(others)]
    else:
        form, symbol = "source", about["entry"]
        standard = [] if any(option.startswith("-cl-std") for option in options) else [standard_of(queue, program)]
        words = [f'-I "{option[2:]}"' if option.startswith("-I") else option for option in [*standard, *options]]
    if backend == "level_zero":
        words = [word.replace("-cl-opt-disable", "-ze-opt-disable") for word in words]
    with tempfile.TemporaryDirectory() as scratch:
        # dpctl takes source only as UTF-8, but the compiler reads any bytes from a file.
        (file := Path(scratch, "lanewise_kernel.cl")).write_bytes(module)
        content = module if form == "spirv" else f'#include "{file}"\n'
        bundle = builder(program, form)(queue, content, " ".join(words))
    if not bundle.has_sycl_kernel(symbol):
        raise LookupError(f"it has no kernel called {symbol}")

    def scalar(value: bytes) -> object:
        return SCALARS[len(value)].from_buffer_copy(value) if len(value) in SCALARS else dpctl.RawKernelArg(value)

    def run(on_host: bytearray, arguments: Sequence[Any]) -> str | None:
        kernel = bundle.get_sycl_kernel(symbol)
        needed = queue.sycl_device.sycl_platform.name != POCL and launch["sub_group_size"]  # PoCL aborts if asked
        if needed and (size := kernel.compile_sub_group_size or kernel.max_sub_group_size) != needed:
            return f"the kernel needs sub-group size {needed}, but has {size}"
        on_device = usm(len(on_host), alignment=256, queue=queue)
        on_device.copy_from_host(on_host)
        start = on_device.__sycl_usm_array_interface__["data"][0]
        passed = [
            scalar(each.as_bytes(start)) if each.offset is None else usm(tail(on_device, each.offset))
            for each in arguments
        ]
        if launch["shared_bytes"] and kernel.num_args == len(passed) + 1:
            passed.append(dpctl.LocalAccessor("u1", (launch["shared_bytes"],)))
        extent = [groups * threads for groups, threads in zip(launch["groups"], launch["threads"], strict=True)]
        queue.submit(kernel, passed, extent[::-1], launch["threads"][::-1])  # SYCL lists the fastest dimension last
        on_device.copy_to_host(on_host)
        return None

    return run


def require_hardware() -> None:
    """Under these settings Intel's GPU driver executes nothing, which would look like a kernel that writes nothing."""
    receivers = {value for name, value in os.environ.items() if name.endswith("SetCommandStreamReceiver")}
    if "NEOReadDebugKeys" in os.environ and receivers - {"-1", "0", "3"}:
        raise RuntimeError("SetCommandStreamReceiver keeps kernels from the GPU; unset it, or use `lanewise replay`")


def builder(program: Any, form: str) -> Any:
    """dpctl's function that builds "source" or "spirv". It is renamed after 0.22."""
    return getattr(program, f"create_kernel_bundle_from_{form}", None) or getattr(
        program, f"create_program_from_{form}"
    )


def standard_of(queue: Any, program: Any) -> str:
    """As OpenCL C 3.0, the header of an old driver does not compile for a GPU without images."""
    try:
        builder(program, "source")(queue, "kernel void k() {}", "-cl-std=CL3.0")
    except Exception:
        return "-cl-std=CL2.0"
    return "-cl-std=CL3.0"


def find_runtime(recorded: Path) -> Path | None:
    """The recorded runtime if this machine has it, or else the installed wheel's, which the loader does not find."""
    recorded = Path(os.path.expanduser(recorded))  # noqa: PTH111 (Path's raises on an unknown user's home)
    wheels = metadata.distributions(name="intel-opencl-rt")
    installed = [Path(str(file.locate())) for wheel in wheels for file in wheel.files or ()]
    return next((path for path in [recorded, *installed] if path.name == recorded.name and path.exists()), None)


def tail(memory: Any, offset: int) -> SimpleNamespace:
    """A view of device memory from `offset` to its end."""
    interface = memory.__sycl_usm_array_interface__
    start = {"data": (interface["data"][0] + offset, True), "shape": (memory.nbytes - offset,)}
    return SimpleNamespace(__sycl_usm_array_interface__=interface | start)
