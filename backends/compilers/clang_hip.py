"""What clang needs to compile HIP: ROCm's device libraries, and its headers or the one inside hiprtc."""

import ctypes
import hashlib
import os
import re
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers import hip_options
from lanewise.backends.compilers.program import Program
from lanewise.backends.compilers.rtc import STANDARD_HEADERS
from lanewise.backends.targets import amd as amd_targets
from lanewise.model.errors import State, Unavailable
from lanewise.model.stages import Unit
from lanewise.support.cache import cache_home

_FIX = "install ROCm and set ROCM_PATH"
_RUNTIME_HEADER = "include/hip/hip_runtime.h"
_VERSION_HEADER = "include/hip/hip_version.h"
# Where AMD, conda-forge and Debian put them.
_BITCODE = ("amdgcn", "lib/amdgcn", "lib/*/amdgcn", "lib/llvm*/lib/clang/*/amdgcn", "lib/llvm*/lib/clang/*/lib/amdgcn")


class ForHip:
    """clang's command line from HIP to a bare code object."""

    ptx = ""
    probe_arch = "gfx90a"

    def __init__(self, clang: Program) -> None:
        self.archs = hip_options.archs(clang)
        home = _rocm(clang.path.resolve())
        self._options = [f"--rocm-path={home}", f"--rocm-device-lib-path={_device_libraries(home)}"]
        if (home / _RUNTIME_HEADER).is_file():
            self.folders = [home]
            self._options += [f"-idirafter{home / 'include'}", *hip_options.HEADERS]
            release = _release_in(home / _VERSION_HEADER)
        elif builtins := libraries.in_folder(home, "libhiprtc-builtins.so*"):
            header, release = _embedded_header(builtins), re.findall(r"\.(\d+)", builtins.resolve().name)
            self.folders = [header.parent, STANDARD_HEADERS]
            self._options += ["-nogpuinc", "-D__HIPCC_RTC__", f"--include={header}"]
            self._options.append(hip_options.standard_headers_option(".".join(release)))
        else:
            raise Unavailable(State.NOT_INSTALLED, f"clang needs HIP's headers or hiprtc, and {home} has neither", _FIX)
        # A known issue can lie in the headers, and so must not hold under others.
        self.components = {"hip-headers": ".".join(release)} if release else {}

    def options(self, unit: Unit) -> list[str]:
        (lanes,) = amd_targets.capabilities(unit.arch).sub_group_sizes
        return [
            *("-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", f"--offload-arch={unit.arch}"),
            *hip_options.DEFAULTS,
            "-D__HIP_PLATFORM_AMD__",
            # ROCm 6's headers need these, and clang 22 no longer defines them.
            *(f"-D__AMDGCN_WAVEFRONT_SIZE{end}={lanes}" for end in ("", "__")),
            "-Wno-macro-redefined",
            *self._options,
            *unit.options,
        ]


def _rocm(clang: Path) -> Path:
    """The one that the user names, or else the one that this clang is a part of."""
    if named := os.environ.get("ROCM_PATH"):
        return Path(named).resolve()
    return next((each for each in clang.parents[:4] if (each / _RUNTIME_HEADER).is_file()), Path("/opt/rocm"))


def _device_libraries(home: Path) -> Path:
    if named := next(filter(None, map(os.environ.get, hip_options.DEVICE_LIBRARY_VARIABLES)), None):
        return Path(named).resolve()
    if found := next((file for each in _BITCODE for file in sorted(home.glob(f"{each}/bitcode/ocml.bc"))), None):
        return found.parent
    raise Unavailable(State.NOT_INSTALLED, f"clang needs ROCm's device libraries, and none are under {home}", _FIX)


def _release_in(header: Path) -> list[str]:
    text = header.read_text(encoding="utf-8") if header.is_file() else ""
    return re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR|PATCH) +(\d+)", text)


def _embedded_header(path: Path) -> Path:
    """The text that hiprtc puts before every source, as a file in the cache."""
    library = libraries.load(path, _FIX)
    try:
        size = ctypes.c_uint.in_dll(library, "__hipRTC_header_size").value
        text = bytes((ctypes.c_char * size).in_dll(library, "__hipRTC_header")).rstrip(b"\0")
    except ValueError:
        raise Unavailable(State.BROKEN, f"{path} contains no header", "install HIP's headers") from None
    file = cache_home() / "v1" / "headers" / hashlib.sha256(text).hexdigest()[:16] / "hiprtc_runtime.h"
    if not file.is_file() or file.read_bytes() != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        (draft := file.with_suffix(f".{os.getpid()}")).write_bytes(text)
        draft.replace(file)
    return file
