"""Builds CUDA and HIP source for the CPU, with the host's C++ compiler and the headers in host_include/."""

import os
import platform
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

from lanewise.backends.compilers import cpp_driver, host_code, kernel_declarations
from lanewise.backends.compilers.host_dynamic_shared import with_arrays_marked
from lanewise.backends.compilers.identity import Identity, Parts, is_general_library
from lanewise.backends.compilers.program import Program, find_program, scratch
from lanewise.backends.targets import host as host_targets
from lanewise.model import names
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.kernel import source_bytes
from lanewise.model.stages import StageOptions, Unit
from lanewise.support import elf, symbols
from lanewise.support.entries import no_such_kernel
from lanewise.support.hashes import file_sha256

_HEADERS = Path(__file__).resolve().parent.with_name("host_include")
_FIX = "install g++ or clang++, or set CXX to a C++17 compiler"
_OPTIONS = "-std=c++17 -O1 -shared -fPIC -w -ffp-contract=off -fno-strict-aliasing -fsigned-char -fvisibility=hidden"
# Its plain form becomes a pointer, which also works in an unnamed namespace. host_dynamic_shared.py has all others.
_DYNAMIC_SHARED = re.compile(
    r"extern\s+__shared__\s+(?:(?:__align__|alignas)\(\d+\)\s*)?([^;\[]+?)\s*\b(\w+)\s*\[\s*\]\s*;"
)
_TLS_DIALECTS = {"x86_64": "gnu", "aarch64": "trad"}
_PRELUDE = ("-I", str(_HEADERS), "-include", "lanewise_host.h")
# gcc's banner starts with the name by which it was called.
_PROGRAM_NAME = re.compile(r"^\S+ (?=\()")
_ERROR_IN_TEXT = re.compile(r"(?m)^(?!exports:|.*/host_include/).*:\d+:\d+: (?:fatal )?error")


def find_compiler(toolchain: Path | None) -> Program:
    """The toolchain's, or else the one that CXX names, or else the system's. Raises Unavailable."""
    named = [] if toolchain else shlex.split(os.environ.get("CXX", ""))
    candidates = named[:1] or ["c++", "g++", "clang++"]
    if toolchain:
        candidates = [str(toolchain / "bin" / name) for name in candidates]
    if not (found := next(filter(None, map(shutil.which, candidates)), None)):
        fix = (
            "for a host device, --toolchain must be the folder in which a C++ compiler is installed"
            if toolchain
            else _FIX
        )
        raise Unavailable(State.NOT_INSTALLED, f"found no C++ compiler (tried {', '.join(candidates)})", fix)
    return Program([found, *named[1:]], Path(found).name)


class HostCompiler:
    """The stage that turns kernels into a shared library for the CPU."""

    own_options: tuple[str, ...] = ()  # a kernel's come after them, and so can turn them off

    def __init__(self, options: StageOptions) -> None:
        toolchain = options.toolchain
        self._program = find_compiler(toolchain)
        try:
            self._banner = _PROGRAM_NAME.sub("", self._program.ask("--version")[0].partition("\n")[0])
            self._identity = Identity(self._program.surveyor(toolchain, self._probe))
        except (Failure, OSError) as error:
            cause = error.detail if isinstance(error, Failure) else error
            raise Unavailable(State.BROKEN, f"the C++ compiler does not work: {cause}", _FIX) from None

    def describe(self) -> CompilerInfo:
        version, path = re.search(r"\d+\.\d+\.\d+", self._banner), self._program.path.resolve()
        name, number = "clang" if "clang" in self._banner else "gcc", version[0] if version else "0"
        return self._identity.of(
            CompilerInfo(name, number, self._banner, str(path), file_sha256(path), system_headers=True)
        )

    def compile(self, unit: Unit) -> bytes:
        return self._identity.undisturbed(lambda: with_arrays_marked(self._compile(unit)))

    def disassemble(self, binary: bytes) -> str:
        return "the host devices imitate every instruction"

    @property
    def _tls_options(self) -> list[str]:
        """So that __shared__ variables go through the scheduler's __tls_get_addr. clang's do on x86-64 anyway."""
        dialect = None if "clang" in self._banner else _TLS_DIALECTS.get(platform.machine())
        return [f"-mtls-dialect={dialect}"] if dialect else []

    def _compile(self, unit: Unit) -> bytes:
        text = '#line 1 "kernel"\n' + _DYNAMIC_SHARED.sub(_as_pointer, host_code.without_launches(unit.text))
        exported = (names.alias(entry) if names.alias(entry) in text else entry for entry in unit.entries)
        exports = "".join(f"LANEWISE_EXPORT({symbol})\n" for symbol in exported)
        options = [
            *_OPTIONS.split(),
            f"-DLANEWISE_LANES={unit.arch}",
            f"-DLANEWISE_HIP={int(unit.dialect == 'hip')}",
            *self._tls_options,
            *self.own_options,
            *host_targets.accepted_options(unit.options),
            *_PRELUDE,
            *host_code.options_for(unit.text),
            *("-xc++", "-"),
        ]
        with scratch() as folder:
            whole = source_bytes(f'{text}\n\n#line 1 "exports"\n{exports}')
            try:
                self._program.run(*options, "-o", folder / "module.so", text=whole)
            except Failure as failure:
                if "exports:" in failure.detail and not _ERROR_IN_TEXT.search(failure.detail.partition("\n")[2]):
                    self._require_kernel(unit, text, options, folder)
                    if len(unit.entries) == 1:  # it is declared, but overloaded, a template or in a namespace
                        kernels = symbols.declared_in(self._expanded(text, options, folder), only_templates=False)
                        raise no_such_kernel(unit.entries[0], kernels, log=failure.detail) from None
                raise
            elf.require_whole(module := (folder / "module.so").read_bytes(), self._program.path.name)
            self._require_kernel(unit, text, options, folder)
        return module

    def _require_kernel(self, unit: Unit, text: str, options: list[str], folder: Path) -> None:
        """To a C++ compiler a kernel is a function like any other, so only the preprocessed text can tell."""
        own = self._expanded(text, options, folder)
        if own and "#define __global__" not in own:  # as a source for both CPUs and GPUs may
            kernel_declarations.require_kernels(unit.entries, own)

    def _expanded(self, text: str, options: list[str], folder: Path) -> str:
        output = folder / "expanded.ii"
        self._program.run(*options, "-E", "-dD", "-o", output, text=source_bytes(f"#undef __global__\n{text}\n"))
        return output.read_text(encoding="utf-8", errors="replace").partition("#undef __global__")[2]

    def _probe(self) -> Parts:
        """Builds a small module as any other is built, and notes all that took part."""
        program, options = self._program, [*_OPTIONS.split(), "-xc++", "-"]
        with scratch() as folder:
            build = [*options, "-o", str(folder / "probe.so")]
            planned = program.ask(*build, "-###")[1]
            trace = program.trace(*build, "-v", "-Wl,-t", text="int probe;\n")
        headers = program.ask(*options, *_PRELUDE, "-DLANEWISE_LANES=32", "-DLANEWISE_HIP=0", "-M", text="\n")[0]
        commands = cpp_driver.commands(planned)
        started = [program.path, *(find_program(command[0]) for command in commands if command[0])]
        if any(each.name == "collect2" for each in started):  # which starts the linker
            started.append(find_program(program.ask("-print-prog-name=ld")[0].strip()))
        drivers = [find_program(name) for name in re.findall(r"(?m)^COLLECT_GCC=(.+)", planned)]
        known = {each.resolve() for each in (*started, *drivers)}
        # A script, or a program that only starts another, shows as a process too many or too few.
        as_planned = Counter(each.resolve() for each in trace.programs) == Counter(each.resolve() for each in started)
        linked = cpp_driver.existing(trace.stdout.splitlines())
        runtimes = list(filter(is_general_library, linked))  # a module runs with this process's, whichever it saw
        return Parts(
            files=[
                *(each for each in (*started, *drivers) if each.is_file()),
                *trace.files(lambda each: each.resolve() in known or "clang" in each.resolve().name),
                *cpp_driver.named_files(planned, commands),
                *cpp_driver.dependencies(headers),
                *(file for file in linked if file not in runtimes),
            ],
            folders=[_HEADERS, *cpp_driver.include_folders(trace.stderr)],
            words=[*re.findall(r"(?m)^.*(?:gcc|clang) version .*", planned), *cpp_driver.options(commands)],
            prefixes=("CCC_OVERRIDE_OPTIONS",),
            local_files=[
                *runtimes,
                *map(Path, (__file__, kernel_declarations.__file__, host_code.__file__, host_targets.__file__)),
            ],
            local_words=[os.environ.get("LD_RUN_PATH", "")],
            searched=[*cpp_driver.search_folders(planned), *(each.parent for each in started)],
            complete=as_planned
            and all(map(elf.is_dynamic_program, known))
            and all(each.resolve() == program.path.resolve() for each in drivers),
        )


def _as_pointer(declaration: re.Match[str]) -> str:
    """On as many lines as before, so that errors keep their numbers."""
    type, name = " ".join(declaration[1].split()), declaration[2]
    line_breaks = "\n" * declaration[0].count("\n")
    return f"{type}* const {name} = reinterpret_cast<{type}*>(lanewise::dynamic_shared);{line_breaks}"
