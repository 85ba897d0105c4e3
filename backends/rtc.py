"""The calling convention that NVRTC and hiprtc share."""

import ctypes
from collections.abc import Sequence
from typing import Any

from lanewise.errors import Failure, Kind


def compile_program(library: ctypes.CDLL, prefix: str, text: str, options: Sequence[str], product: str) -> bytes:
    """Compile `text`, and return what `<prefix>Get<product>` gives."""

    def call(function: str, *arguments: Any) -> int:
        return int(getattr(library, prefix + function)(*arguments))

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        call(f"Get{what}Size", program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value + 1)
        call(f"Get{what}", program, buffer)
        return buffer.raw[: size.value]

    program = ctypes.c_void_p()
    if status := call("CreateProgram", ctypes.byref(program), text.encode(), b"kernel.cu", 0, None, None):
        raise Failure(Kind.COMPILE, f"{prefix}CreateProgram returned {status}")
    try:
        flags = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        if status := call("CompileProgram", program, len(options), flags):
            raise compile_failure(f"{prefix} (status {status})", fetch("ProgramLog").decode(errors="replace"))
        if not (binary := fetch(product)):
            raise Failure(Kind.COMPILE, f"{prefix} made no {product} with the options {' '.join(options)}")
        return binary
    finally:
        call("DestroyProgram", ctypes.byref(program))


def compile_failure(compiler: str, log: str) -> Failure:
    """The log's first error as the summary, and then all of it."""
    log = log.strip("\0\n ")
    errors = [line.strip() for line in log.splitlines() if "error" in line.lower()]
    return Failure(Kind.COMPILE, f"{compiler}: {errors[0] if errors else 'the build failed'}\n{log}")
