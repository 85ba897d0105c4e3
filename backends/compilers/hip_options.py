"""What the compilers of HIP have in common."""

import re

from lanewise.backends.compilers.cpp_driver import CLANG_OPTIONS
from lanewise.backends.compilers.program import Program
from lanewise.backends.compilers.rtc import STANDARD_HEADERS
from lanewise.backends.formats import amd_code_object
from lanewise.backends.targets import amd as amd_targets
from lanewise.model.stages import Unit
from lanewise.support import elf

# Before ROCm 7 the _sync builtins exist only under this macro.
DEFAULTS = ("-O3", "-std=c++17", "-DHIP_ENABLE_WARP_SYNC_BUILTINS")
DEVICE_LIBRARY_VARIABLES = ("HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH")
# hiprtc declares all this unasked. hipcc would take a header's name for a source's, if it were a word of its own.
HEADERS = ("--include=hip/hip_runtime.h", "--include=hip/hip_fp16.h")


def hipcc_line(unit: Unit, source: str, output: str) -> list[str]:
    """hipcc's command for a bare code object, with hiprtc's defaults."""
    product = "--genco", "--no-gpu-bundle-output", f"--offload-arch={unit.arch}"
    return ["hipcc", *product, *DEFAULTS, *CLANG_OPTIONS, *HEADERS, *unit.options, "-x", "hip", source, "-o", output]


def standard_headers_option(release: str) -> str:
    """For hiprtc's built-in header. Before ROCm 7 the system's headers collide with it, so Lanewise's come first."""
    return f"-isystem{STANDARD_HEADERS}" if re.match(r"[1-6]\b", release) else f"-idirafter{STANDARD_HEADERS}"


def archs(clang: Program) -> tuple[str, ...]:
    """The AMD chips that this clang can build for."""
    listed = "".join(clang.ask("--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"))
    return tuple(re.findall(r"(?m)^\s+(gfx[0-9a-f]+)$", listed))


def checked(module: bytes, unit: Unit, maker: str) -> bytes:
    """Raises Failure unless it is a whole code object, with the waves that its target runs."""
    elf.require_whole(module, maker)
    target = amd_targets.capabilities(unit.arch)
    for name, kernel in amd_code_object.kernels(module).items():
        kernel.require_waves_of(name, target)
    return module
