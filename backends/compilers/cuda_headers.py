"""Where the headers of one CUDA release are. A toolkit has them together, and its wheels in up to three places."""

import re
from collections.abc import Iterator
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers import cuda_toolkit

# A file of each part, as an #include names it, and the wheels that may hold it.
_PARTS = {
    "cuda_fp16.h": ("nvidia-cuda-runtime",),
    "crt/host_defines.h": ("nvidia-cuda-crt", "nvidia-cuda-nvcc"),
    "cuda/std/type_traits": ("nvidia-cuda-cccl",),
}


def folders(home: Path | None, release: tuple[int, int]) -> list[Path]:
    """The include path for a compiler of `release` that came in the folder `home`, or else as an installed wheel."""
    found = (next(filter(None, _candidates(name, home, release)), None) for name in _PARTS)
    return list(dict.fromkeys(filter(None, found)))


def _candidates(name: str, home: Path | None, release: tuple[int, int]) -> Iterator[Path | None]:
    """Its own first. What it came without is taken from the same major release, if that is installed."""
    if home:
        yield _in_folder(home, name)
    suffix = f"-cu{release[0]}" if release[0] < 13 else ""
    yield from (_in_wheel(wheel + suffix, name) for wheel in _PARTS[name])
    yield from (_in_folder(toolkit, name) for toolkit in cuda_toolkit.toolkits() if _major(toolkit) == release[0])
    if name == "cuda_fp16.h":  # which the built-in kernels need, and any release can read
        yield from (_in_wheel(_PARTS[name][0] + other, name) for other in cuda_toolkit.wheel_suffixes())
        yield _in_folder(cuda_toolkit.toolkits()[0], name)


def _in_folder(folder: Path, name: str) -> Path | None:
    file = libraries.in_folder(folder, name)
    return file and file.parents[name.count("/")]


def _in_wheel(wheel: str, name: str) -> Path | None:
    file = libraries.in_wheel(wheel, name)
    return file and file.parents[name.count("/")]


def _major(toolkit: Path) -> int | None:
    header = libraries.in_folder(toolkit, "cuda_runtime_api.h")
    found = header and re.search(rb"#define CUDART_VERSION +(\d+)", header.read_bytes())
    return int(found[1]) // 1000 if found else None
