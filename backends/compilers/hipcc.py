"""hipcc, ROCm's wrapper around its clang: HIP to a code object."""

import os
import re
import shutil
from pathlib import Path

from packaging.version import Version

from lanewise.backends import libraries
from lanewise.backends.compilers import cpp_driver, hip_options
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.program import Program, require_working
from lanewise.backends.formats import amd_disassembler
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import State, Unavailable
from lanewise.model.stages import Listing, StageOptions, Unit
from lanewise.support.hashes import file_sha256

_FIX = "install ROCm and set ROCM_PATH, or set --toolchain to its folder"
_PROBE = Unit("hip", "gfx90a", "", (), ())
_ANY_ARCH = f"--offload-arch={_PROBE.arch}"  # or it looks for a GPU
_SYNC_FEATURES = ("shuffle", "ballot", "vote", "lane_mask", "match")  # HIP has their builtins from 6.2 on


class Hipcc:
    """It starts clang through a shell, so its modules are not reused between runs."""

    def __init__(self, options: StageOptions) -> None:
        path = _locate(options.toolchain)
        os.environ["HIP_PLATFORM"] = "amd"  # or it may choose nvcc
        # It would take the clang and the headers of whichever ROCm these name.
        os.environ["ROCM_PATH"] = os.environ["HIP_PATH"] = str(path.parent.parent)
        self._program = program = Program([path], "hipcc")
        with require_working(program, _FIX):
            banner = program.ask(_ANY_ARCH, "--version")[0]
            if not (version := re.search(r"HIP version: ((\d+\.\d+\.\d+)\S*)", banner)):
                raise Unavailable(State.BROKEN, f"{path} does not report a HIP version", _FIX)
            self._build, self._version = version.groups()
            self._components = dict(re.findall(r"(clang) version (\d+\.\d+\.\d+)", banner))
            resources = Path(program.ask(_ANY_ARCH, "-print-resource-dir")[0].strip())  # PREFIX/lib/clang/VERSION
            self._llvm = resources.parent.parent.parent / "bin"
            self._archs = hip_options.archs(Program([self._llvm / "clang"], "clang"))
            # With no toolchain's folder to stand for what cannot be seen: ROCm's holds many gigabytes.
            self._identity = Identity(program.surveyor(None, self._probe))

    def describe(self) -> CompilerInfo:
        path = self._program.path
        return self._identity.of(
            CompilerInfo(
                "hipcc",
                self._version,
                self._build,
                str(path),
                file_sha256(path),
                archs=self._archs,
                lacks=_SYNC_FEATURES if Version(self._version) < Version("6.2") else (),
                components=self._components,
                system_headers=True,
            )
        )

    def compile(self, unit: Unit) -> bytes:
        def arguments(source: Path, output: Path) -> list[str]:
            unplaced = cpp_driver.without_paths(source, [self._llvm.parent, self._program.path.parent.parent])
            return [*unplaced, *self.command(unit, str(source), str(output))[1:]]

        module = self._identity.undisturbed(lambda: self._program.translate(unit, arguments))
        return hip_options.checked(module, unit, "hipcc")

    def command(self, unit: Unit, source: str, output: str) -> list[str]:
        return hip_options.hipcc_line(unit, source, output)

    def disassemble(self, binary: bytes) -> Listing | str:
        return amd_disassembler.listing(binary, self._llvm)

    def _probe(self) -> Parts:
        parts = cpp_driver.clang_parts(self._program, lambda source, output: self.command(_PROBE, source, output))
        folder = self._program.path.parent
        parts.files += [*folder.glob("hipcc.*"), *folder.glob("hipvars.pm"), self._llvm / "clang"]
        parts.local_files += [Path(__file__), Path(hip_options.__file__)]
        parts.prefixes += ("HIPCC_",)
        parts.complete = False
        return parts


def _locate(toolchain: Path | None) -> Path:
    if toolchain:
        if found := libraries.compiler_in(toolchain, "hipcc"):
            return found
        raise Unavailable(State.NOT_INSTALLED, f"there is no hipcc under {toolchain}", _FIX)
    home = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
    if named := shutil.which("hipcc", path=home / "bin") or shutil.which("hipcc"):
        return Path(named).resolve()
    raise Unavailable(State.NOT_INSTALLED, f"there is no hipcc under {home} or on PATH", _FIX)
