"""ptxas, NVIDIA's assembler: PTX to a cubin."""

import re
from pathlib import Path

from lanewise.backends.compilers import cuda_options, cuda_toolkit
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.program import Program, product, require_working, scratch
from lanewise.backends.formats import nvdisasm
from lanewise.model import binaries
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.kernel import source_bytes
from lanewise.model.stages import Listing, Product, StageOptions, Unit
from lanewise.support import elf
from lanewise.support.hashes import file_sha256


class Ptxas:
    """The last stage behind any compiler that gives PTX."""

    def __init__(self, options: StageOptions) -> None:
        self._toolchain = options.toolchain
        self._program = Program([cuda_toolkit.find("ptxas", options.toolchain)], "ptxas")
        with require_working(self._program, cuda_toolkit.EXTRA_FIX):
            self._version, self._build = cuda_toolkit.release(self._program.ask("--version")[0], self._program.path)
            self._archs = sorted(set(re.findall(r"'sm_(\d+)'", self._program.ask("--help")[0])), key=int)
            self._ptx = ptx_versions(self._program)[-1]
            self._identity = Identity(self._program.surveyor(options.toolchain, self._probe))

    def describe(self) -> CompilerInfo:
        path, archs = self._program.path, tuple(f"sm_{number}" for number in self._archs)
        return self._identity.of(
            CompilerInfo("ptxas", self._version, self._build, str(path), file_sha256(path), archs=archs, ptx=self._ptx)
        )

    def compile(self, unit: Unit) -> Product:
        return self._identity.undisturbed(lambda: self._compile(unit))

    def command(self, unit: Unit, source: str, output: str) -> list[str]:
        options = cuda_options.split(unit)
        arch = binaries.ptx_arch(options.real_arch, source_bytes(unit.text))
        return ["ptxas", f"-arch={arch}", "-v", *options.assembler, source, "-o", output]

    def disassemble(self, binary: bytes) -> Listing | str:
        return nvdisasm.disassemble(binary, self._toolchain or self._program.path.parent)

    def _compile(self, unit: Unit) -> Product:
        with scratch() as folder:  # with -g, the files' names are in the cubin
            (folder / "kernel.ptx").write_bytes(source_bytes(unit.text))
            arguments, report = self.command(unit, "kernel.ptx", "kernel.cubin")[1:], bytearray()
            self._program.run(*arguments, cwd=folder, whole_log=report)
            elf.require_whole(cubin := product(folder / "kernel.cubin", "ptxas", unit.options), "ptxas")
        return Product(cubin, unit.text, report.decode(errors="replace"))

    def _probe(self) -> Parts:
        path, trace = self._program.path, self._program.trace("--version")
        return Parts(
            trace.files(lambda each: each.resolve() == path),
            prefixes=("PTXAS_",),
            local_files=[Path(__file__), Path(cuda_options.__file__)],
            complete=elf.is_dynamic_program(path) and len(trace.programs) == 1,
        )


def ptx_versions(ptxas: Program) -> list[str]:
    """The versions of the PTX ISA that it takes, oldest first."""
    if "--list-version" in ptxas.ask("--help")[0]:
        return ptxas.ask("--list-version")[0].split()
    # CUDA 12 cannot list them. 12.0 has PTX 8.0, and each minor release but 12.6 adds one.
    major, minor, *_ = map(int, cuda_toolkit.release(ptxas.ask("--version")[0], ptxas.path)[0].split("."))
    return [f"{major - 4}.{each}" for each in range(minor + (minor < 6))]
