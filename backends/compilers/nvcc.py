"""nvcc, as far as PTX. Its ptxas is a stage of its own, so that either can be swapped."""

import os
import re
import shlex
from functools import partial
from pathlib import Path

from lanewise.backends.compilers import cpp_driver, cuda_libraries, cuda_options, cuda_toolkit
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.program import Program, require_working, scratch
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.stages import StageOptions, Unit
from lanewise.support import elf
from lanewise.support.hashes import file_sha256
from lanewise.support.includes import SYSTEM_FOLDERS

_FIX = "install a g++ that nvcc supports, and put it on PATH or set NVCC_CCBIN to it"
_VARIABLES = ("NVCC_", "NVVM_", "LIBNVVM_", "NV_NVVM_", "CUDAFE_FLAGS", "INCLUDES", "SYSTEM_INCLUDES")
_PROGRAMS = re.compile(r"nvcc|cicc|ptxas|cc1plus|(.*-)?(gcc|g\+\+|clang)(-[\d.]+)?")
_SHELL = Path("/bin/sh")  # through which it starts each of them
# Or the source's whole path would be in the debug information, and its hash in the names of internal symbols.
_UNPLACED = "-Xcicc=--orig_src_file_name,kernel.cu,--orig_src_path_name,kernel.cu"
_FILE = re.compile(rb'(?m)^(\s*\.file\s+\d+\s+")[^"]*/([^"/]*")(?:, *\d+, *\d+)?')


class Nvcc:
    """CUDA to PTX. The host's C++ compiler is its preprocessor, and so a part of it."""

    def __init__(self, options: StageOptions) -> None:
        _require_no_assembler_flags()
        self._program = Program([cuda_toolkit.find("nvcc", options.toolchain)], "nvcc")
        self.own_assembler = self._program.path.parent
        with require_working(self._program, _FIX):
            self._version, self._build = cuda_toolkit.release(self._program.ask("--version")[0], self._program.path)
            self._archs = tuple(self._program.ask("--list-gpu-code")[0].split())
            self._identity = Identity(self._program.surveyor(options.toolchain, self._probe))

    def describe(self) -> CompilerInfo:
        path = self._program.path
        return self._identity.of(
            CompilerInfo(
                "nvcc",
                self._version,
                self._build,
                str(path),
                file_sha256(path),
                archs=self._archs,
                components=self._host,
                libraries=self._libraries,
                system_headers=True,
                ptx=self._ptx,
            )
        )

    def compile(self, unit: Unit) -> bytes:
        def arguments(source: Path, output: Path) -> list[str]:
            unplaced = shlex.quote(f"-fmacro-prefix-map={source.parent}/=")
            return [f"-Xcompiler={unplaced}", *self.command(unit, str(source), str(output))[1:]]

        # Debug information names the current folder as PWD does.
        translate = partial(self._program.translate, unit, arguments, {"PWD": "/proc/self/cwd"})
        try:
            ptx = self._identity.undisturbed(translate)
        except Failure as failure:
            raise cuda_libraries.with_header_advice(failure) from None
        return _FILE.sub(rb"\1\2", ptx)  # nvcc has no option that keeps folders out of these

    def command(self, unit: Unit, source: str, output: str) -> list[str]:
        options = cuda_options.split(unit)
        cutlass = [f"-isystem={folder}" for folder in cuda_libraries.cutlass_folders()]
        product = ["-ptx", f"-arch={options.virtual_arch}", _UNPLACED, *cutlass]
        return cuda_options.nvcc_line(options, product, source, output)

    def _probe(self) -> Parts:
        """Builds an empty module, and notes all that took part."""
        path = self._program.path
        with scratch() as folder:
            (source := folder / "probe.cu").touch()
            ptx, rule = folder / "probe.ptx", folder / "probe.d"
            trace = self._program.trace(
                "-ptx", "-Xcompiler=-v", "-MD", "-MF", rule, source, "-o", ptx, home=path.parent
            )
            headers = [each for each in cpp_driver.dependencies(os.fsdecode(rule.read_bytes())) if each != source]
            self._ptx = cuda_toolkit.ptx_version(ptx.read_text())
        self._host = dict(re.findall(r"\b(gcc|clang) version ([\d.]+)", trace.stderr)[:1])
        started = {each.resolve() for each in trace.programs} - {_SHELL.resolve()}
        home = path.parent.parent
        folders = [each.resolve() for each in cpp_driver.include_folders(trace.stderr)]
        self._libraries = cuda_libraries.versions([*folders, *SYSTEM_FOLDERS])
        parts = Parts(
            files=[
                *trace.files(lambda each: each.resolve() in started),
                *path.parent.glob("nvcc.profile"),
                *(file for each in started if each.name == "cicc" for file in each.parent.parent.glob("libdevice/*")),
                *headers,
            ],
            folders=folders,
            prefixes=_VARIABLES,
            local_files=[Path(__file__), Path(cuda_options.__file__)],
            searched=[path.parent, *home.glob("nvvm/bin")],
            # A script shows as its interpreter, or as a shell more than there are commands.
            complete=elf.is_dynamic_program(path)
            and all(_PROGRAMS.fullmatch(each.name) for each in started)
            and all(each.name == "sh" for each in trace.programs if each.resolve() not in started),
        )
        cuda_libraries.add_cutlass(parts)
        return parts


def _require_no_assembler_flags() -> None:
    """They would steer only a ptxas that nvcc starts, and pass for tested."""
    for name in ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "PTXAS_FLAGS"):
        value = os.environ.get(name, "").strip()
        if value and (name == "PTXAS_FLAGS" or re.search(r"-Xptxas|-ptxas-options|-maxrregcount|-fmad", value)):
            cause = f"{name} contains options for ptxas, which would be ignored because Lanewise runs ptxas itself"
            raise Unavailable(
                State.BROKEN, cause, "pass them as compiler options instead, as in --compiler-option=-Xptxas=-O1"
            )
