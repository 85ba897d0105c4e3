"""clang: CUDA to PTX, or HIP to a code object."""

import os
import re
import shutil
from functools import partial
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers import clang_cuda, clang_hip, cpp_driver, cuda_libraries, cuda_options, hip_options
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.program import Program, require_working
from lanewise.backends.formats import amd_disassembler
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.stages import PTX, StageOptions, Unit
from lanewise.support.hashes import file_sha256

_FIX = "install clang, or set --toolchain to a folder that contains bin/clang"


class Clang:
    """An installed clang, or that in a build folder of LLVM."""

    def __init__(self, options: StageOptions) -> None:
        path = _locate(options.toolchain)
        self._name = "clang" if options.toolchain else path.name
        self._program = program = Program([path], "clang")
        with require_working(program, _FIX):
            self._banner = program.ask("--version")[0].partition("\n")[0]
            if not (version := re.search(r"clang version (\d+\.\d+\.\d+)", self._banner)):
                raise Unavailable(State.BROKEN, f"{path} does not report a clang version", _FIX)
            self._version = version[1]
            self._target: clang_cuda.ForCuda | clang_hip.ForHip
            if options.gives == PTX:
                self._target = clang_cuda.ForCuda(program, options.assembler)
                self.own_assembler = self._target.own_assembler
            else:
                self._target = clang_hip.ForHip(program)
                self.disassemble = partial(amd_disassembler.listing, tools=path.resolve().parent)
            self._identity = Identity(program.surveyor(options.toolchain, self._probe))

    def describe(self) -> CompilerInfo:
        path, target = self._program.path.resolve(), self._target
        return self._identity.of(
            CompilerInfo(
                "clang",
                self._version,
                self._banner,
                str(path),
                file_sha256(path),
                archs=target.archs,
                components=target.components if isinstance(target, clang_hip.ForHip) else {},
                libraries=target.libraries if isinstance(target, clang_cuda.ForCuda) else {},
                system_headers=True,
                ptx=target.ptx,
            )
        )

    def compile(self, unit: Unit) -> bytes:
        def arguments(source: Path, output: Path) -> list[str]:
            folders = [self._program.path.resolve().parent.parent, *self._target.folders]
            return [*cpp_driver.without_paths(source, folders), *self.command(unit, str(source), str(output))[1:]]

        try:
            made = self._identity.undisturbed(lambda: self._program.translate(unit, arguments))
        except Failure as failure:
            raise (cuda_libraries.with_header_advice(failure) if self._target.ptx else failure) from None
        return made if self._target.ptx else hip_options.checked(made, unit, "clang")

    def command(self, unit: Unit, source: str, output: str) -> list[str]:
        return [self._name, *cpp_driver.CLANG_OPTIONS, *self._target.options(unit), source, "-o", output]

    def _probe(self) -> Parts:
        empty = Unit("", self._target.probe_arch, "", (), ())
        parts = cpp_driver.clang_parts(self._program, partial(self.command, empty))
        own = __file__, clang_cuda.__file__, cuda_options.__file__, clang_hip.__file__, hip_options.__file__
        parts.local_files += map(Path, own)
        if self._target.ptx:
            cuda_libraries.add_cutlass(parts)
        return parts


def _locate(toolchain: Path | None) -> Path:
    if toolchain:
        # A link keeps its name, by which the program knows what it is to be.
        if libraries.compiler_in(toolchain, "clang") and (found := libraries.in_folder(toolchain, "clang")):
            return found
        raise Unavailable(State.NOT_INSTALLED, f"there is no bin/clang under {toolchain}", _FIX)
    numbered = {file.name for folder in os.get_exec_path() for file in Path(folder).glob("clang-[0-9][0-9]")}
    if named := next(filter(None, map(shutil.which, ["clang", *sorted(numbered, reverse=True)])), None):
        return Path(named)
    raise Unavailable(State.NOT_INSTALLED, "there is no clang or clang-NN on PATH", _FIX)
