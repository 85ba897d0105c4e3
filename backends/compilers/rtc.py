"""The calling convention that NVRTC and hiprtc share."""

import ctypes
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lanewise.model.errors import MEMORY_FIX, Failure, Kind, MachineFault, State
from lanewise.model.kernel import source_bytes
from lanewise.support.includes import SYSTEM_FOLDERS
from lanewise.support.logs import Log, first_error

_OUT_OF_MEMORY = 1  # an nvrtcResult and a hiprtcResult
STANDARD_HEADERS = Path(__file__).resolve().with_name("rtc_include")
_HOST_CODE = re.compile(r"<<<|\bint\s+main\s*\(")
_REFUSED_HOST_CODE = re.compile(r'in JIT mode|identifier "cuda[A-Z]')
_MISSING_HEADER = re.compile(r"open source file \"(.+?)\"|'(.+?)' file not found|error: (\S+): No such file")


def standard_headers() -> list[Path]:
    """The files of `STANDARD_HEADERS`. They shape a module, but are Lanewise's and no part of a compiler."""
    return sorted(filter(Path.is_file, STANDARD_HEADERS.rglob("*")))


def compile_program(
    library: ctypes.CDLL, prefix: str, text: str, options: Sequence[str], *products: str
) -> list[bytes]:
    """Compile `text`, and return what `<prefix>Get<product>` gives for each. The first may not be empty."""

    def call(function: str, *arguments: Any) -> int:
        if (status := int(getattr(library, prefix + function)(*arguments))) == _OUT_OF_MEMORY:
            raise MachineFault(State.BROKEN, f"{prefix}{function} ran out of memory", MEMORY_FIX)
        return status

    def fetch(what: str) -> memoryview:
        size = ctypes.c_size_t()
        call(f"Get{what}Size", program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value + 1)
        call(f"Get{what}", program, buffer)
        return memoryview(buffer)[: size.value]

    program = ctypes.c_void_p()
    if status := call("CreateProgram", ctypes.byref(program), source_bytes(text), b"kernel.cu", 0, None, None):
        raise Failure(Kind.COMPILE, f"{prefix}CreateProgram returned {status}")
    try:
        flags = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
        if status := call("CompileProgram", program, len(options), flags):
            raise compile_failure(f"{prefix} (status {status})", str(Log(fetch("ProgramLog"))))
        if not (made := [bytes(fetch(product)) for product in products])[0]:
            raise Failure(Kind.COMPILE, f"{prefix} produced no {products[0]} with the options {' '.join(options)}")
        return made
    finally:
        call("DestroyProgram", ctypes.byref(program))


def with_advice(failure: Failure, text: str, whole_compiler: str) -> Failure:
    """If the source seems to have host code, which neither takes, the summary names a compiler that does."""
    missing = missing_headers(failure.detail)
    if not (_HOST_CODE.search(text) or _REFUSED_HOST_CODE.search(failure.detail) or any(map(_is_the_hosts, missing))):
        return failure
    return advised(failure, f"for host code, use --compiler {whole_compiler} or --compiler clang")


def missing_headers(log: str) -> list[str]:
    """The headers that NVRTC, clang or gcc says it cannot find."""
    return ["".join(spellings) for spellings in _MISSING_HEADER.findall(log)]


def advised(failure: Failure, advice: str) -> Failure:
    """With `advice` in parentheses at the end of its summary."""
    summary, _, log = failure.detail.partition("\n")
    return failure.reworded(f"{summary} ({advice})\n{log}")


def _is_the_hosts(header: str) -> bool:
    """Of the C++ library, which has no suffixes, or of the C library or the system."""
    return (
        "." not in header
        or header.startswith(("std", "sys/"))
        or any(os.access(each / header, os.F_OK) for each in SYSTEM_FOLDERS)
    )


def compile_failure(compiler: str, log: str) -> Failure:
    """The log's first error as the summary, and then the log, which is to be cut already."""
    log = log.strip("\0\n ")
    return Failure(Kind.COMPILE, f"{compiler}: {first_error(log) or 'the build failed'}\n{log}")
