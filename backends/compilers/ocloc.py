"""ocloc, Intel's offline GPU compiler. It exits 0 on a builtin that it does not know, so its output is read."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lanewise.backends import libraries, opencl
from lanewise.backends.compilers.icpx import Icpx
from lanewise.backends.compilers.identity import Identity, Parts
from lanewise.backends.compilers.program import Program, scratch
from lanewise.backends.formats import intel_isa
from lanewise.backends.opencl import option_string, spirv_option_string
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.kernel import source_bytes
from lanewise.model.stages import Listing, StageOptions, Unit
from lanewise.support import elf, spirv
from lanewise.support.entries import require_entry
from lanewise.support.exhaustion import require_room
from lanewise.support.hashes import file_sha256

_FIX = "install Intel's ocloc (intel-ocloc, or Debian 12's intel-opencl-icd), or set --toolchain to its folder"
_DEVICES = {"pvc": "pvc", "dg2": "dg2-g10"}
_LATER_CHIPS = ("bmg", "lnl", "ptl")  # which an old release does not know
# What the chips have and an old release does not. A release offers an extension by defining its macro.
_LATER_FEATURES = {
    "dpas_tf32": "cl_intel_subgroup_matrix_multiply_accumulate_tf32",
    "shared_block_io": "cl_intel_subgroup_local_block_io",
    "2d_block_io": "cl_intel_subgroup_2d_block_io",  # its builtins; joint_matrix's `block_2d` needs only SPIR-V
}
_OFFERS = "".join(
    f"#ifdef {macro}\nkernel void offers_{feature}() {{}}\n#endif\n" for feature, macro in _LATER_FEATURES.items()
)
_PROBE = Unit("opencl", "pvc", f"{_OFFERS}kernel void k() {{}}", ("k",), ())
_LIBRARY_FOLDERS = ("local/lib", "lib/x86_64-linux-gnu", "lib64", "lib")
_LOADER = "ld-linux-x86-64.so.2"
_DEBUG_KEYS = "NEOReadDebugKeys"  # under which it heeds hundreds of variables that have no prefix
_COMPILER_PARTS = ("libocloc", "libigc", "libigdfcl", "libopencl-clang")


class Ocloc:
    """The stage that builds machine code for an Intel GPU with none at hand."""

    def __init__(self, options: StageOptions) -> None:
        toolchain = options.toolchain
        self._icpx = Icpx.find(toolchain)
        found: Path | str | None = libraries.compiler_in(toolchain, "ocloc") if toolchain else None
        on_path_too = not toolchain or libraries.compiler_in(toolchain, "icpx")
        if not (found := found or (shutil.which("ocloc") if on_path_too else None)):
            where = " or ".join([f"under {toolchain}"] * bool(toolchain) + ["on PATH"] * bool(on_path_too))
            raise Unavailable(State.NOT_INSTALLED, f"there is no ocloc {where}", _FIX)
        self._path = Path(found).resolve()
        # An unpacked release must use its own libraries, and not those of one that is installed.
        homes = [self._path.parent.parent / name for name in _LIBRARY_FOLDERS]
        self._own = [home for home in homes if any(any(home.glob(f"{part}.so*")) for part in _COMPILER_PARTS)]
        self._program = Program([*self._own_loader(), self._path], "ocloc (status {status})")
        self._program.path = self._path
        with self._or_broken(), scratch() as folder:
            log = self._program.run("query", "OCL_DRIVER_VERSION", cwd=folder, environment=self._environment())
            answer = folder / "OCL_DRIVER_VERSION"
            self._build = (answer.read_text() if answer.exists() else log).strip("\0\n ")
        if not (version := re.match(r"(\d+)(\.\d+)+", self._build)):
            raise Unavailable(State.BROKEN, f"{self._path} reports an unrecognised version, {self._build!r}", _FIX)
        self._version, self._year = version[0], int(version[1])
        own = toolchain if toolchain and self._path.is_relative_to(toolchain) else None
        with self._or_broken():
            self._identity = Identity(self._program.surveyor(own, self._probe))
            self._archs = (*_DEVICES, *filter(self._knows, _LATER_CHIPS))

    def describe(self) -> CompilerInfo:
        lacks = tuple(feature for feature in _LATER_FEATURES if f"offers_{feature}".encode() not in self._probed)
        if self._icpx and self._predates(self._icpx):
            lacks += ("sycl_machine_code",)
        path, sha256 = str(self._path), file_sha256(self._path)
        own = CompilerInfo(
            "ocloc", self._version, self._build, path, sha256, archs=self._archs, lacks=lacks, system_headers=True
        )
        own = self._identity.of(own)
        return own.behind(self._icpx.info) if self._icpx else own

    def compile(self, unit: Unit) -> bytes:
        """Machine code; or for SYCL C++ and SPIR-V, the SPIR-V's length, the SPIR-V, and then any machine code."""
        if unit.dialect == "opencl":
            kernels = elf.intel_kernels(binary := self._machine_code(unit))
            for name in unit.entries:
                require_entry(name, kernels)
            return binary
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
        if binary.startswith(elf.MAGIC):
            return self._disassemble(binary)
        end = 8 + int.from_bytes(binary[:8])
        known = self._disassemble(binary[end:]) if binary[end:] else {}
        for entry in spirv.entries(binary[8:end]):
            sized = {f"{instruction} ({entry.sub_group_size or 'any'})" for instruction in entry.instructions}
            known[entry.symbol] = known.get(entry.symbol, frozenset()) | sized
        return known

    def _own_loader(self) -> list[Path]:
        """A release that is unpacked with a C library of its own runs only under that library's loader."""
        loaders = [loader for home in self._own if (loader := (home / _LOADER).resolve()).is_file()]
        foreign = [loader for loader in loaders if loader != Path("/lib64", _LOADER).resolve()]
        return foreign[:1] if elf.is_dynamic_program(self._path) else []

    def _knows(self, chip: str) -> bool:
        try:
            self._program.ask("ids", chip, environment=self._environment())
        except Failure:
            return False
        return True

    def _probe(self) -> Parts:
        """The program is only a front. The compiler is in libraries that it opens, so the loader is asked which."""
        with scratch() as folder:
            trace = self._program.trace(*self._arguments(folder, _PROBE), environment=self._environment())
            self._probed = _output(folder)
        alone = [each.resolve() for each in trace.programs] == [self._path] and elf.is_dynamic_program(self._path)
        return Parts(
            trace.files(lambda program: program.name.startswith("ocloc")),
            prefixes=("IGC_", _DEBUG_KEYS),
            local_files=[Path(__file__), Path(opencl.__file__)],
            searched=self._own,
            complete=alone and _DEBUG_KEYS not in os.environ,
        )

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
        with scratch() as folder:
            (folder / "module.bin").write_bytes(binary)
            # ocloc opens its disassembler by a name that Debian gives only to the development package.
            if found := [file for home in self._own for file in sorted(home.glob("libiga64.so.*"))]:
                (folder / "libiga64.so").symlink_to(found[0])
            try:
                arguments = ["-file", "module.bin", "-dump", "dump"]
                log = self._program.run("disasm", *arguments, cwd=folder, environment=self._environment(folder))
            except Failure as failure:
                log = failure.detail
            require_room(folder)  # it does not check its writes
            listing = intel_isa.read_dump(folder / "dump")
        if not listing:  # its exit code proves nothing, so a build that cannot be read has not passed
            raise Failure(Kind.ERROR, f"ocloc cannot disassemble; check that its libiga64 is installed\n{log}")
        return listing

    def _module(self, unit: Unit, *more: str) -> bytes:
        def build() -> bytes:
            with scratch() as folder:
                self._program.run(*self._arguments(folder, unit, *more), environment=self._environment())
                return _output(folder)

        return self._identity.undisturbed(build)

    def _arguments(self, folder: Path, unit: Unit, *more: str) -> list[str]:
        if unit.dialect == "spirv":
            (file := folder / "kernel.spv").write_bytes(spirv.module_of(unit))
            options, more = spirv_option_string(unit.options), (*more, "-spirv_input")
        else:
            (file := folder / "kernel.cl").write_bytes(source_bytes(unit.text))
            # As OpenCL C 3.0, the header of an old release does not compile for a GPU without images.
            options = option_string(unit.options, standard="2.0" if unit.arch == "pvc" and self._year < 24 else "3.0")
        device = _DEVICES.get(unit.arch, unit.arch)
        source = ["-file", str(file), "-device", device, *["-options", options] * bool(options)]
        output = ["-out_dir", str(folder), "-output", "module", "-output_no_suffix"]
        return ["compile", *source, *output, *more]

    def _environment(self, *more: Path) -> dict[str, str]:
        search = [*map(str, (*self._own, *more)), os.environ.get("LD_LIBRARY_PATH")]
        return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, search))}

    @contextmanager
    def _or_broken(self) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError) as error:
            raise Unavailable(State.BROKEN, f"{self._path} does not work: {error}", _FIX) from None


def _output(folder: Path) -> bytes:
    require_room(folder)  # it does not check its writes
    for module in (folder / "module.bin", folder / "module"):
        if module.exists():
            elf.require_whole(binary := module.read_bytes(), "ocloc")
            return binary
    raise Failure(Kind.COMPILE, "ocloc reported success, but wrote no binary")
