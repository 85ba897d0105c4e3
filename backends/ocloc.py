"""ocloc, Intel's offline GPU compiler. It exits 0 on a builtin that it does not know, so its output is read."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from lanewise.backends import intel_isa, libraries
from lanewise.backends.opencl import option_string
from lanewise.backends.rtc import compile_failure
from lanewise.build.cache import file_sha256, files_sha256
from lanewise.capabilities import CompilerInfo
from lanewise.errors import Failure, Kind, State, Unavailable
from lanewise.runtime.interface import Listing, Unit

_FIX = "install Intel's ocloc (intel-ocloc, or Debian 12's intel-opencl-icd), or name its prefix with --toolchain"
_DEVICES = {"pvc": "pvc", "dg2": "dg2-g10"}
_EMPTY = Unit("opencl", "dg2", "kernel void k() {}", ("k",), ())
_LIBRARY_FOLDERS = ("local/lib", "lib/x86_64-linux-gnu", "lib64", "lib")
_COMPILER_PARTS = ("libocloc", "libigc", "libigdfcl", "libopencl-clang")


class Ocloc:
    def __init__(self, toolchain: Path | None) -> None:
        found = libraries.compiler_in(toolchain, "ocloc") if toolchain else shutil.which("ocloc")
        if not found:
            where = f"under {toolchain}" if toolchain else "on PATH"
            raise Unavailable(State.NOT_INSTALLED, f"there is no ocloc {where}", _FIX)
        self._path = Path(found).resolve()
        # An unpacked release must use its own libraries, and not those of one that is installed.
        homes = [self._path.parent.parent / name for name in _LIBRARY_FOLDERS]
        self._own = [home for home in homes if any(any(home.glob(f"{part}.so*")) for part in _COMPILER_PARTS)]
        with _scratch() as folder, self._or_broken():
            log = self._run(folder, "query", "OCL_DRIVER_VERSION")
            answer = folder / "OCL_DRIVER_VERSION"
            self._build = (answer.read_text() if answer.exists() else log).strip("\0\n ")
        if not (version := re.match(r"(\d+)(\.\d+)+", self._build)):
            raise Unavailable(State.BROKEN, f"{self._path} gives its version as {self._build!r}", _FIX)
        self._version, self._year = version[0], int(version[1])

    def describe(self) -> CompilerInfo:
        # The program is only a front. The compiler is in libraries that it opens, so the loader is asked which.
        with _scratch() as folder, self._or_broken():
            log = self._compile(folder, _EMPTY, environment={"LD_DEBUG": "libs"})
        loaded = {Path(path).resolve() for path in re.findall(r"calling init: (/.+)", log)}
        support = files_sha256([*(path for path in loaded if path.name.startswith(_COMPILER_PARTS)), Path(__file__)])
        return CompilerInfo("ocloc", self._version, self._build, str(self._path), file_sha256(self._path), support)

    def compile(self, unit: Unit) -> bytes:
        binary = self._module(unit)
        # An old release can disassemble only its old format, which names no symbols but shows whether there are any.
        with_symbols = self._module(unit, "--format", "zebin") if b"Intel_Symbol_Table" in binary else binary
        if missing := intel_isa.undefined_symbols(with_symbols):
            raise Failure(Kind.COMPILE, f"ocloc reported success, but left {', '.join(missing)} undefined")
        return binary

    def disassemble(self, binary: bytes) -> Listing | str:
        with _scratch() as folder:
            (folder / "module.bin").write_bytes(binary)
            # ocloc opens its disassembler by a name that Debian gives only to the development package.
            if found := [file for home in self._own for file in sorted(home.glob("libiga64.so.*"))]:
                (folder / "libiga64.so").symlink_to(found[0])
            try:
                arguments = ["-file", "module.bin", "-dump", "dump"]
                log = self._run(folder, "disasm", *arguments, environment={"LD_LIBRARY_PATH": str(folder)})
            except Failure as failure:
                log = failure.detail
            return intel_isa.read_dump(folder / "dump") or f"ocloc cannot disassemble: {' '.join(log.split())}"

    def _module(self, unit: Unit, *more: str) -> bytes:
        with _scratch() as folder:
            self._compile(folder, unit, *more)
            for module in (folder / "module.bin", folder / "module"):
                if module.exists():
                    return module.read_bytes()
        raise Failure(Kind.COMPILE, "ocloc reported success, but wrote no binary")

    def _compile(self, folder: Path, unit: Unit, *more: str, environment: Mapping[str, str] = {}) -> str:
        (folder / "kernel.cl").write_text(unit.text, encoding="utf-8")
        # As OpenCL C 3.0, the header of an old release does not compile for a GPU without images.
        options = option_string(unit.options, standard="2.0" if unit.arch == "pvc" and self._year < 24 else "3.0")
        source = ["-file", str(folder / "kernel.cl"), "-device", _DEVICES[unit.arch], "-options", options]
        output = ["-out_dir", str(folder), "-output", "module", "-output_no_suffix"]
        return self._run(Path.cwd(), "compile", *source, *output, *more, environment=environment)  # for a relative -I

    def _run(self, folder: Path, *arguments: str, environment: Mapping[str, str] = {}) -> str:
        search = [*map(str, self._own), environment.get("LD_LIBRARY_PATH"), os.environ.get("LD_LIBRARY_PATH")]
        done = subprocess.run(
            [self._path, *arguments],
            cwd=folder,
            env={**os.environ, **environment, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, search))},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        log = done.stdout.decode(errors="replace")
        if done.returncode:
            raise compile_failure(f"ocloc (status {done.returncode})", log)
        return log

    @contextmanager
    def _or_broken(self) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError) as error:
            raise Unavailable(State.BROKEN, f"{self._path} does not work: {error}", _FIX) from None


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="lanewise-") as folder:
        yield Path(folder)
