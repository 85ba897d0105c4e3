"""What clang needs to compile CUDA: NVIDIA's headers and libdevice, and NVRTC's options in its own spelling."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.compilers import cuda_libraries, cuda_options, cuda_toolkit
from lanewise.backends.compilers.program import Program
from lanewise.backends.compilers.ptxas import ptx_versions
from lanewise.model.errors import State, Unavailable
from lanewise.model.stages import Unit

_STAND_INS = Path(__file__).resolve().with_name("include")
# Each file that shows a part to be there, and the wheels that may hold it.
_NEEDED = {
    "libdevice.10.bc": ("nvidia-nvvm", "nvidia-cuda-nvcc"),
    "cuda_runtime.h": ("nvidia-cuda-runtime",),
    "host_runtime.h": ("nvidia-cuda-crt", "nvidia-cuda-nvcc"),
    "__target_macros": ("nvidia-cuda-cccl",),
}
_APPROXIMATE_DIVISION, _APPROXIMATE_ROOT = ("-mllvm", "-nvptx-prec-divf32=1"), ("-mllvm", "-nvptx-prec-sqrtf32=0")
_FLUSH = "-fgpu-flush-denormals-to-zero"
_SPELLING: dict[str, tuple[str, ...]] = {
    "-G": ("-O0", "-g"),
    "-lineinfo": ("-gline-directives-only",),
    "-fmad=true": ("-ffp-contract=fast",),
    "-fmad=false": ("-ffp-contract=off",),
    "-ftz=true": (_FLUSH,),
    "-ftz=false": ("-fno-gpu-flush-denormals-to-zero",),
    "-prec-div=true": ("-mllvm", "-nvptx-prec-divf32=2"),
    "-prec-div=false": _APPROXIMATE_DIVISION,
    "-prec-sqrt=true": ("-mllvm", "-nvptx-prec-sqrtf32=1"),
    "-prec-sqrt=false": _APPROXIMATE_ROOT,
    # Not -ffast-math, which also assumes that there is no NaN.
    "-use_fast_math": (_FLUSH, "-fgpu-approx-transcendentals", *_APPROXIMATE_DIVISION, *_APPROXIMATE_ROOT),
    "-device-int128": (),  # always there
    "-default-device": (),  # only NVRTC has no host code
}


class ForCuda:
    """clang's command line from CUDA to PTX."""

    def __init__(self, clang: Program, assembler: Path | None) -> None:
        known = "".join(
            clang.ask(
                "--target=nvptx64-nvidia-cuda",
                "-Xclang",
                "-target-feature",
                "-Xclang",
                "+help",
                "-S",
                "-xc",
                "-",
                "-o",
                "-",
            )
        )
        self.archs = tuple(dict.fromkeys(re.findall(r"(?m)^\s+(sm_\d+) ", known)))
        libdevice, runtime, crt, target = _parts(assembler)
        self._home = libdevice.parents[2]
        folders = dict.fromkeys([runtime.parent, crt.parents[1], target.parents[2]])
        self._headers = [*folders, *(cccl for folder in folders for cccl in folder.glob("cccl"))]
        self.libraries = cuda_libraries.versions(self._headers)
        self._headers += cuda_libraries.cutlass_folders()
        own = self._home / "bin"
        self.own_assembler = own if (own / "ptxas").is_file() else cuda_toolkit.find("ptxas", assembler).parent
        ptxas = Program([cuda_toolkit.find("ptxas", assembler or self.own_assembler)], "ptxas")
        if not (shared := [each for each in ptx_versions(ptxas) if f" ptx{each.replace('.', '')} " in known]):
            cause = f"{clang.path} cannot emit any PTX version that {ptxas.path} accepts"
            raise Unavailable(State.BROKEN, cause, "use a newer clang, built with the NVPTX target")
        self.ptx = shared[-1]
        self.probe_arch = "sm_80"
        self.folders = [*self._headers, _STAND_INS]

    def options(self, unit: Unit) -> list[str]:
        options = cuda_options.split(unit)
        return [
            *("-x", "cuda", "--cuda-device-only", "-S", f"--cuda-gpu-arch={options.real_arch}"),
            *("-O3", "-std=c++17"),
            f"--cuda-feature=+ptx{self.ptx.replace('.', '')}",
            *(f"--cuda-path={self._home}", "--no-cuda-version-check", "-Wno-unknown-cuda-version"),
            *(f"-isystem{folder}" for folder in self._headers),
            *(f"-idirafter{_STAND_INS}", "-include", "lanewise_dot_products.h", "-include", "lanewise_host_math.h"),
            *(word for option in options.front_end for word in _spelt(option)),
        ]


def _spelt(option: str) -> tuple[str, ...]:
    if option.startswith("-include="):
        return "-include", option.removeprefix("-include=")
    return _SPELLING.get(option, (option,))


def _parts(assembler: Path | None) -> list[Path]:
    """The needed files, all from one place. Wheels come first, so that another assembler changes nothing else."""
    for find in _places(assembler):
        found = []
        for name in _NEEDED:
            if not (file := find(name)):
                break
            found.append(file.resolve())
        else:
            return found
    raise Unavailable(
        State.NOT_INSTALLED, "clang needs CUDA's headers and libdevice, which were not found", cuda_toolkit.EXTRA_FIX
    )


def _places(assembler: Path | None) -> Iterator[Callable[[str], Path | None]]:
    for suffix in cuda_toolkit.wheel_suffixes():
        yield partial(_in_wheels, suffix)
    for toolkit in filter(None, (assembler, *cuda_toolkit.toolkits())):
        yield partial(libraries.in_folder, toolkit.parent if toolkit.name == "bin" else toolkit)


def _in_wheels(suffix: str, name: str) -> Path | None:
    return next(filter(None, (libraries.in_wheel(wheel + suffix, name) for wheel in _NEEDED[name])), None)
