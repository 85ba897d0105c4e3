"""Builds CUDA and HIP source for the CPU, with the host's C++ compiler and the headers in host_include/."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from lanewise.backends.host_targets import heeded
from lanewise.backends.program import Program
from lanewise.backends.rtc import compile_failure
from lanewise.build.cache import file_sha256, files_sha256
from lanewise.capabilities import CompilerInfo
from lanewise.errors import Failure, State, Unavailable
from lanewise.runtime.interface import Unit

_HEADERS = Path(__file__).resolve().with_name("host_include")
_FIX = "install g++ or clang++, or name a C++17 compiler in CXX"
_OPTIONS = "-std=c++17 -O1 -shared -fPIC -w -ffp-contract=off -fno-strict-aliasing -fsigned-char -fvisibility=hidden"
# The one declaration that no macro can give a meaning in C++.
_DYNAMIC_SHARED = re.compile(
    r"extern\s+__shared__\s+(?:(?:__align__|alignas)\(\d+\)\s*)?([^;\[]+?)\s*\b(\w+)\s*\[\s*\]\s*;"
)


class HostCompiler:
    def __init__(self, toolchain: Path | None) -> None:
        named = [] if toolchain else shlex.split(os.environ.get("CXX", ""))
        candidates = named[:1] or ["c++", "g++", "clang++"]
        if toolchain:
            candidates = [str(toolchain / "bin" / name) for name in candidates]
        if not (found := next(filter(None, map(shutil.which, candidates)), None)):
            fix = "a host device takes only a C++ compiler's prefix as its --toolchain" if toolchain else _FIX
            raise Unavailable(State.NOT_INSTALLED, f"found no C++ compiler (tried {', '.join(candidates)})", fix)
        self._command = [found, *named[1:]]
        self._program = Program(Path(found))

    def describe(self) -> CompilerInfo:
        try:
            self._run(["-std=c++17", "-E", "-xc++", "-"], "#include <stddef.h>")
            banner = self._run(["--version"], "").splitlines()[0]
        except Failure as failure:
            raise Unavailable(State.BROKEN, f"the C++ compiler does not work: {failure.detail}", _FIX) from None
        version, path = re.search(r"\d+\.\d+\.\d+", banner), Path(self._command[0]).resolve()
        # This file's options shape a module as much as the headers do.
        support = f"{files_sha256([*_HEADERS.rglob('*.h'), Path(__file__)])} {shlex.join(self._command[1:])}"
        name = "clang" if "clang" in banner else "gcc"
        return CompilerInfo(name, version[0] if version else "0", banner, str(path), file_sha256(path), support.strip())

    def compile(self, unit: Unit) -> bytes:
        text = _DYNAMIC_SHARED.sub(r"\1* const \2 = reinterpret_cast<\1*>(lanewise::dynamic_shared);", unit.text)
        exports = "".join(f"\nLANEWISE_EXPORT({entry})" for entry in unit.entries)
        options = [
            *_OPTIONS.split(),
            f"-DLANEWISE_LANES={unit.arch}",
            f"-DLANEWISE_HIP={int(unit.dialect == 'hip')}",
            *heeded(unit.options),
            *("-I", str(_HEADERS), "-include", "lanewise_host.h"),
        ]
        with tempfile.TemporaryDirectory(prefix="lanewise-") as folder:
            module = Path(folder, "module.so")
            self._run([*options, "-xc++", "-", "-o", str(module)], f'#line 1 "kernel"\n{text}{exports}\n')
            return module.read_bytes()

    def disassemble(self, binary: bytes) -> str:
        return "the host devices imitate every instruction"

    def _run(self, arguments: list[str], text: str) -> str:
        done = subprocess.run([*self._command, *arguments], input=text.encode(), capture_output=True)
        log = done.stderr.decode(errors="replace")
        self._program.require_undisturbed(done.returncode, log)
        if done.returncode:
            raise compile_failure(Path(self._command[0]).name, log)
        return done.stdout.decode(errors="replace")
