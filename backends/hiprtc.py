"""hiprtc, called directly: CuPy's own compile step flushes subnormals, and its header drops shuffle masks."""

import os
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.rtc import compile_program
from lanewise.build.cache import file_sha256, files_sha256
from lanewise.capabilities import CompilerInfo
from lanewise.errors import State, Unavailable
from lanewise.runtime.interface import Unit

_FIX = "install ROCm and set ROCM_PATH, or name its folder with --toolchain"
# Before ROCm 7 the _sync builtins exist only under this macro.
_OPTIONS = ("-O3", "-std=c++17", "-DHIP_ENABLE_WARP_SYNC_BUILTINS")


class Hiprtc:
    def __init__(self, toolchain: Path | None) -> None:
        home = toolchain or Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
        if not (path := libraries.compiler_in(home, "libhiprtc.so*")):
            raise Unavailable(State.NOT_INSTALLED, f"there is no libhiprtc under {home}", _FIX)
        self._library = libraries.load(path, _FIX)
        self._path = libraries.file_defining(self._library, "hiprtcCompileProgram")

    def describe(self) -> CompilerInfo:
        # hiprtcVersion gives the interface's version, which has stood at 9.0 for years. The file's name is the release.
        build = self._path.name.removeprefix("libhiprtc.so.")
        # The compiler proper is comgr; hiprtc is a thin layer over it.
        beside = [*self._path.parent.glob("libamd_comgr.so*"), *self._path.parent.glob("libhiprtc-builtins.so*")]
        support = files_sha256(list({path.resolve() for path in beside}))
        return CompilerInfo("hiprtc", build.partition("-")[0], build, str(self._path), file_sha256(self._path), support)

    def compile(self, unit: Unit) -> bytes:
        options = [f"--offload-arch={unit.arch}", *_OPTIONS, *unit.options]
        return compile_program(self._library, "hiprtc", unit.text, options, "Code")
