"""NVRTC, called directly: CuPy's own compile step forces flush-to-zero and picks its own -arch."""

import ctypes
import re
from functools import cached_property
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers import cuda_headers, cuda_libraries, cuda_options, cuda_toolkit
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.rtc import STANDARD_HEADERS, compile_program, standard_headers, with_advice
from lanewise.backends.formats import nvdisasm
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.stages import PTX, Listing, Product, StageOptions, Unit
from lanewise.support.hashes import file_sha256
from lanewise.support.includes import includes_any, is_system_folder

_FIX = "install Lanewise with its cuda13 or cuda12 extra (nvrtc, to compile only)"
_LIBRARY, _BUILTINS = "libnvrtc.so.*", "libnvrtc-builtins.so.*"
_DEVICE_BY_DEFAULT = {"-default-device", "--device-as-default-execution-space"}


class Nvrtc:
    """The stage that compiles CUDA to a cubin or to PTX with NVIDIA's run-time compiler."""

    def __init__(self, options: StageOptions) -> None:
        toolchain = options.toolchain
        self._toolchain = toolchain
        self._gives_ptx = options.gives == PTX
        self._path, home = _locate(toolchain)
        # By absolute path and first, or NVRTC would take the builtins of whichever release the loader finds.
        self._builtins = sorted(self._path.parent.glob(_BUILTINS))
        if toolchain and (own := libraries.in_folder(toolchain, _BUILTINS)):  # the library may be only a link
            self._builtins = sorted(own.parent.glob(_BUILTINS))
        for path in self._builtins[:1]:
            libraries.load(path, _FIX)
        self._library = libraries.load(self._path, _FIX)
        self._path = libraries.file_defining(self._library, "nvrtcCompileProgram")
        major, minor = ctypes.c_int(), ctypes.c_int()
        self._library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        # From 12.9 on it keeps a cache of its own, which could answer for another release.
        self._options = ["--no-cache"] if (major.value, minor.value) >= (12, 9) else []
        self._lacks = ("dot_products",) if (major.value, minor.value) < (12, 4) else ()  # it declares no __dp4a
        self._headers = cuda_headers.folders(home, (major.value, minor.value))
        self._options += [
            f"-I{folder}" for folder in (STANDARD_HEADERS, *self._headers, *cuda_libraries.cutlass_folders())
        ]

    def describe(self) -> CompilerInfo:
        # nvrtcVersion stops at the minor version, and bugs come and go within one. The PTX banner has it all.
        banner = compile_program(self._library, "nvrtc", "", self._options, "PTX")[0].decode()
        version = re.search(r", V([\d.]+)", banner)
        build = re.search(r"Build ID: (\S+)", banner)
        if not version:
            raise Unavailable(State.BROKEN, f"{self._path} does not report its version in its PTX", _FIX)
        return self._identity.of(
            CompilerInfo(
                name="nvrtc",
                version=version[1],
                build=f"V{version[1]} {build[1] if build else ''}".strip(),
                path=str(self._path),
                sha256=file_sha256(self._path),
                archs=self._archs(),
                lacks=self._lacks,
                libraries=cuda_libraries.versions(self._headers),
                ptx=cuda_toolkit.ptx_version(banner),
                system_headers=any(map(is_system_folder, self._headers)),
            )
        )

    def compile(self, unit: Unit) -> Product:
        own_arch = any(option.startswith(("-arch", "--gpu-architecture")) for option in unit.options)
        arch = unit.arch.replace("sm_", "compute_") if self._gives_ptx else unit.arch
        options = [*([] if own_arch else [f"-arch={arch}"]), *unit.options, *self._options]
        # Headers such as <cuda.h> declare plain functions, which NVRTC would refuse as the host's.
        if includes_any(unit.text, unit.options) and _DEVICE_BY_DEFAULT.isdisjoint(unit.options):
            options.append("-default-device")
        # A cubin unless PTX is asked for, which makes the driver the assembler and hides this toolchain's.
        product = "PTX" if arch.startswith("compute_") else "CUBIN"
        options += ["-Xptxas=-v"] * (product == "CUBIN")
        try:
            made, *texts = self._identity.undisturbed(
                lambda: compile_program(self._library, "nvrtc", unit.text, options, product, "PTX", "ProgramLog")
            )
        except Failure as failure:
            raise with_advice(cuda_libraries.with_header_advice(failure), unit.text, "nvcc") from None
        ptx, log = (text.removesuffix(b"\0").decode(errors="replace") for text in texts)
        return Product(made.removesuffix(b"\0") if self._gives_ptx else made, ptx, log)

    def command(self, unit: Unit, source: str, output: str) -> list[str]:
        """NVRTC has no command line. This is the nearest, for the nvcc of the same release."""
        options = cuda_options.split(unit)
        if self._gives_ptx or options.arch.startswith("compute_"):
            return cuda_options.nvcc_line(options, ["-ptx", f"-arch={options.virtual_arch}"], source, output)
        assembler = [f"-Xptxas={','.join(options.assembler)}"] if options.assembler else []
        return cuda_options.nvcc_line(options, ["-cubin", f"-arch={options.arch}", *assembler], source, output)

    def disassemble(self, binary: bytes) -> Listing | str:
        return nvdisasm.disassemble(binary, self._toolchain)

    @cached_property
    def _identity(self) -> Identity:
        """After the first build, for which NVRTC looks for its builtins."""
        return Identity(self._parts)

    def _parts(self) -> Parts:
        files = [self._path, *self._builtins, *libraries.loaded("libnvrtc-builtins"), *libraries.needed_by(self._path)]
        parts = Parts(files, prefixes=("NVRTC_", "NVVM_", "LIBNVVM_"), complete=bool(self._builtins))
        parts.local_files = [Path(__file__), *libraries.preloaded()]
        parts.local_files += standard_headers()
        for folder in self._headers:
            if is_system_folder(folder):  # a distribution's, among those of all its packages
                parts.files += folder.glob("cuda*.h*")
            elif folder.parent not in self._headers:
                parts.folders.append(folder)
        # CCCL has thousands of files, and a look at each would take longer than a small build.
        parts.unwatched = [folder / part for folder in self._headers for part in ("cub", "cuda", "thrust")]
        cuda_libraries.add_cutlass(parts)
        return parts

    def _archs(self) -> tuple[str, ...]:
        count = ctypes.c_int()
        self._library.nvrtcGetNumSupportedArchs(ctypes.byref(count))
        numbers = (ctypes.c_int * count.value)()
        self._library.nvrtcGetSupportedArchs(numbers)
        return tuple(f"sm_{number}" for number in numbers)


def _locate(toolchain: Path | None) -> tuple[Path, Path | None]:
    """The library, and the folder that it came in, unless that is an installed wheel."""
    if toolchain:
        if library := libraries.compiler_in(toolchain, _LIBRARY):
            return library, toolchain
        fix = "set --toolchain to a CUDA toolkit or an unpacked NVRTC wheel"
        raise Unavailable(State.NOT_INSTALLED, f"there is no libnvrtc under {toolchain}", fix)
    for suffix in cuda_toolkit.wheel_suffixes():
        if library := libraries.in_wheel(f"nvidia-cuda-nvrtc{suffix}", _LIBRARY):
            return library, None
    if libraries.in_folder(toolkit := cuda_toolkit.toolkits()[0], _LIBRARY):
        return _locate(toolkit)
    raise Unavailable(State.NOT_INSTALLED, f"NVRTC is neither installed as a wheel nor under {toolkit}", _FIX)
