"""Finding the programs and headers of CUDA, in its wheels or in a toolkit."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from lanewise.backends import libraries
from lanewise.model.errors import State, Unavailable

EXTRA_FIX = (
    "install Lanewise with its cuda13 or cuda12 extra (nvrtc, to compile only), or set CUDA_HOME to a CUDA toolkit"
)


def wheel_suffixes() -> list[str]:
    """Those of CUDA 12 and of later releases, with CuPy's own first."""
    return ["-cu12", ""] if libraries.in_wheel("cupy-cuda12x", "METADATA") else ["", "-cu12"]


def toolkits() -> list[Path]:
    """The folders in which a CUDA toolkit may lie, in the order of search."""
    named = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    return [Path(folder) for folder in named if folder]


def find(name: str, toolchain: Path | None) -> Path:
    """nvcc or ptxas: in `toolchain`, or with none in an installed wheel, in a toolkit or on PATH."""
    if toolchain:
        if found := libraries.compiler_in(toolchain, name):
            return found
        fix = f"use the folder of a CUDA toolkit, or a release such as {name}==13.0.88"
        raise Unavailable(State.NOT_INSTALLED, f"there is no {name} under {toolchain}", fix)
    if found := next(filter(None, _installed(name)), None):
        return found.resolve()
    places = ", ".join(map(str, toolkits()))
    raise Unavailable(State.NOT_INSTALLED, f"{name} is not installed as a wheel, under {places} or on PATH", EXTRA_FIX)


def release(banner: str, program: Path) -> tuple[str, str]:
    """The version and the build, from what --version prints."""
    if not (version := re.search(r", V([\d.]+)", banner)):
        raise Unavailable(State.BROKEN, f"{program} does not report its version", EXTRA_FIX)
    return version[1], " ".join([f"V{version[1]}", *re.findall(r"(?m)^Build (\S+)", banner)])


def ptx_version(ptx: str) -> str:
    """What a module's `.version` line says, or an empty string."""
    return "".join(re.findall(r"(?m)^\.version (\S+)", ptx)[:1])


def _installed(name: str) -> Iterator[Path | None]:
    yield from (libraries.in_wheel(f"nvidia-cuda-nvcc{suffix}", name) for suffix in wheel_suffixes())
    for folder in (*(toolkit / "bin" for toolkit in toolkits()), None):
        if found := shutil.which(name, path=folder):
            yield Path(found)
