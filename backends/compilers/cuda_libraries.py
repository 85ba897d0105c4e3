"""The C++ libraries that a CUDA compiler offers: CCCL, which is its toolkit's, and CUTLASS, which is an extra."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers.identity import Parts
from lanewise.backends.compilers.rtc import advised, missing_headers
from lanewise.model.errors import Failure

_CUTLASS = "nvidia-cutlass"
# Parts of the CUDA toolkit that no extra installs: the wheel of each, and the names of its headers.
_NOT_IN_EXTRAS = {
    "nvidia-cublas": r"cublas(_v2|_api|Lt|Xt)?\.h",
    "nvidia-cuda-profiler-api": r"cuda_profiler_api\.h|cudaProfiler\.h",
    "nvidia-cufft": r"cufft(Xt|w)?\.h",
    "nvidia-curand": r"curand(_kernel)?\.h",
    "nvidia-cusolver": r"cusolver(Dn|Sp|Rf|_common)\.h",
    "nvidia-cusparse": r"cusparse(_v2)?\.h",
    "nvidia-nvml-dev": r"nvml\.h",
    "nvidia-nvtx": r"nvtx3/.+",
}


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


def with_header_advice(failure: Failure) -> Failure:
    """If a header of the toolkit is missing, the summary names the package that has it."""
    for header in missing_headers(failure.detail):
        for wheel, pattern in _NOT_IN_EXTRAS.items():
            if re.fullmatch(pattern, header):
                cause = f"Lanewise's extras do not contain {header}"
                packages = f"{wheel}, or {wheel}-cu12 for CUDA 12"
                return advised(failure, f"{cause}; install {packages}, and add its include folder with -I")
    return failure
