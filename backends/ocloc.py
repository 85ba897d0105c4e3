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
from lanewise.backends.icpx import Icpx
from lanewise.backends.opencl import option_string, spirv_option_string
from lanewise.backends.program import Program
from lanewise.backends.rtc import compile_failure
from lanewise.backends.variables import steered
from lanewise.build import spirv
from lanewise.build.cache import file_sha256, files_sha256
from lanewise.capabilities import CompilerInfo
from lanewise.errors import Failure, Kind, State, Unavailable
from lanewise.runtime.interface import Listing, Unit

_FIX = "install Intel's ocloc (intel-ocloc, or Debian 12's intel-opencl-icd), or name its prefix with --toolchain"
_DEVICES = {"pvc": "pvc", "dg2": "dg2-g10"}
# What the chips have and an old release does not. A release offers an extension by defining its macro.
_LATER_FEATURES = {
    "dpas_tf32": "cl_intel_subgroup_matrix_multiply_accumulate_tf32",
    "shared_block_io": "cl_intel_subgroup_local_block_io",
}
_OFFERS = "".join(
    f"#ifdef {macro}\nkernel void offers_{feature}() {{}}\n#endif\n" for feature, macro in _LATER_FEATURES.items()
)
_PROBE = Unit("opencl", "pvc", f"{_OFFERS}kernel void k() {{}}", ("k",), ())
_ELF = b"\x7fELF"
_LIBRARY_FOLDERS = ("local/lib", "lib/x86_64-linux-gnu", "lib64", "lib")
_COMPILER_PARTS = ("libocloc", "libigc", "libigdfcl", "libopencl-clang")


class Ocloc:
    def __init__(self, toolchain: Path | None) -> None:
        self._icpx = Icpx.find(toolchain)
        found: Path | str | None = libraries.compiler_in(toolchain, "ocloc") if toolchain else None
        on_path_too = not toolchain or libraries.compiler_in(toolchain, "icpx")
        if not (found := found or (shutil.which("ocloc") if on_path_too else None)):
            where = " or ".join([f"under {toolchain}"] * bool(toolchain) + ["on PATH"] * bool(on_path_too))
            raise Unavailable(State.NOT_INSTALLED, f"there is no ocloc {where}", _FIX)
        self._path = Path(found).resolve()
        self._program = Program(self._path)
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
            log = self._compile(folder, _PROBE, environment={"LD_DEBUG": "libs"})
            probed = _output(folder)
        loaded = {Path(path).resolve() for path in re.findall(r"calling init: (/.+)", log)}
        support = files_sha256([*(path for path in loaded if path.name.startswith(_COMPILER_PARTS)), Path(__file__)])
        lacks = tuple(feature for feature in _LATER_FEATURES if f"offers_{feature}".encode() not in probed)
        if self._icpx and self._predates(self._icpx):
            lacks += ("sycl_machine_code",)
        own = CompilerInfo(
            "ocloc", self._version, self._build, str(self._path), file_sha256(self._path), support, lacks=lacks
        )
        own = steered(own, "IGC_")
        return own.behind(self._icpx.info) if self._icpx else own

    def compile(self, unit: Unit) -> bytes:
        """Machine code; or for SYCL C++ and SPIR-V, the SPIR-V's length, the SPIR-V, and then any machine code."""
        if unit.dialect == "opencl":
            return self._machine_code(unit)
        icpx = self._icpx if unit.dialect == "sycl" else None
        module = icpx.to_spirv(unit) if icpx else spirv.module_of(unit)
        held = spirv.entries(module)
        try:
            for name in unit.entries:
                spirv.entry_called(name, held)
        except Failure as failure:
            raise Failure(Kind.COMPILE, failure.detail) from None
        too_new = icpx and self._predates(icpx)
        # No release yet claims the instructions with offsets: 26.27 has never heard of them, and crashes.
        unclaimed = icpx and any("Offset" in instruction for entry in held for instruction in entry.instructions)
        machine_code = (
            b"" if too_new or unclaimed else self._machine_code(spirv.holding(module, unit) if icpx else unit)
        )
        return len(module).to_bytes(8) + module + machine_code

    def disassemble(self, binary: bytes) -> Listing:
        """A SPIR-V instruction comes with the sub-group size that its kernel requires: `OpControlBarrier (16)`."""
        if binary.startswith(_ELF):
            return self._disassemble(binary)
        end = 8 + int.from_bytes(binary[:8])
        known = self._disassemble(binary[end:]) if binary[end:] else {}
        for entry in spirv.entries(binary[8:end]):
            sized = {f"{instruction} ({entry.sub_group_size or 'any'})" for instruction in entry.instructions}
            known[entry.symbol] = known.get(entry.symbol, frozenset()) | sized
        return known

    def _predates(self, icpx: Icpx) -> bool:
        """A release cannot be held to SPIR-V from a later year than its own, whose extensions it may never have met."""
        return int(icpx.info.version.partition(".")[0]) > 2000 + self._year

    def _machine_code(self, unit: Unit) -> bytes:
        binary = self._module(unit)
        # An old release can disassemble only its old format, which names no symbols but shows whether there are any.
        with_symbols = self._module(unit, "--format", "zebin") if b"Intel_Symbol_Table" in binary else binary
        if missing := intel_isa.undefined_symbols(with_symbols):
            raise Failure(Kind.COMPILE, f"ocloc reported success, but left {', '.join(missing)} undefined")
        return binary

    def _disassemble(self, binary: bytes) -> Listing:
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
            listing = intel_isa.read_dump(folder / "dump")
        if not listing:  # its exit code proves nothing, so a build that cannot be read has not passed
            raise Failure(Kind.ERROR, f"ocloc cannot disassemble; is its libiga64 installed?\n{log}")
        return listing

    def _module(self, unit: Unit, *more: str) -> bytes:
        with _scratch() as folder:
            self._compile(folder, unit, *more)
            return _output(folder)

    def _compile(self, folder: Path, unit: Unit, *more: str, environment: Mapping[str, str] = {}) -> str:
        if unit.dialect == "spirv":
            (file := folder / "kernel.spv").write_bytes(spirv.module_of(unit))
            options, more = spirv_option_string(unit.options), (*more, "-spirv_input")
        else:
            (file := folder / "kernel.cl").write_text(unit.text, encoding="utf-8")
            # As OpenCL C 3.0, the header of an old release does not compile for a GPU without images.
            options = option_string(unit.options, standard="2.0" if unit.arch == "pvc" and self._year < 24 else "3.0")
        source = ["-file", str(file), "-device", _DEVICES[unit.arch], *["-options", options] * bool(options)]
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
        self._program.require_undisturbed(done.returncode, log)
        if done.returncode:
            raise compile_failure(f"ocloc (status {done.returncode})", log)
        return log

    @contextmanager
    def _or_broken(self) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError) as error:
            raise Unavailable(State.BROKEN, f"{self._path} does not work: {error}", _FIX) from None


def _output(folder: Path) -> bytes:
    for module in (folder / "module.bin", folder / "module"):
        if module.exists():
            return module.read_bytes()
    raise Failure(Kind.COMPILE, "ocloc reported success, but wrote no binary")


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="lanewise-") as folder:
        yield Path(folder)
