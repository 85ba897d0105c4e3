"""icpx, Intel's SYCL compiler, as far as the SPIR-V that it would embed in a program."""

import re
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers import cpp_driver
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.program import Program, scratch
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.kernel import source_bytes
from lanewise.model.stages import Unit
from lanewise.support import spirv
from lanewise.support.exhaustion import require_room
from lanewise.support.hashes import file_sha256, sha256_of
from lanewise.support.includes import SYSTEM_FOLDERS, included_digest
from lanewise.support.modules import ModuleCache

_FIX = "reinstall oneAPI's DPC++ compiler, or remove icpx from PATH to skip the SYCL C++ kernels"
_PARTS = ("clang", "llvm-link", "sycl-post-link", "llvm-spirv")
_VARIABLES = ("ICPXCFG", "CCC_OVERRIDE_OPTIONS")
_OPTIONS = (
    "-fsycl",
    "-fsycl-link",
    "-fsycl-device-code-split=off",
    "-fno-sycl-dead-args-optimization",  # only SYCL's own runtime would know which arguments to leave out
    "-fno-sycl-instrument-device-code",
    "-O2",
    "-fp-model=precise",  # its default lets it reorder sums, and assume that there is no NaN
)


class Icpx:
    """The front end that turns SYCL C++ into SPIR-V."""

    @classmethod
    def find(cls, toolchain: Path | None) -> "Icpx | None":
        """The toolchain's, or else the one on PATH."""
        found = (toolchain and libraries.compiler_in(toolchain, "icpx")) or shutil.which("icpx")
        if not found:
            return None
        return cls(Path(found).absolute(), toolchain if toolchain and Path(found).is_relative_to(toolchain) else None)

    def __init__(self, path: Path, toolchain: Path | None = None) -> None:
        self._program = Program([path], "icpx (status {status})")
        try:
            banner = "".join(self._program.ask("--version"))
            if not (said := re.search(r"(?s)Compiler ([\d.]+) \((.+?)\).*InstalledDir: ([^\n]+)", banner)):
                raise Unavailable(State.BROKEN, f"{path} reports an unrecognised version, {banner.strip()!r}", _FIX)
            # The program is only a front for the compiler's parts, and much of SYCL lies in its headers.
            self._parts = Path(said[3])
            self._prefix = self._parts.parent.parent
            self._identity = Identity(self._program.surveyor(toolchain, self._probe))
        except (Failure, OSError) as error:
            raise Unavailable(State.BROKEN, f"{path} does not work: {error}", _FIX) from None
        info = CompilerInfo("icpx", said[1], said[2], str(path.resolve()), file_sha256(path), system_headers=True)
        self.info = self._identity.of(info)
        self._modules = ModuleCache(self.info)

    def to_spirv(self, unit: Unit) -> bytes:
        options = [option for option in unit.options if not option.startswith(("-cl-", "-ze-"))]
        options += ["-O0"] * any(option in ("-cl-opt-disable", "-ze-opt-disable") for option in unit.options)
        name = sha256_of(options, included_digest(unit.dialect, unit.text, options))

        def build() -> bytes:
            return self._identity.undisturbed(lambda: self._compile(unit.text, options))

        return self._modules.obtain(name, replace(unit, options=tuple(options)), build, wait=True)

    def _compile(self, text: str, options: list[str]) -> bytes:
        with scratch() as folder:
            arguments = [*_OPTIONS, *options, *self._files(folder, text), f"{self._saving_option}={folder}"]
            try:
                self._program.run(*arguments, environment={"TMPDIR": str(folder)})
            except Failure as failure:
                raise Failure(failure.kind, failure.detail.replace(f"{folder}/", "")) from None
            require_room(folder)
            modules = [module for file in folder.glob("*.spv") if spirv.entries(module := file.read_bytes())]
        if not modules:
            advice = "a functor or a lambda is a kernel only if some function passes it to parallel_for"
            raise Failure(Kind.COMPILE, f"icpx found no kernel in the source; {advice}")
        if len(modules) > 1:
            advice = "put ESIMD kernels in a separate source, and do not set -fsycl-device-code-split"
            raise Failure(Kind.COMPILE, f"icpx split the source into {len(modules)} modules; {advice}")
        return modules[0]

    @cached_property
    def _saving_option(self) -> str:
        return (
            "-save-offload-code"
            if "-save-offload-code" in self._program.ask("--help")[0]
            else "-fsycl-dump-device-code"
        )

    def _files(self, folder: Path, text: str) -> list[str | Path]:
        (source := folder / "kernel.cpp").write_bytes(source_bytes(text))
        # Conversions of bfloat16 are otherwise left for SYCL's own runtime to link.
        return [source, *self._prefix.glob("lib/libsycl-fallback-bfloat16.o"), "-o", folder / "host.o"]

    def _probe(self) -> Parts:
        """Builds a source with no kernel, and notes all that took part."""
        from lanewise.support import elf  # only now: most SYCL devices have no icpx, and pyelftools is slow to import

        with scratch() as folder:
            arguments, environment = [*_OPTIONS, *self._files(folder, "")], {"TMPDIR": str(folder)}
            planned = "".join(self._program.ask(*arguments, "-###", environment=environment))
            trace = self._program.trace(*arguments, "-v", environment=environment, home=self._parts)
        commands = cpp_driver.commands(planned)
        parts = [file for name in _PARTS if (file := self._parts / name).exists()]
        parts += [Path(command[0]) for command in commands if command[0]]
        fronts = [each.resolve() for each in trace.programs if each.parent.resolve() != self._parts.resolve()]
        folders = cpp_driver.include_folders(trace.stdout + trace.stderr)
        return Parts(
            files=[
                *parts,
                *trace.files(lambda each: each.name == "icpx"),
                *cpp_driver.named_files(planned, commands),
                *self._prefix.glob("lib/libsycl-*.bc"),  # some are read only for a kernel that needs them
            ],
            # The headers of the system's own C++ library are the machine's.
            folders=[each for each in folders if not any(map(each.resolve().is_relative_to, SYSTEM_FOLDERS))],
            words=[word for word in cpp_driver.options(commands) if not word.startswith("-fsycl-unique-prefix")],
            prefixes=_VARIABLES,
            local_files=[Path(__file__)],
            searched=[self._parts, self._program.path.parent],
            complete=fronts == [self._program.path.resolve()] and all(map(elf.is_dynamic_program, [*fronts, *parts])),
        )
