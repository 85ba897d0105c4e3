"""icpx, Intel's SYCL compiler, as far as the SPIR-V that it would embed in a program."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.program import Program
from lanewise.backends.rtc import compile_failure
from lanewise.backends.variables import steered
from lanewise.build import spirv
from lanewise.build.cache import Cache, file_sha256, files_sha256
from lanewise.build.includes import included_digest, left_alone
from lanewise.capabilities import CompilerInfo
from lanewise.errors import Failure, Kind, State, Unavailable
from lanewise.runtime.interface import Unit

_FIX = "reinstall oneAPI's DPC++ compiler, or take icpx off PATH to skip what is written in SYCL C++"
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
    @classmethod
    def find(cls, toolchain: Path | None) -> "Icpx | None":
        """The toolchain's, or else the one on PATH."""
        found = (toolchain and libraries.compiler_in(toolchain, "icpx")) or shutil.which("icpx")
        return cls(Path(found).absolute()) if found else None

    def __init__(self, path: Path) -> None:
        self._path = path
        self._program = Program(path)
        try:
            banner = self._run("--version")
        except (Failure, OSError) as error:
            raise Unavailable(State.BROKEN, f"{path} does not work: {error}", _FIX) from None
        if not (said := re.search(r"(?s)Compiler ([\d.]+) \((.+?)\).*InstalledDir: ([^\n]+)", banner)):
            raise Unavailable(State.BROKEN, f"{path} gives its version as {banner.strip()!r}", _FIX)
        # The program is only a front for the compiler's parts, and much of SYCL lies in its headers.
        parts = Path(said[3])
        self._prefix = parts.parent.parent
        configuration = Path(os.environ.get("ICPXCFG") or path.with_suffix(".cfg"))
        files = [file for file in (*(parts / name for name in _PARTS), configuration) if file.exists()]
        support = hashlib.sha256(files_sha256([*files, Path(__file__)]).encode())
        for header in sorted(self._prefix.glob("include/sycl/**/*.*")):
            support.update(header.read_bytes())
        info = CompilerInfo("icpx", said[1], said[2], str(path.resolve()), file_sha256(path), support.hexdigest())
        self.info = steered(info, *_VARIABLES)
        self._cache = Cache("modules")

    def to_spirv(self, unit: Unit) -> bytes:
        options = [option for option in unit.options if not option.startswith(("-cl-", "-ze-"))]
        options += ["-O0"] * any(option in ("-cl-opt-disable", "-ze-opt-disable") for option in unit.options)
        key = (
            self.info.sha256,
            self.info.support_sha256,
            unit.text,
            options,
            included_digest(unit.dialect, unit.text, options),
        )
        name = hashlib.sha256(repr(key).encode()).hexdigest()
        with self._cache.making(name, wait=True):
            if (module := self._cache.get(name)) is None:
                with left_alone(unit.dialect, unit.text, options):
                    module = self._compile(unit.text, options)
                self._cache.put(name, module)
        return module

    def _compile(self, text: str, options: list[str]) -> bytes:
        with tempfile.TemporaryDirectory(prefix="lanewise-") as scratch:
            source = Path(scratch, "kernel.cpp")
            source.write_text(text, encoding="utf-8")
            # Conversions of bfloat16 are otherwise left for SYCL's own runtime to link.
            inputs = [source, *self._prefix.glob("lib/libsycl-fallback-bfloat16.o")]
            outputs = [f"{self._saving_option}={scratch}", "-o", f"{scratch}/host.o"]
            self._run(*_OPTIONS, *options, *inputs, *outputs, scratch=scratch)
            modules = [module for file in Path(scratch).glob("*.spv") if spirv.entries(module := file.read_bytes())]
        if not modules:
            advice = "a functor or a lambda becomes one where some function passes it to parallel_for"
            raise Failure(Kind.COMPILE, f"icpx found no kernel in the source; {advice}")
        if len(modules) > 1:
            advice = "give ESIMD kernels a source of their own, and leave -fsycl-device-code-split alone"
            raise Failure(Kind.COMPILE, f"icpx split the source into {len(modules)} modules; {advice}")
        return modules[0]

    @cached_property
    def _saving_option(self) -> str:
        return "-save-offload-code" if "-save-offload-code" in self._run("--help") else "-fsycl-dump-device-code"

    def _run(self, *arguments: str | Path, scratch: str | None = None) -> str:
        environment = os.environ | ({"TMPDIR": scratch} if scratch else {})
        done = subprocess.run(
            [self._path, *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        log = done.stdout.decode(errors="replace")
        self._program.require_undisturbed(done.returncode, log)
        if done.returncode:
            raise compile_failure(f"icpx (status {done.returncode})", log.replace(f"{scratch}/", ""))
        return log
