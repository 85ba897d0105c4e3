"""The C++ libraries that a CUDA compiler offers: CCCL, which is its toolkit's, and CUTLASS, which is an extra."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers.identity import Parts

_CUTLASS = "nvidia-cutlass"


@cache
def cutlass_folders() -> tuple[Path, ...]:
    """What CUTLASS adds to the end of an include path. It belongs to no release of CUDA, so every toolchain gets it."""
    header = libraries.in_wheel(_CUTLASS, "include/cute/tensor.hpp")
    return (header.parents[1],) if header else ()


def add_cutlass(parts: Parts) -> None:
    """Its headers shape a module, but a compiler is the same one with or without them."""
    for folder in cutlass_folders():
        parts.folders = [each for each in parts.folders if each != folder]
        parts.local_files += (file for file in folder.rglob("*") if file.is_file())
        parts.unwatched.append(folder)


def versions(include_path: Sequence[Path]) -> dict[str, str]:
    """Of those that a compiler with these folders can use. Each needs the toolkit's other headers too."""
    cub, *others = (
        next((folder / name for folder in include_path if (folder / name).is_file()), None)
        for name in ("cub/version.cuh", "cooperative_groups.h", "crt/mma.h")
    )
    if not (
        cub and all(others) and (found := re.search(rb"#define CUB_VERSION +(\d+)(\d{3})(\d\d)\b", cub.read_bytes()))
    ):
        return {}
    cccl = ".".join(str(int(number)) for number in found.groups())
    return {"cccl": cccl} | ({"cutlass": metadata.version(_CUTLASS)} if cutlass_folders() else {})
