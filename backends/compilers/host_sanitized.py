"""Builds for the host devices under `--sanitize`, and starts their driver with the sanitizers' libraries."""

import hashlib
import os
import platform
from dataclasses import replace
from pathlib import Path

from lanewise.backends.compilers.host import HostCompiler, find_compiler
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.interface import Interpreter

# A GPU saturates where a float does not fit an integer, and kernels rely on that.
_OPTIONS = (
    *("-fsanitize=address,undefined", "-fsanitize-recover=all", "-fno-sanitize=vptr,float-cast-overflow"),
    *("-g1", "-fno-omit-frame-pointer", "-DLANEWISE_SANITIZE"),
)
# A launch goes on after a report, so that the driver can tell of it. A fault ends the process, as it does anyway.
_ASAN_OPTIONS = "halt_on_error=0:detect_leaks=0:handle_segv=0:detect_stack_use_after_return=0:color=never"
_FIX = "install the sanitizer libraries (on Debian, libasan8 and libubsan1 for gcc, or libclang-rt-dev for clang)"


class SanitizingCompiler(HostCompiler):
    """The same stage, with ASan's and UBSan's checks in every module."""

    own_options = _OPTIONS

    def describe(self) -> CompilerInfo:
        """The cache must tell its modules from the plain ones. The compiler is the same."""
        plain = super().describe()
        return replace(plain, local_sha256=hashlib.sha256(repr((plain.local_sha256, _OPTIONS)).encode()).hexdigest())


def interpreter(toolchain: Path | None) -> Interpreter:
    """ASan must be the first library of its process. Raises Unavailable."""
    compiler = find_compiler(toolchain)
    try:
        is_clang = "clang" in compiler.ask("--version")[0]
        names = [f"libclang_rt.asan-{platform.machine()}.so"] if is_clang else ["libasan.so", "libubsan.so"]
        runtimes = [Path(compiler.ask(f"-print-file-name={name}")[0].strip()) for name in names]
    except Failure as failure:
        raise Unavailable(State.BROKEN, f"the C++ compiler does not work: {failure.detail}", "reinstall it") from None
    if not all(each.is_absolute() and each.exists() for each in runtimes):
        raise Unavailable(State.NOT_INSTALLED, f"--sanitize needs {' and '.join(names)} of {compiler.path}", _FIX)
    return Interpreter(
        variables={
            # By name, since the loader would split a path at its spaces.
            "LD_PRELOAD": os.pathsep.join(names),
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(runtimes[0].parent), os.getenv("LD_LIBRARY_PATH")])),
            "ASAN_OPTIONS": _ASAN_OPTIONS,
            "UBSAN_OPTIONS": "color=never:print_summary=0",
            "LANEWISE_UBSAN": names[-1],
        }
    )
