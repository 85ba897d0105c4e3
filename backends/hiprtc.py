"""hiprtc, called directly: CuPy's own compile step flushes subnormals, and its header drops shuffle masks."""

import os
from pathlib import Path

from lanewise.backends import amd_code_object, amd_comgr, amd_targets, libraries
from lanewise.backends.rtc import compile_program
from lanewise.backends.variables import steered
from lanewise.build.cache import file_sha256, files_sha256
from lanewise.build.shared_memory import SizedListing
from lanewise.capabilities import CompilerInfo
from lanewise.errors import State, Unavailable
from lanewise.runtime.interface import Listing, Unit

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
        # The compiler proper is comgr; hiprtc is a thin layer over it.
        if not (comgr := next(iter(sorted(self._path.parent.glob("libamd_comgr.so*"))), None)):
            raise Unavailable(State.BROKEN, f"there is no libamd_comgr beside {self._path}", _FIX)
        self._comgr = libraries.load(comgr, _FIX)

    def describe(self) -> CompilerInfo:
        # hiprtcVersion gives the interface's version, which has stood at 9.0 for years. The file's name is the release.
        build = self._path.name.removeprefix("libhiprtc.so.")
        beside = [*self._path.parent.glob("libamd_comgr.so*"), *self._path.parent.glob("libhiprtc-builtins.so*")]
        support = files_sha256(list({path.resolve() for path in beside}))
        info = CompilerInfo(
            name="hiprtc",
            version=build.partition("-")[0],
            build=build,
            path=str(self._path),
            sha256=file_sha256(self._path),
            support_sha256=support,
            archs=amd_comgr.archs(self._comgr),  # asked for any other, hiprtc crashes
        )
        return steered(info, "HIPRTC_", "AMD_COMGR_")

    def compile(self, unit: Unit) -> bytes:
        options = [f"--offload-arch={unit.arch}", *_OPTIONS, *unit.options]
        module = compile_program(self._library, "hiprtc", unit.text, options, "Code")
        target = amd_targets.capabilities(unit.arch)
        for name, kernel in amd_code_object.kernels(module).items():
            kernel.require_waves_of(name, target)
        return module

    def disassemble(self, binary: bytes) -> Listing | str:
        arch, kernels = amd_comgr.arch_of(self._comgr, binary), amd_code_object.kernels(binary)
        return SizedListing(
            {name: amd_comgr.opcodes(self._comgr, arch, kernel.code) for name, kernel in kernels.items()},
            {name: kernel.static_shared_bytes for name, kernel in kernels.items()},
        )
