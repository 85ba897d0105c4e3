"""The wheels that make up each compiler release that `--toolchain NAME==VERSION` can install."""

from lanewise.model.errors import UsageError


def nvrtc(version: str) -> list[str]:
    """With the toolkit's headers, whose builds are numbered apart from NVRTC's. Before CUDA 13 the CRT is nvcc's."""
    major, minor, *_ = map(int, version.split("."))
    suffix, crt = (f"-cu{major}", "nvcc") if major < 13 else ("", "crt")
    return [
        f"nvidia-cuda-nvrtc{suffix}=={version}",
        *(f"nvidia-cuda-{part}{suffix}=={major}.{minor}.*" for part in ("runtime", crt)),
        f"nvidia-cuda-cccl{suffix}>={major},<{major}.{minor + 1}",
    ]


def nvcc(version: str) -> list[str]:
    """Its wheel asks for the others in any version. CCCL's is not released with every CUDA."""
    major, minor, *_ = map(int, version.split("."))
    if major < 13:
        raise UsageError(f"nvcc has no wheel before CUDA 13; for {version}, set --toolchain to a CUDA toolkit's folder")
    return [
        *(f"{wheel}=={version}" for wheel in ("nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-crt")),
        f"nvidia-cuda-runtime=={major}.{minor}.*",
        f"nvidia-cuda-cccl>={major},<{major}.{minor + 1}",
    ]


def ptxas(version: str) -> list[str]:
    """It comes in nvcc's wheel, which before CUDA 13 has no nvcc."""
    major = int(version.partition(".")[0])
    return [f"nvidia-cuda-nvcc-cu{major}=={version}"] if major < 13 else nvcc(version)


def triton(version: str) -> list[str]:
    """Its wheel holds its LLVM and its ptxas."""
    if tuple(map(int, version.split(".")[:2])) < (3, 4):
        raise UsageError(f"Lanewise requires Triton 3.4 or later; {version} has a different interface")
    return [f"triton=={version}"]


def intel_opencl_rt(version: str) -> list[str]:
    """The pip requirements for one release of Intel's CPU runtime."""
    return [f"intel-opencl-rt=={version}", f"intel-cmplr-lib-rt=={version}"]
