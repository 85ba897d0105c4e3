"""hiprtc, called directly: CuPy's own compile step flushes subnormals, and its header drops shuffle masks."""

import os
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers import hip_options
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.rtc import compile_program, standard_headers, with_advice
from lanewise.backends.formats import amd_code_object, amd_comgr, amd_listing
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.stages import Listing, StageOptions, Unit
from lanewise.support.hashes import file_sha256
from lanewise.support.includes import is_system_folder

_FIX = "install ROCm (in a clone, ci/install-rocm is enough) and set ROCM_PATH, or set --toolchain to its folder"


class Hiprtc:
    """The stage that compiles HIP to a code object with ROCm's run-time compiler."""

    def __init__(self, options: StageOptions) -> None:
        toolchain = options.toolchain
        home = toolchain or Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
        if not (path := libraries.compiler_in(home, "libhiprtc.so*")):
            raise Unavailable(State.NOT_INSTALLED, f"there is no libhiprtc under {home}", _FIX)
        # A link to the library may lie among files of the toolchain's own.
        self._folders = [(libraries.in_folder(home, "libhiprtc.so*") or path).parent, path.parent]
        if toolchain and (self._folders[0].parent / "include").is_dir():  # or comgr takes another ROCm's headers
            os.environ["ROCM_PATH"] = str(self._folders[0].parent)
        os.environ["AMD_COMGR_CACHE"] = "0"  # a later comgr's own cache could answer for another build of it
        self._library = libraries.load(path, _FIX)
        self._path = libraries.file_defining(self._library, "hiprtcCompileProgram")
        # hiprtcVersion gives the interface's version, which has stood at 9.0 for years. The file's name is the release.
        self._build = self._path.name.removeprefix("libhiprtc.so.")
        # The compiler proper is comgr; hiprtc is a thin layer over it.
        if not (comgr := self._beside("libamd_comgr.so*")):
            raise Unavailable(State.BROKEN, f"there is no libamd_comgr beside {self._path}", _FIX)
        self._comgr = libraries.load(comgr[0].resolve(), _FIX)
        self._identity = Identity(self._parts)

    def describe(self) -> CompilerInfo:
        info = CompilerInfo(
            name="hiprtc",
            version=self._build.partition("-")[0],
            build=self._build,
            path=str(self._path),
            sha256=file_sha256(self._path),
            archs=amd_comgr.archs(self._comgr),  # asked for any other, hiprtc crashes
            system_headers=True,
        )
        return self._identity.of(info)

    def compile(self, unit: Unit) -> bytes:
        options = [f"--offload-arch={unit.arch}", *hip_options.DEFAULTS, *unit.options]
        options.append(hip_options.standard_headers_option(self._build))
        try:
            (module,) = self._identity.undisturbed(
                lambda: compile_program(self._library, "hiprtc", unit.text, options, "Code")
            )
        except Failure as failure:
            raise with_advice(failure, unit.text, "hipcc") from None
        return hip_options.checked(module, unit, "hiprtc")

    def command(self, unit: Unit, source: str, output: str) -> list[str]:
        """hiprtc has no command line. This is the nearest, for the hipcc of the same release."""
        return hip_options.hipcc_line(unit, source, output)

    def disassemble(self, binary: bytes) -> Listing | str:
        with amd_comgr.disassembler(self._comgr, amd_code_object.arch_of(binary), binary) as text_at:
            return amd_listing.listing(binary, text_at)

    def _beside(self, pattern: str) -> list[Path]:
        return next(filter(None, (sorted(folder.glob(pattern)) for folder in self._folders)), [])

    def _parts(self) -> Parts:
        own = libraries.loaded("libhiprtc.so", "libamd_comgr")
        rocm = Path(os.environ.get("ROCM_PATH") or self._path.parent.parent)
        hip, llvm = (Path(os.environ.get(f"{name.upper()}_PATH") or rocm / name) for name in ("hip", "llvm"))
        # comgr holds the device libraries, but its clang can be sent elsewhere for them.
        bitcode = [Path(folder) for name in hip_options.DEVICE_LIBRARY_VARIABLES if (folder := os.environ.get(name))]
        folders = [
            rocm / "include",
            hip / "include",
            *sorted(llvm.glob("lib/clang/*/include")),
            rocm / "amdgcn/bitcode",
        ]
        return Parts(
            [*own, *libraries.needed_by(*own), *self._path.parent.glob("libhiprtc-builtins.so*")],
            [folder / "hip" if is_system_folder(folder) else folder for folder in (*folders, *bitcode)],
            prefixes=("HIPRTC_", "AMD_COMGR_"),
            local_files=[Path(__file__), Path(hip_options.__file__), *standard_headers(), *libraries.preloaded()],
        )
