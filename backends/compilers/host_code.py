"""Lets a C++ compiler read the host code of a CUDA or HIP source. Only the kernels of such a source are run."""

import re

_LAUNCH = re.compile(r"<<<(?:(?!<<<)[^;])*?>>>(?=\s*\()")
_RUNTIME_CALL = re.compile(r"\b(?:cuda|hip)(?:Malloc|Memcpy|Error_t|Stream_t|Launch|DeviceSynchronize|GetLastError)")
# The linker drops the host code, and so does not look for the functions that it calls.
_OPTIONS = ("-include", "lanewise_runtime_api.h", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")


def without_launches(text: str) -> str:
    """`kernel<<<...>>>(x)` becomes a plain call, on as many lines as before."""
    return _LAUNCH.sub(lambda launch: "\n" * launch[0].count("\n"), text)


def options_for(text: str) -> tuple[str, ...]:
    """None for a source that has only kernels."""
    return _OPTIONS if _LAUNCH.search(text) or _RUNTIME_CALL.search(text) else ()
